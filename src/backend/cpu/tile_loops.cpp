#include "backend/cpu/tile_loops.h"

#include <cmath>
#include <tuple>

#include "backend/cpu/simd_targets.h"
#include "core/immortal.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/tile_loops.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace CNTK::backend::cpu::HWY_NAMESPACE {

using ir::Scalar;

template <typename T>
struct Loops {
    using S = Simd<T>;
    using Vector = typename S::Vector;
    static constexpr Index kLanes = S::kLanes;

    // The vector forms of the scalar table's functions. With no function, a copy.
    template <Scalar... Function>
    static HWY_INLINE Vector Evaluate(Vector a, [[maybe_unused]] Vector b, [[maybe_unused]] Vector c) {
        [[maybe_unused]] const Vector zero = S::Splat(0), one = S::Splat(1);
        // clang-format off
        if constexpr (((Function == Scalar::Negate) || ...)) return hn::Neg(a);
        if constexpr (((Function == Scalar::Abs) || ...)) return hn::Abs(a);
        if constexpr (((Function == Scalar::Floor) || ...)) return hn::Floor(a);
        if constexpr (((Function == Scalar::Sqrt) || ...)) return hn::Sqrt(a);
        if constexpr (((Function == Scalar::Exp) || ...)) return S::Exp(a);
        if constexpr (((Function == Scalar::Expm1) || ...)) return S::Expm1(a);
        if constexpr (((Function == Scalar::Log) || ...)) return S::Log(a);
        if constexpr (((Function == Scalar::Log1p) || ...)) return S::Log1p(a);
        if constexpr (((Function == Scalar::Sigmoid) || ...)) return one / (one + S::Exp(hn::Neg(a)));
        if constexpr (((Function == Scalar::Tanh) || ...)) return S::Tanh(a);
        if constexpr (((Function == Scalar::Erf) || ...)) return S::Erf(a);
        if constexpr (((Function == Scalar::Add) || ...)) return a + b;
        if constexpr (((Function == Scalar::Subtract) || ...)) return a - b;
        if constexpr (((Function == Scalar::Multiply) || ...)) return a * b;
        if constexpr (((Function == Scalar::Divide) || ...)) return a / b;
        if constexpr (((Function == Scalar::Max) || ...)) return hn::IfThenElse(hn::Lt(a, b), b, a);
        if constexpr (((Function == Scalar::Equal) || ...)) return hn::IfThenElseZero(hn::Eq(a, b), one);
        if constexpr (((Function == Scalar::NotEqual) || ...)) return hn::IfThenZeroElse(hn::Eq(a, b), one);
        if constexpr (((Function == Scalar::Less) || ...)) return hn::IfThenElseZero(hn::Lt(a, b), one);
        if constexpr (((Function == Scalar::LessEqual) || ...)) return hn::IfThenElseZero(hn::Le(a, b), one);
        if constexpr (((Function == Scalar::Select) || ...)) return hn::IfThenElse(hn::Eq(a, zero), c, b);
        // clang-format on
        return a;
    }

    static HWY_INLINE bool IsFlat(const Tile<T>& tile, TileSize size) {
        return tile.rowStride == (size.columns & tile.columnMask);
    }

    template <int Arity, Scalar... Function>
    static void Apply(const Tile<T>* operands, const Tile<T>& result, TileSize size, const Tile<T>& ahead) {
        const Tile<T> a = operands[0], b = operands[Arity > 1 ? 1 : 0], c = operands[Arity > 2 ? 2 : 0], y = result;
        if (IsFlat(a, size) && IsFlat(b, size) && IsFlat(c, size) && IsFlat(y, size) && IsFlat(ahead, size))
            size = {1, size.rows * size.columns};
        for (Index row = 0; row < size.rows; ++row) {
            const T *aRow = a.data + row * a.rowStride, *bRow = b.data + row * b.rowStride,
                    *cRow = c.data + row * c.rowStride;
            T* yRow = y.data + row * y.rowStride;
            const T* aheadRow = ahead.data + row * ahead.rowStride;
            Index i = 0;
            for (; i + kLanes <= size.columns; i += kLanes) {
                __builtin_prefetch(aheadRow + i, 0, 2);
                S::Store(Evaluate<Function...>(S::Load(aRow + (i & a.columnMask)), S::Load(bRow + (i & b.columnMask)),
                                               S::Load(cRow + (i & c.columnMask))),
                         yRow + i);
            }
            if (const Index rest = size.columns - i; rest > 0)
                S::Store(Evaluate<Function...>(S::Load(aRow + (i & a.columnMask), rest),
                                               S::Load(bRow + (i & b.columnMask), rest),
                                               S::Load(cRow + (i & c.columnMask), rest)),
                         yRow + i, rest);
        }
    }

