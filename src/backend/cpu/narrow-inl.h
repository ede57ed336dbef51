// The vector form of a narrow micro-kernel. Highway includes this once per instruction set, hence the unusual guard.
#if defined(CNTK_NARROW_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CNTK_NARROW_INL_H
#undef CNTK_NARROW_INL_H
#else
#define CNTK_NARROW_INL_H
#endif

#include "backend/cpu/narrow_gemm.h"
#include "backend/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace CNTK::backend::cpu::HWY_NAMESPACE {

using Words = Simd<std::int32_t>;

/// `Dot::Add(sums, left, right)` adds the products of the numbers in each pair of words to that lane's sum.
template <typename Dot>
struct NarrowMicroKernel {
    static constexpr Index kLanes = Words::kLanes, kVectors = kNarrowSide / kLanes;

    template <Index Columns>
    static constexpr Index kVectorsFor = std::min<Index>(kVectors, Columns > 2 ? 2 : 4);

    // The processor decodes barely enough instructions to keep its multipliers busy, so the loop has few others.
    template <Index Columns, bool Fetches>
    static HWY_NOINLINE void MultiplyColumns(const NarrowTile& tile, Index row, Index column) {
        constexpr Index kHeight = kVectorsFor<Columns>;
        Words::Vector sums[Columns * kHeight];
#pragma GCC unroll 16
        for (Words::Vector& sum : sums) sum = Words::Splat(0);
        const Index stride = tile.depth.columnStride, aheadLines = tile.aheadLines;
        const auto* left = reinterpret_cast<const std::int32_t*>(tile.left) + row;
        const auto* right = reinterpret_cast<const std::int32_t*>(tile.right) + column * stride;
        const Word* ahead = tile.ahead;
        for (const auto* end = right + tile.depth.words; right != end; left += kNarrowSide, ++right) {
            if constexpr (Fetches) {
                __builtin_prefetch(ahead, 0, 2);
                __builtin_prefetch(ahead + aheadLines / 2, 0, 2);
                ahead += aheadLines;
            }
            Words::Vector rows[kHeight];
#pragma GCC unroll 4
            for (Index v = 0; v < kHeight; ++v) rows[v] = Words::Load(left + v * kLanes);
#pragma GCC unroll 16
            for (Index i = 0; i < Columns * kHeight; ++i)
                sums[i] = Dot::Add(sums[i], rows[i % kHeight], Words::Splat(right[i / kHeight * stride]));
        }
        auto* to = reinterpret_cast<std::int32_t*>(tile.sums) + column * kNarrowSide + row;
#pragma GCC unroll 16
        for (Index i = 0; i < Columns * kHeight; ++i)
            Words::Store(sums[i], to + i / kHeight * kNarrowSide + i % kHeight * kLanes);
    }

    // Takes so many columns at a time as long as there are that many, and then fewer.
    template <Index Columns = (kLanes == 16 ? 8 : 5)>
    static HWY_INLINE void MultiplyFrom(const NarrowTile& tile, Index column) {
        for (; column + Columns <= tile.columns; column += Columns)
            for (Index row = 0; row < kNarrowSide; row += kVectorsFor<Columns> * kLanes)
                row + column == 0 && tile.aheadLines > 0 ? MultiplyColumns<Columns, true>(tile, row, column)
                                                         : MultiplyColumns<Columns, false>(tile, row, column);
        if constexpr (Columns > 1) MultiplyFrom<Columns / 2>(tile, column);
    }

    static void Multiply(const NarrowTile& tile) { MultiplyFrom(tile, 0); }
};

}  // namespace CNTK::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
