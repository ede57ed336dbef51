#include "backend/cpu/gemm_loops.h"

#include <tuple>
#include <utility>

#include "backend/cpu/simd_targets.h"
#include "backend/parallel.h"
#include "core/immortal.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/gemm_loops.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/chain-inl.h"

HWY_BEFORE_NAMESPACE();
namespace CNTK::backend::cpu::HWY_NAMESPACE {

template <typename T>
struct MicroKernels {
    using S = Simd<T>;
    using Vector = typename S::Vector;
    static constexpr Index kLanes = S::kLanes;
    // The sums, one column of a and one number of b must all stay in registers, of which there are 32 or 16.
    static constexpr Index kVectors = (kLanes * sizeof(T) == 64 || HWY_ARCH_ARM_A64) ? 4 : 2;
    static constexpr Index kStepsAhead = 8;

    template <Index Vectors, Index Columns>
    static void Multiply(const MicroTile<T>& tile) {
        const Index lastRows = tile.rows - (Vectors - 1) * kLanes;
        const Matrix<const T> b = tile.b, bias = tile.bias;
        const Matrix<T> c = tile.c;
        Vector sums[Columns * Vectors];
#pragma GCC unroll 24
        for (Index i = 0; i < Columns * Vectors; ++i) {
            sums[i] = S::Splat(0);
            // The result's place is far from the last tile's, so the processor would not foresee it.
            __builtin_prefetch(c.data + i / Vectors * c.columnStride + i % Vectors * kLanes);
        }

        static constexpr Index kNoOffset = 0;
        const bool fetches = tile.aheadOffsets != nullptr;
        const T *a = tile.a, *row = b.data, *ahead = fetches ? tile.ahead : a;
        const Index aStride = tile.aStride, offsetStep = fetches ? 1 : 0;
        const Index* offset = fetches ? tile.aheadOffsets : &kNoOffset;
        for (Index k = tile.depth; k > 0; --k, a += aStride, row += b.rowStride, offset += offsetStep) {
            if constexpr (Vectors == kVectors) __builtin_prefetch(ahead + *offset, 0, 2);
            // A panel of such long vectors outgrows the first-level cache.
            if constexpr (sizeof(Vector) == kCacheLineBytes)
                for (Index v = 0; v < Vectors; ++v) __builtin_prefetch(a + (kStepsAhead * Vectors + v) * kLanes);
            Vector left[Vectors];
#pragma GCC unroll 4
            for (Index v = 0; v < Vectors; ++v) left[v] = S::Load(a + v * kLanes);
#pragma GCC unroll 6
            for (Index j = 0; j < Columns; ++j) {
                const Vector right = S::Splat(row[j * b.columnStride]);
#pragma GCC unroll 4
                for (Index v = 0; v < Vectors; ++v)
                    sums[j * Vectors + v] = hn::MulAdd(left[v], right, sums[j * Vectors + v]);
            }
        }

        const auto lanesOf = [&](Index i) { return i % Vectors + 1 < Vectors ? kLanes : lastRows; };
        if (bias.data != nullptr) {
#pragma GCC unroll 24
            for (Index i = 0; i < Columns * Vectors; ++i)
                sums[i] =
                    sums[i] + S::Load(bias.data + i / Vectors * bias.columnStride + i % Vectors * kLanes, lanesOf(i));
        }
        if (tile.chain != nullptr) ApplyChain<Vectors, Columns>(*tile.chain, sums, tile.row, tile.column);
#pragma GCC unroll 24
        for (Index i = 0; i < Columns * Vectors; ++i)
            S::Store(sums[i], c.data + i / Vectors * c.columnStride + i % Vectors * kLanes, lanesOf(i));
    }

    // Each number of b lies at a constant distance from a pointer, and so takes no instruction of its own.
    template <Index Vectors, bool AreColumnsAdjacent>
    static void MultiplyFlat(const MicroTile<T>& tile, Index count) {
        constexpr Index kColumns = kFlatTileColumns, kPointers = AreColumnsAdjacent ? 1 : kColumns;
        for (Index first = 0; first < count * kColumns; first += kColumns) {
            Vector sums[kColumns * Vectors];
#pragma GCC unroll 16
            for (Vector& sum : sums) sum = S::Splat(0);
            const T *a = tile.a, *b[kPointers];
#pragma GCC unroll 8
            for (Index j = 0; j < kPointers; ++j) b[j] = &tile.b(0, first + j);
            const auto take = [&]<Index Steps>(Index aStride, Index bStride) HWY_ATTR __attribute__((always_inline)) {
#pragma GCC unroll 8
                for (Index k = 0; k < Steps; ++k, a += aStride)
#pragma GCC unroll 16
                    for (Index i = 0; i < kColumns * Vectors; ++i) {
                        const T right = AreColumnsAdjacent ? b[0][i / Vectors] : b[i / Vectors % kPointers][k];
                        sums[i] = hn::MulAdd(S::Load(a + i % Vectors * kLanes), S::Splat(right), sums[i]);
                    }
#pragma GCC unroll 8
                for (const T*& pointer : b) {
                    pointer += Steps * bStride;
                    // Or the compiler would make do with one pointer and an index, which does take an instruction.
                    asm("" : "+r"(pointer));
                }
            };
            Index left = tile.depth;
            if constexpr (!AreColumnsAdjacent)
                for (; left >= 8; left -= 8) take.template operator()<8>(tile.aStride, 1);
            for (; left > 0; --left) take.template operator()<1>(tile.aStride, tile.b.rowStride);

            const Matrix<const T> bias = tile.bias.From(0, first);
            const Matrix<T> c = tile.c.From(0, first);
#pragma GCC unroll 16
            for (Index i = 0; i < kColumns * Vectors; ++i) {
                const Index j = i / Vectors, row = i % Vectors * kLanes;
                S::Store(bias.data != nullptr ? sums[i] + S::Load(bias.data + j * bias.columnStride + row) : sums[i],
                         c.data + j * c.columnStride + row);
            }
        }
    }

