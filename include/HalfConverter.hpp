// Conversion of single half-precision numbers, given as their bits.
#pragma once

#include <cstring>

#include "cntk/data_type.h"

#ifdef CNTK_HEADERONLY_DEFINITIONS
#include "cntk/definitions.h"
#endif

namespace CNTK {

/// Exact.
inline void float16ToFloat(const unsigned short* bits, float* number) {  // NOLINT(readability-identifier-naming)
    float16 half;
    std::memcpy(static_cast<void*>(&half), bits, sizeof half);
    *number = half;
}

/// Rounds to nearest, ties to even.
inline void floatToFloat16(const float* number, unsigned short* bits) {  // NOLINT(readability-identifier-naming)
    const float16 half(*number);
    std::memcpy(bits, &half, sizeof half);
}

}  // namespace CNTK