    // A tile is small enough to be summed in its own precision; the running sums are not.
    static void Accumulate(const Tile<T>& tile, TileSize size, double* sums, Index rowStride, Index columnStride) {
        const Index rowsPerSum = rowStride == 0 ? size.rows : 1;
        for (Index first = 0; first < size.rows; first += rowsPerSum, sums += rowStride) {
            Vector total = S::Splat(0);
            for (Index i = 0; i < size.columns; i += kLanes) {
                const Index count = std::min(kLanes, size.columns - i);
                const T* column = tile.data + first * tile.rowStride + (i & tile.columnMask);
                Vector sum = S::Splat(0);
                for (Index row = 0; row < rowsPerSum; ++row) sum = sum + S::Load(column + row * tile.rowStride, count);
                if (columnStride == 0)
                    total = total + sum;
                else
                    AddLanes(sum, count, sums + i * columnStride, columnStride);
            }
            if (columnStride == 0) *sums += S::Sum(total);
        }
    }

    static HWY_INLINE void AddLanes(Vector vector, Index count, double* sums, Index stride) {
        T lanes[kLanes];
        S::Store(vector, lanes);
        if (count == kLanes && stride == 1)
            for (Index i = 0; i < kLanes; ++i) sums[i] += lanes[i];
        else
            for (Index i = 0; i < count; ++i) sums[i * stride] += lanes[i];
    }

    static HWY_INLINE Vector LoadOrLowest(const T* numbers, Index count) {
        if (count >= kLanes) return S::Load(numbers);
        return hn::IfThenElse(hn::FirstN(typename S::Tag(), count), S::Load(numbers, count), S::Splat(-S::kInfinity));
    }

    // A NaN is looked for on the side, which keeps it out of the chain of maxima.
    static T Largest(const T* numbers, Index count) {
        Vector largest = S::Splat(-S::kInfinity);
        auto areNumbers = hn::Eq(largest, largest);
        for (Index i = 0; i < count; i += kLanes) {
            const Vector next = LoadOrLowest(numbers + i, count - i);
            largest = hn::Max(largest, next);
            areNumbers = hn::And(areNumbers, hn::Eq(next, next));
        }
        if (!hn::AllTrue(typename S::Tag(), areNumbers)) return std::numeric_limits<T>::quiet_NaN();
        return hn::GetLane(hn::MaxOfLanes(typename S::Tag(), largest));
    }

    static T LogSumExp(const T* numbers, Index count) {
        const T peak = Largest(numbers, count);
        if (std::isinf(peak)) return peak;
        Vector sum = S::Splat(0);
        for (Index i = 0; i < count; i += kLanes)
            sum = sum + S::Exp(LoadOrLowest(numbers + i, count - i) - S::Splat(peak));
        return peak + std::log(S::Sum(sum));
    }

    template <int Arity, Scalar... Functions>
    static void Register(TileLoops<T>& loops) {
        ((loops.functions[static_cast<size_t>(Functions)] = &Apply<Arity, Functions>), ...);
    }

    static TileLoops<T> All() {
        using enum Scalar;
        TileLoops<T> loops{.copy = &Apply<1>, .accumulate = &Accumulate, .max = &Largest, .logSumExp = &LogSumExp};
        Register<1, Negate, Abs, Floor, Sqrt, Exp, Expm1, Log, Log1p, Sigmoid, Tanh>(loops);
        if constexpr (std::is_same_v<T, float>) Register<1, Erf>(loops);
        Register<2, Add, Subtract, Multiply, Divide, Max, Equal, NotEqual, Less, LessEqual>(loops);
        Register<3, Select>(loops);
        return loops;
    }
};

std::tuple<TileLoops<float>, TileLoops<double>> AllTileLoops() { return {Loops<float>::All(), Loops<double>::All()}; }

}  // namespace CNTK::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace CNTK::backend::cpu {

HWY_EXPORT(AllTileLoops);

template <typename T>
const TileLoops<T>& BestTileLoops() {
    return detail::Immortal([] { return std::get<TileLoops<T>>(HWY_DYNAMIC_DISPATCH(AllTileLoops)()); });
}

template const TileLoops<float>& BestTileLoops();
template const TileLoops<double>& BestTileLoops();

}  // namespace CNTK::backend::cpu
#endif