    template <Index Panels>
    static void MultiplyColumn(const MicroTile<T>& tile, Index panelStride, Index ahead) {
        constexpr Index kColumnVectors = Panels * kVectors, kLine = kCacheLineBytes / sizeof(T);
        Vector sums[kColumnVectors];
#pragma GCC unroll 16
        for (Vector& sum : sums) sum = S::Splat(0);
        const T *a = tile.a, *b = tile.b.data;
        for (Index k = tile.depth; k > 0; --k, a += kVectors * kLanes, b += tile.b.rowStride) {
            const Vector right = S::Splat(*b);
#pragma GCC unroll 16
            for (Index v = 0; v < kColumnVectors; ++v) {
                const T* left = a + v / kVectors * panelStride + v % kVectors * kLanes;
                if (ahead != 0 && v % kVectors * kLanes % kLine == 0) __builtin_prefetch(left + ahead, 0, 2);
                sums[v] = hn::MulAdd(S::Load(left), right, sums[v]);
            }
        }
#pragma GCC unroll 16
        for (Index v = 0; v < kColumnVectors; ++v)
            S::Store(tile.bias.data != nullptr ? sums[v] + S::Load(tile.bias.data + v * kLanes) : sums[v],
                     tile.c.data + v * kLanes);
    }

    static T Dot(const T* a, const T* b, Index count) {
        Vector sums[4] = {S::Splat(0), S::Splat(0), S::Splat(0), S::Splat(0)};
        for (; count >= 4 * kLanes; count -= 4 * kLanes)
            for (Vector& sum : sums)
                sum = hn::MulAdd(S::Load(std::exchange(a, a + kLanes)), S::Load(std::exchange(b, b + kLanes)), sum);
        for (Index i = 0; i < count; i += kLanes)
            sums[0] = hn::MulAdd(S::Load(a + i, count - i), S::Load(b + i, count - i), sums[0]);
        return S::Sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
    }

    static void PackPanel(const Matrix<const T>& source, Index rows, Index depth, T* to, Index stride) {
        const Matrix<const T> from = source;
        if (from.rowStride == 1 && rows == kVectors * kLanes) {
            for (const T* column = from.data; depth > 0; --depth, column += from.columnStride, to += stride)
#pragma GCC unroll 4
                for (Index row = 0; row < kVectors * kLanes; row += kLanes) S::Store(S::Load(column + row), to + row);
            return;
        }
        if (from.rowStride == 1) {
            for (Index k = 0; k < depth; ++k)
                for (Index row = 0; row < rows; row += kLanes)
                    S::Store(S::Load(from.data + k * from.columnStride + row, rows - row), to + k * stride + row);
            return;
        }
        for (Index first = 0; first < rows; first += kLanes) {
            Index k = 0;
            if (from.columnStride == 1 && first + kLanes <= rows)
                for (; k + kLanes <= depth; k += kLanes)
                    S::Transpose(&from(first, k), from.rowStride, to + k * stride + first, stride);
            for (; k < depth; ++k) {
                S::Store(S::Splat(0), to + k * stride + first);
                for (Index row = first; row < std::min(rows, first + kLanes); ++row)
                    to[k * stride + row] = from(row, k);
            }
        }
    }

    template <Index... Kinds>
    static GemmLoops<T> All(std::integer_sequence<Index, Kinds...> /*kinds*/) {
        GemmLoops<T> loops{kLanes,    kVectors * kLanes,
                           {},        {&MultiplyColumn<1>, &MultiplyColumn<2>, &MultiplyColumn<3>, &MultiplyColumn<4>},
                           {},        &Dot,
                           &PackPanel};
        ((loops.microKernels[Kinds % kVectors][Kinds / kVectors] =
              &Multiply<Kinds % kVectors + 1, Kinds / kVectors + 1>),
         ...);
        if constexpr (kVectors == kMaxTileVectors)
            loops.flatKernels = {
                {{&MultiplyFlat<1, false>, &MultiplyFlat<2, false>}, {&MultiplyFlat<1, true>, &MultiplyFlat<2, true>}}};
        return loops;
    }

    static GemmLoops<T> All() { return All(std::make_integer_sequence<Index, kVectors * kMaxTileColumns>()); }
};

std::tuple<GemmLoops<float>, GemmLoops<double>> AllGemmLoops() {
    return {MicroKernels<float>::All(), MicroKernels<double>::All()};
}

}  // namespace CNTK::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace CNTK::backend::cpu {

HWY_EXPORT(AllGemmLoops);

template <typename T>
const GemmLoops<T>& BestGemmLoops() {
    return detail::Immortal([] { return std::get<GemmLoops<T>>(HWY_DYNAMIC_DISPATCH(AllGemmLoops)()); });
}

template const GemmLoops<float>& BestGemmLoops();
template const GemmLoops<double>& BestGemmLoops();

}  // namespace CNTK::backend::cpu
#endif
