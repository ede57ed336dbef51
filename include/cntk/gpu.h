// Settings that matter only on a GPU.
#pragma once

#include "cntk/common.h"

namespace CNTK {

/// Whether float matrix products and convolutions may round their operands to TF32, with its 10 bits of mantissa, to
/// run on tensor cores. It starts off, may be set from any thread, and applies from the next kernel on.
CNTK_API void AllowTF32(bool allowed);
CNTK_API bool IsTF32Allowed();

}  // namespace CNTK
