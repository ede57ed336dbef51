// Hands products to a BLAS, where the ProductProvider says so.
#pragma once

#include "backend/cpu/gemm.h"

namespace CNTK::backend::cpu {

/// Whether a product of these sizes goes to the BLAS, if that can follow its strides.
bool WantsBlas(ir::Index m, ir::Index n, ir::Index k);

/// False, with nothing done, if the product is one for our own kernels.
template <typename T>
bool TryBlas(const Gemm<T>& product, int threads);

}  // namespace CNTK::backend::cpu
