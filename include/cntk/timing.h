// Where the time goes.
#pragma once

#include <string>

#include "cntk/common.h"

namespace CNTK {
namespace Internal {

/// Starts timing every kernel that any Function or learner runs. It costs two readings of the clock per kernel.
CNTK_API void EnableNodeTiming();
/// Stops that. The spelling is CNTK's.
CNTK_API void DisableNodeTimeing();

}  // namespace Internal

/// A table of the kernels timed since the last call, slowest first, each with the node that it came from.
/// Threads that share out a recurrence each count their own time.
CNTK_API std::string TakeKernelTimes();

}  // namespace CNTK
