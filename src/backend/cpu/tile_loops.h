// The inner loops of maps and reductions, for the best instruction set that the processor has.
#pragma once

#include <array>

#include "ir/operations.h"

namespace CNTK::backend::cpu {

/// No vector is wider than this.
constexpr ir::Index kVectorBytes = 64;

struct TileSize {
    ir::Index rows, columns;
};

/// Rows of adjacent numbers.
template <typename T>
struct Tile {
    T* data;
    ir::Index rowStride;
    /// -1, or 0 if each row is one number, which is then stored as one full vector.
    ir::Index columnMask = -1;
};

template <typename T>
struct TileLoops {
    /// Reads as many of the three operands as the function has, and meanwhile fetches `ahead` into the cache.
    using Apply = void (*)(const Tile<T>* operands, const Tile<T>& result, TileSize size, const Tile<T>& ahead);

    /// By Scalar. Null for the rare functions that have no vector form.
    std::array<Apply, static_cast<size_t>(ir::Scalar::Select) + 1> functions{};
    Apply copy;
    /// Adds each number to `sums[row * rowStride + column * columnStride]`. A stride may be zero.
    void (*accumulate)(const Tile<T>& tile, TileSize size, double* sums, ir::Index rowStride, ir::Index columnStride);
    /// These two give NaN if any number is one.
    T (*max)(const T* numbers, ir::Index count);
    T (*logSumExp)(const T* numbers, ir::Index count);
};

template <typename T>
const TileLoops<T>& BestTileLoops();

}  // namespace CNTK::backend::cpu
