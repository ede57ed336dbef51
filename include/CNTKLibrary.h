// The whole API of libcntkcore, under the name that programs written for CNTK 2.7 include. It compiles as C++14.
#pragma once

// CNTK's header brought these in, and its users' programs count on them.
#include <assert.h>  // NOLINT(modernize-deprecated-headers)
#include <stdarg.h>  // NOLINT(modernize-deprecated-headers)
#include <stdlib.h>  // NOLINT(modernize-deprecated-headers)
#include <string.h>  // NOLINT(modernize-deprecated-headers)

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cwchar>
#include <functional>
#include <future>
#include <initializer_list>
#include <iosfwd>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "CNTKLibraryInternals.h"
#include "HalfConverter.hpp"

// For a program that does not link the library: shapes, element types, enumerations and stream descriptions.
#ifdef CNTK_HEADERONLY_DEFINITIONS
#include "cntk/definitions.h"
#include "cntk/device.h"
#include "cntk/settings.h"
#else
#include "cntk/array.h"
#include "cntk/axis.h"
#include "cntk/comparison.h"
#include "cntk/data_type.h"
#include "cntk/device.h"
#include "cntk/dictionary.h"
#include "cntk/distributed.h"
#include "cntk/error.h"
#include "cntk/function.h"
#include "cntk/gpu.h"
#include "cntk/initializers.h"
#include "cntk/learner.h"
#include "cntk/mask.h"
#include "cntk/minibatch_source.h"
#include "cntk/ops/alignment.h"
#include "cntk/ops/convolution.h"
#include "cntk/ops/elementwise.h"
#include "cntk/ops/indexing.h"
#include "cntk/ops/linear.h"
#include "cntk/ops/losses.h"
#include "cntk/ops/normalization.h"
#include "cntk/ops/random.h"
#include "cntk/ops/reductions.h"
#include "cntk/ops/sequence.h"
#include "cntk/ops/shape.h"
#include "cntk/ops/storage.h"
#include "cntk/ops/structure.h"
#include "cntk/progress_output.h"
#include "cntk/schedule.h"
#include "cntk/settings.h"
#include "cntk/shape.h"
#include "cntk/speech.h"
#include "cntk/timing.h"
#include "cntk/trainer.h"
#include "cntk/training_session.h"
#include "cntk/value.h"
#include "cntk/variable.h"
#endif
