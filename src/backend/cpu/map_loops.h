// The inner loops of maps, for the best instruction set that the processor has.
#pragma once

#include <span>

#include "backend/cpu/map_code.h"
#include "backend/strided.h"

namespace CNTK::backend::cpu {

/// No vector is wider than this.
constexpr ir::Index kVectorBytes = 64;
/// The accumulator has so many vectors or, along long rows of wide vectors, the second number.
constexpr ir::Index kGroupVectors = 8, kMostGroupVectors = 16;
/// A smaller tensor is likely to be in the cache, where fetching ahead only takes time.
constexpr ir::Index kCachedTensorBytes = ir::Index{256} * 1024;

/// A tile's rows run along memory.
struct TileSize {
    ir::Index rows, columns;
};

/// Where a map's code finds a tile, or a temporary.
template <typename T>
struct Place {
    T* data;
    ir::Index rowStride, columnStride;  ///< The latter is 1, or 0.
    /// From one vector of a group to the next, if they lie along a row, and if they lie in successive rows.
    ir::Index along, across;
    bool isUniform;  ///< Each row has one number.
};

template <typename T>
struct MapLoops {
    ir::Index lanes;
    /// There is a place for each that the code names, and more for the tiles that are to be fetched meanwhile.
    void (*run)(const MapCode& code, std::span<const Place<T>> places, TileSize size);
    /// These two take a tile with a column stride of 1. A stride of the sums is zero where they run along it.
    void (*addSums)(const Matrix<T>& tile, TileSize size, const Matrix<double>& sums);
    void (*setSums)(const Matrix<T>& tile, TileSize size, const Matrix<T>& sums);
    /// With any strides. It is fast where it transposes.
    void (*copy)(const Matrix<const T>& from, TileSize size, const Matrix<T>& to);

    Place<T> PlaceOf(const Matrix<T>& tile) const {
        return {tile.data,      tile.rowStride,        tile.columnStride, tile.columnStride * lanes,
                tile.rowStride, tile.columnStride == 0};
    }
    /// A temporary takes the memory of one group.
    Place<T> Temporary(T* memory, ir::Index number) const {
        return {memory + number * kMostGroupVectors * lanes, 0, 0, lanes, lanes, false};
    }
};

template <typename T>
const MapLoops<T>& BestMapLoops();

}  // namespace CNTK::backend::cpu
