// The tables that know nothing of sequences. Those that look at real numbers take them as doubles.
#pragma once

#include <cstddef>
#include <utility>
#include <variant>

#include "ir/dim.h"
#include "ir/tables/table.h"

namespace CNTK::ir::table {

// ---- Counting, and checking indices ----

/// 0, 1, 2 and so on.
struct Iota {
    static constexpr auto kName = "iota";
};

/// Its one size, as an index with no axes.
struct Size {
    static constexpr auto kName = "size";
};

/// A list of rows as it is. Each must be below the count.
struct CheckedRows {
    static constexpr auto kName = "checked-rows";
    enum Sizes : size_t { kCount };
};

/// Real indices [width x rows] without their fractions. Each must be from 0 to below the count, which has no axes.
struct CheckedIndices {
    static constexpr auto kName = "checked-indices";
    static constexpr bool kIsRowWise = true;
    enum Operands : size_t { kIndices, kCount };
};

/// Real indices as they are. Each must be below the limit, past which Float16 cannot tell one from the next.
struct HalfIndices {
    static constexpr auto kName = "half-indices";
    static constexpr bool kIsRowWise = true;
    static constexpr Index kLimit = 2048;
};

/// Real numbers as they are. Each must be whole, and from the least to the most.
struct CheckedIntegers {
    static constexpr auto kName = "checked-integers";
    static constexpr bool kIsRowWise = true;
    enum Sizes : size_t { kLeast, kMost };
};

/// The running sums of real numbers along axis 0.
struct RunningSums {
    static constexpr auto kName = "running-sums";
    static constexpr bool kIsRowWise = true;
};

/// From a list of all rows to [partners x rows]: each row itself, then those that follow it from `shift` places on.
struct NegativeSamples {
    static constexpr auto kName = "negative-samples";

    Index shift;
    auto Field() const { return std::pair("shift", shift); }
    bool operator==(const NegativeSamples&) const = default;
};

// ---- The entries of sparse matrices; a negative row or column makes one void ----

/// Each entry's position in the dense matrix, or -1.
struct SparsePositions {
    static constexpr auto kName = "sparse-positions";
    enum Operands : size_t { kRows, kColumns };
    enum Sizes : size_t { kHeight };
};

/// For each entry of the gathered samples, its place in the old list and its new column. It binds their number.
struct GatherEntries {
    static constexpr auto kName = "gather-entries";
    enum Operands : size_t { kColumns, kWantedSamples };
    enum Results : size_t { kEntries, kNewColumns };
    enum Sizes : size_t { kColumnsPerSample, kSamples };
};

/// From several lists of columns to the distinct ones, rising, and then each list as places among those. It binds the
/// number of distinct columns.
struct TouchedColumns {
    static constexpr auto kName = "touched-columns";
    enum Results : size_t { kDistinct, kFirstList };
};

// ---- Windows ----

/// The tables of windows have these sizes for each axis of the image in turn.
struct WindowSizes {
    enum : size_t { kCells, kPositions, kTaps, kStride, kDilation, kPadding, kPerAxis };
};

/// The image's cell under each tap of each window, or -1 in the padding, as [taps x positions].
struct Im2Col {
    static constexpr auto kName = "im2col";
};

/// For each cell of the images, the last of its image's windows that has its first maximum there, or -1.
struct Unpooling {
    static constexpr auto kName = "unpooling";
    static constexpr bool kIsRowWise = true;
};

/// From images [width x height x channels x rows] and corners [4 x regions x rows], in pixels, to the element of its
/// image that is the first maximum of each bin, or -1, as [across x down x channels x regions x rows].
struct RegionMaxima {
    static constexpr auto kName = "region-maxima";
    static constexpr bool kIsRowWise = true;
    static constexpr Index kCoordinates = 4;
    enum Operands : size_t { kImages, kCorners };
};

// ---- Elements that the data picks ----

/// The largest elements along axis 0, largest first, and their positions as real numbers. Of equals, the first leads.
struct TopK {
    static constexpr auto kName = "top-k";
    static constexpr bool kIsRowWise = true;
    enum Results : size_t { kValues, kPositions };
};

/// For each pick, that element of the source's same row, or zero for -1. The widths are the elements in one row.
struct Pick {
    static constexpr auto kName = "pick";
    static constexpr bool kIsRowWise = true;
    enum Operands : size_t { kSource, kPicks };
    enum Sizes : size_t { kPicksWidth, kSourceWidth };
};

/// The adjoint of Pick.
struct PutBack {
    static constexpr auto kName = "put-back";
    static constexpr bool kIsRowWise = true;
    enum Operands : size_t { kPicked, kPicks };
    enum Sizes : size_t { kPicksWidth, kSourceWidth };
};

using IndexTable =
    std::variant<Iota, Size, CheckedRows, CheckedIndices, HalfIndices, CheckedIntegers, RunningSums, NegativeSamples,
                 SparsePositions, GatherEntries, TouchedColumns, Im2Col, Unpooling, RegionMaxima, TopK, Pick, PutBack>;

}  // namespace CNTK::ir::table
