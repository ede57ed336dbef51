// The instruction sets for which Highway compiles each SIMD file. Include this before any Highway header.
#pragma once

// The kernels keep vectors in arrays, which sizeless ones do not allow. SSE4 would add build time and little speed.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_SSE4)
