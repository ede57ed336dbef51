// Matrix multiplication. It takes any strides and any number of columns without set-up, and can run inside a thread's
// share of a loop, which is what a recurrent step needs and a BLAS does not offer.
#pragma once

#include "backend/strided.h"
#include "core/memory.h"

namespace CNTK::backend::cpu {

/// c = a b + addend, with a [m x k] and b [k x n].
template <typename T>
struct Gemm {
    ir::Index m, n, k;
    Matrix<const T> a, b;
    Matrix<T> c;                 ///< Its row stride must be 1.
    Matrix<const T> addend{};    ///< Optional, and may be c. Its row stride must be 1.
    const T* packedA = nullptr;  ///< Optional, from PackLeft.
    bool lastRowsFirst = false;  ///< Changes only the order of the work.
};

template <typename T>
void Multiply(const Gemm<T>& product, int threads);

/// The same on this thread, without blocking or packing. a's columns must be whole vectors of adjacent numbers.
void MultiplyInCache(const Gemm<float>& product);

/// Rearranges a left operand that will be used many times into the order in which Multiply reads it.
template <typename T>
void PackLeft(const Matrix<const T>& a, ir::Index m, ir::Index k, detail::Memory& packed, int threads);

}  // namespace CNTK::backend::cpu
