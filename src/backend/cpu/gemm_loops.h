// The inner loops of matrix multiplication, for the best instruction set that the processor has.
#pragma once

#include <array>

#include "backend/strided.h"

namespace CNTK::backend::cpu {

/// A patch is the part of the result that is summed in registers: up to this many vectors by this many columns.
constexpr ir::Index kMaxPatchVectors = 4, kMaxPatchColumns = 6;

template <typename T>
struct Patch {
    ir::Index rows, depth;
    const T* a;  ///< Whole vectors, even past the last row.
    ir::Index aStride;
    Matrix<const T> b, addend;
    Matrix<T> c;
    const T* ahead = a;  ///< A full patch fetches a cache line from here for each step of its depth.
    ir::Index aheadStride = 0;
};

template <typename T>
struct GemmLoops {
    ir::Index lanes;
    ir::Index panelRows;  ///< The rows of a full patch.
    /// By the number of vectors and of columns, each less one.
    std::array<std::array<void (*)(const Patch<T>&), kMaxPatchColumns>, kMaxPatchVectors> multiply;
    /// Copies `rows` rows to columns `stride` apart, and fills up their last vector with zeros.
    void (*packPanel)(const Matrix<const T>& from, ir::Index rows, ir::Index depth, T* to, ir::Index stride);
};

template <typename T>
const GemmLoops<T>& BestGemmLoops();

}  // namespace CNTK::backend::cpu
