// The inner loops of matrix multiplication, for the best instruction set that the processor has.
#pragma once

#include <array>
#include <bit>

#include "backend/cpu/chain.h"

namespace CNTK::backend::cpu {

/// A micro-kernel sums one tile of the result in registers: up to this many vectors by this many columns.
constexpr ir::Index kMaxTileVectors = 4, kMaxTileColumns = 6;
constexpr ir::Index kMaxColumnPanels = 4;
/// A flat tile has fewer vectors, and more columns.
constexpr ir::Index kMaxFlatTileVectors = 2, kFlatTileColumns = 8;

template <typename T>
struct MicroTile {
    ir::Index rows, depth;
    const T* a;  ///< Whole vectors, even past the last row.
    ir::Index aStride;
    Matrix<const T> b, bias;
    Matrix<T> c;
    /// At step k of its depth, a full tile fetches the cache line at `ahead + aheadOffsets[k]`, if there are offsets.
    const T* ahead = nullptr;
    const ir::Index* aheadOffsets = nullptr;
    /// A tile of whole vectors may have one. It then needs its place in the result.
    const Chain<T>* chain = nullptr;
    ir::Index row = 0, column = 0;
};

template <typename T>
struct GemmLoops {
    ir::Index lanes;
    ir::Index panelRows;  ///< The rows of a full tile.
    /// By the number of vectors and of columns, each less one.
    std::array<std::array<void (*)(const MicroTile<T>&), kMaxTileColumns>, kMaxTileVectors> microKernels;
    /// For one column, one panel hides neither the latency of a multiply-add nor that of memory. So these take several
    /// full packed panels, which lie `panelStride` apart. By their number, less one. Unless `ahead` is zero, they fetch
    /// what lies so far ahead.
    std::array<void (*)(const MicroTile<T>&, ir::Index panelStride, ir::Index ahead), kMaxColumnPanels> columnKernels;
    /// For so few rows, the others spend as long on addresses as on products. These take any number of flat tiles side
    /// by side, of whole vectors. By whether b's columns or else its rows run along memory, and by the vectors, less
    /// one. Null without the registers for them.
    std::array<std::array<void (*)(const MicroTile<T>&, ir::Index count), kMaxFlatTileVectors>, 2> flatKernels;
    T (*dot)(const T* a, const T* b, ir::Index count);
    /// Copies `rows` rows to columns `stride` apart, and fills up their last vector with zeros.
    void (*packPanel)(const Matrix<const T>& from, ir::Index rows, ir::Index depth, T* to, ir::Index stride);

    /// By the number of columns, less one.
    const auto& KernelsFor(ir::Index rows) const {
        return microKernels[(rows - 1) >> std::countr_zero(static_cast<size_t>(lanes))];
    }
};

template <typename T>
const GemmLoops<T>& BestGemmLoops();

}  // namespace CNTK::backend::cpu
