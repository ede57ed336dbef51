#include "backend/cpu/map_loops.h"

#include <tuple>
#include <utility>

#include "backend/cpu/scalar_loops.h"
#include "backend/cpu/simd_targets.h"
#include "backend/parallel.h"
#include "core/immortal.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/map_loops.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace CNTK::backend::cpu::HWY_NAMESPACE {

// Runs a map's code on one group of `Count` vectors. They lie along a row or, in a tile that is too narrow for that, in
// successive rows. Each step rounds by itself, so a term has the same value in every map that computes it.
template <typename T, Index Count, bool IsAlong, bool IsPartial>
struct Machine {
    using S = Simd<T>;
    using Vector = typename S::Vector;
    static constexpr Index kLanes = S::kLanes;

    std::span<const MapCode::Step> steps;
    const Place<T>* places;
    std::span<const Place<T>> ahead;
    const ScalarLoops<T>& scalars;

    struct Vectors {
        const T* next;
        Index stride;

        HWY_INLINE Vector Take() { return S::Load(std::exchange(next, next + stride)); }
    };

    // A place, as one group sees it.
    struct Group {
        T* first;
        Index stride, lanes;
        bool isUniform;

        HWY_INLINE Group(const Place<T>& place, Index row, Index column, Index count)
            : first(place.data + row * place.rowStride + column * place.columnStride),
              stride(IsAlong ? place.along : place.across),
              lanes(IsPartial ? std::min(count, kLanes) : kLanes),
              isUniform(place.isUniform) {}

        // Calls `visit(i, its i-th vector)`.
        template <typename Visit>
        HWY_INLINE void Read(const Visit& visit) const {
            if (stride == 0) {
                const Vector same = Only();
#pragma GCC unroll 16
                for (Index i = 0; i < Count; ++i) visit(i, same);
            } else if (!IsAlong && isUniform) {
#pragma GCC unroll 16
                for (Index i = 0; i < Count; ++i) visit(i, S::Splat(first[i * stride]));
            } else {
#pragma GCC unroll 16
                for (Index i = 0; i < Count; ++i) visit(i, S::Load(At(i), lanes));
            }
        }

        // Where they can be read whole, whatever their kind: in their place, or else in `room`.
        HWY_INLINE Vectors Whole(T* room) const {
            if (!isUniform && !IsPartial) return {first, stride};
            if (stride == 0) {
                S::Store(Only(), room);
                return {room, 0};
            }
            CopyTo(room);
            return {room, kLanes};
        }

        HWY_INLINE void CopyTo(T* room) const {
            Read([&](Index i, Vector a) HWY_ATTR { S::Store(a, room + i * kLanes); });
        }

        // Vectors that go to the same sums are added up first.
        HWY_INLINE void Accumulate(const Vector* x) const {
            Vector terms[Count];
#pragma GCC unroll 16
            for (Index i = 0; i < Count; ++i)
                terms[i] = IsPartial ? hn::IfThenElseZero(hn::FirstN(typename S::Tag(), lanes), x[i]) : x[i];
            if (stride != 0) {
#pragma GCC unroll 16
                for (Index i = 0; i < Count; ++i) S::Store(S::Load(At(i)) + terms[i], At(i));
                return;
            }
#pragma GCC unroll 16
            for (Index i = Count - 1; i > 0; --i) terms[(i - 1) / 2] = terms[(i - 1) / 2] + terms[i];
            S::Store(S::Load(first) + terms[0], first);
        }

        // With a stride of zero.
        HWY_INLINE Vector Only() const { return IsAlong || isUniform ? S::Splat(*first) : S::Load(first, lanes); }
        HWY_INLINE T* At(Index i) const { return first + i * (IsAlong ? kLanes : stride); }
    };

    // These two leave each case with nothing but its formula.
#define CNTK_EACH(statement)                                              \
    _Pragma("GCC unroll 16") for (Index i = 0; i < Count; ++i) statement; \
    break
#define CNTK_WITH_A(formula)                                                                                \
    group(step.a).Read([&](Index i, Vector a) HWY_ATTR __attribute__((always_inline)) { x[i] = formula; }); \
    break

    // Takes each group that begins in these rows and columns.
    HWY_NOINLINE void Run(Range rows, Range columns) const {
        // A copy stays in registers, where the compiler would fear that a store had changed the members.
        const Machine machine = *this;
        Vector x[Count];
#pragma GCC unroll 16
        for (Index i = 0; i < Count; ++i) x[i] = S::Splat(0);
        for (Index row = rows.begin; row < rows.end; row += IsAlong ? 1 : Count)
            for (Index column = columns.begin; column < columns.end; column += (IsAlong ? Count : 1) * kLanes)
                machine.RunGroup(x, row, column, columns.end - column);
    }

    HWY_INLINE void RunGroup(Vector* x, Index row, Index column, Index lanes) const {
        using Action = MapCode::Action;
        const auto group = [&](size_t place) HWY_ATTR { return Group(places[place], row, column, lanes); };
        // Fetching all at once would keep the processor from computing meanwhile.
        const Place<T>*fetched = ahead.data(), *const end = fetched + ahead.size();
        const auto fetchNext = [&]() HWY_ATTR {
            const Group next(*fetched++, row, column, lanes);
            for (Index i = 0; i < Count; i += IsAlong ? kVectorBytes / sizeof(Vector) : 1)
                __builtin_prefetch(next.At(i), 0, 2);
        };
        for (size_t extra = steps.size(); extra < ahead.size(); ++extra) fetchNext();

        const Vector zero = S::Splat(0), one = S::Splat(1);
        HWY_ALIGN T numbers[Count * kLanes], others[Count * kLanes];
        for (const MapCode::Step& step : steps) {
            if (fetched < end) fetchNext();
            switch (step.action) {
                case Action::Load: CNTK_WITH_A(a);
                case Action::Add: CNTK_WITH_A(x[i] + a);
                case Action::Subtract: CNTK_WITH_A(x[i] - a);
                case Action::SubtractFrom: CNTK_WITH_A(a - x[i]);
                case Action::Multiply: CNTK_WITH_A(x[i] * a);
                case Action::Divide: CNTK_WITH_A(x[i] / a);
                case Action::DivideInto: CNTK_WITH_A(a / x[i]);
                case Action::Max: CNTK_WITH_A(S::AtLeast(x[i], a));
                case Action::Equal: CNTK_WITH_A(hn::IfThenElseZero(hn::Eq(x[i], a), one));
                case Action::NotEqual: CNTK_WITH_A(hn::IfThenZeroElse(hn::Eq(x[i], a), one));
                case Action::Less: CNTK_WITH_A(hn::IfThenElseZero(hn::Lt(x[i], a), one));
                case Action::Greater: CNTK_WITH_A(hn::IfThenElseZero(hn::Lt(a, x[i]), one));
                case Action::LessEqual: CNTK_WITH_A(hn::IfThenElseZero(hn::Le(x[i], a), one));
                case Action::Square: CNTK_EACH(x[i] = x[i] * x[i]);
                case Action::Negate: CNTK_EACH(x[i] = hn::Neg(x[i]));
                case Action::Abs: CNTK_EACH(x[i] = hn::Abs(x[i]));
                case Action::Floor: CNTK_EACH(x[i] = hn::Floor(x[i]));
                case Action::Sqrt: CNTK_EACH(x[i] = hn::Sqrt(x[i]));
                case Action::Store: {
                    const Group to = group(step.a);
                    CNTK_EACH(S::Store(x[i], to.At(i), to.lanes));
                }
                case Action::Accumulate: group(step.a).Accumulate(x); break;
                case Action::Select: {
                    Vectors b = group(step.b).Whole(others);
                    CNTK_WITH_A(hn::IfThenElse(hn::Eq(x[i], zero), b.Take(), a));
                }
                case Action::SelectLess: {
                    Vectors b = group(step.b).Whole(numbers), c = group(step.c).Whole(others);
                    CNTK_WITH_A(hn::IfThenElse(hn::Lt(x[i], a), b.Take(), c.Take()));
                }
                case Action::SelectGreater: {
                    Vectors b = group(step.b).Whole(numbers), c = group(step.c).Whole(others);
                    CNTK_WITH_A(hn::IfThenElse(hn::Lt(a, x[i]), b.Take(), c.Take()));
                }
                case Action::Call:
                    if (step.function == ir::Scalar::Pow) group(step.a).CopyTo(others);
#pragma GCC unroll 16
                    for (Index i = 0; i < Count; ++i) S::Store(x[i], numbers + i * kLanes);
                    scalars.functions[static_cast<size_t>(step.function)](numbers, others, Count * kLanes);
                    CNTK_EACH(x[i] = S::Load(numbers + i * kLanes));
                default: __builtin_unreachable();
            }
        }
    }

#undef CNTK_EACH
#undef CNTK_WITH_A
};

template <typename T>
struct TileLoops {
    using S = Simd<T>;
    using Vector = typename S::Vector;
    static constexpr Index kLanes = S::kLanes, kFarStride = 1024;

    static void Run(const MapCode& code, std::span<const Place<T>> places, TileSize size) {
        const auto isFlat = [&](const Place<T>& place) { return place.rowStride == size.columns * place.columnStride; };
        if (std::ranges::all_of(places, isFlat)) size = {1, size.rows * size.columns};
        const ScalarLoops<T>& scalars = BestScalarLoops<T>();
        const std::span ahead = places.subspan(code.tensors + code.temporaries);
        // The narrow instruction sets are not worth the time that another machine takes to compile.
        constexpr Index kLongest = sizeof(Vector) >= kVectorBytes / 2 ? kMostGroupVectors : kGroupVectors;
        const Machine<T, kLongest, true, false> far{code.steps, places.data(), ahead, scalars};
        const Machine<T, kGroupVectors, true, false> along{code.steps, places.data(), ahead, scalars};
        const Machine<T, kGroupVectors, false, false> across{code.steps, places.data(), ahead, scalars};
        const Machine<T, kGroupVectors, false, true> partial{code.steps, places.data(), ahead, scalars};
        const Machine<T, 1, true, true> single{code.steps, places.data(), ahead, scalars};

        constexpr Index kWidth = kGroupVectors * kLanes, kFarWidth = kLongest * kLanes;
        const Index longest = size.columns / kFarWidth * kFarWidth;
        const Index wide = size.columns / kWidth * kWidth, whole = size.columns / kLanes * kLanes;
        // Rows that take several of the machines go a few at a time, so as to be read in about their order.
        const Index tall = size.rows / kGroupVectors * kGroupVectors;
        const bool takesOne = longest == size.columns || size.columns == kWidth || (wide == 0 && whole == size.columns);
        for (Index first = 0, end = 0; first < size.rows; first = end) {
            const bool isTall = first < tall;
            end = !isTall ? size.rows : takesOne ? tall : first + kGroupVectors;
            if (longest > 0) far.Run({first, end}, {0, longest});
            if (longest < wide) along.Run({first, end}, {longest, wide});
            if (wide == size.columns) continue;
            if (!isTall) return single.Run({first, end}, {wide, size.columns});
            if (wide < whole) across.Run({first, end}, {wide, whole});
            if (whole < size.columns) partial.Run({first, end}, {whole, size.columns});
        }
    }

    // Of `count` vectors that lie `stride` apart. Four sums hide the latency of an addition.
    static HWY_INLINE Vector SumOf(const T* first, Index stride, Index count, Index lanes) {
        Vector sums[4] = {S::Splat(0), S::Splat(0), S::Splat(0), S::Splat(0)};
        for (; count >= 4; count -= 4, first += 4 * stride)
            for (Index i = 0; i < 4; ++i) sums[i] = sums[i] + S::Load(first + i * stride, lanes);
        for (; count > 0; --count, first += stride) sums[0] = sums[0] + S::Load(first, lanes);
        return (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }

    static HWY_INLINE Vector SumOfRow(const T* row, Index count) {
        const Index whole = count / kLanes;
        const Vector rest = count % kLanes == 0 ? S::Splat(0) : S::Load(row + whole * kLanes, count % kLanes);
        return whole == 0 ? rest : SumOf(row, kLanes, whole, kLanes) + rest;
    }

    // Adding neighbouring lanes of two vectors leaves the sums of both in one. In the end each has a single lane.
    template <Index Count>
    static HWY_INLINE Vector SumOfEach(const T* first, [[maybe_unused]] Index stride) {
#if HWY_TARGET != HWY_SCALAR
        if constexpr (Count > 1) {
            const Vector lower = SumOfEach<Count / 2>(first, stride),
                         upper = SumOfEach<Count / 2>(first + Count / 2 * stride, stride);
            return hn::ConcatEven(typename S::Tag(), upper, lower) + hn::ConcatOdd(typename S::Tag(), upper, lower);
        }
#endif
        return S::Load(first);
    }

    template <bool Adds, typename Sum>
    static HWY_INLINE void Put(Sum& sum, T number) {
        sum = Adds ? sum + number : number;
    }

    template <bool Adds, typename Sum>
    static HWY_INLINE void SumColumns(const Matrix<T>& tile, TileSize size, Sum* sums, Index stride) {
        for (Index column = 0; column < size.columns; column += kLanes, sums += kLanes * stride) {
            const Index count = std::min(kLanes, size.columns - column);
            T lanes[kLanes];
            if (count == kLanes && stride == 1) {
                S::Store(SumOf(&tile(0, column), tile.rowStride, size.rows, kLanes), lanes);
                for (Index i = 0; i < kLanes; ++i) Put<Adds>(sums[i], lanes[i]);
            } else {
                S::Store(SumOf(&tile(0, column), tile.rowStride, size.rows, count), lanes);
                for (Index i = 0; i < count; ++i) Put<Adds>(sums[i * stride], lanes[i]);
            }
        }
    }

    // A tile is small enough to be summed in its own precision; the running sums are not.
    template <typename Sum, bool Adds>
    static void Sums(const Matrix<T>& tile, TileSize size, const Matrix<Sum>& sums) {
        const Index rowsEach = sums.rowStride == 0 ? size.rows : 1;
        Index first = 0;
        for (; sums.columnStride == 0 && rowsEach == 1 && size.columns == kLanes && first + kLanes <= size.rows;
             first += kLanes) {
            T lanes[kLanes];
            S::Store(SumOfEach<kLanes>(&tile(first, 0), tile.rowStride), lanes);
            for (Index i = 0; i < kLanes; ++i) Put<Adds>(sums(first + i, 0), lanes[i]);
        }
        for (; first < size.rows; first += rowsEach) {
            if (sums.columnStride != 0) {
                SumColumns<Adds>(tile.From(first, 0), {rowsEach, size.columns}, &sums(first, 0), sums.columnStride);
                continue;
            }
            Vector total = S::Splat(0);
            for (Index row = first; row < first + rowsEach; ++row)
                total = total + SumOfRow(&tile(row, 0), size.columns);
            Put<Adds>(sums(first, 0), S::Sum(total));
        }
    }

    static void CopyOneByOne(const Matrix<const T> from, TileSize size, const Matrix<T> to) {
        if (size.rows > size.columns)
            return CopyOneByOne(from.Transposed(), {size.columns, size.rows}, to.Transposed());
        for (Index row = 0; row < size.rows; ++row)
#pragma GCC unroll 4
            for (Index column = 0; column < size.columns; ++column) to(row, column) = from(row, column);
    }

    static void CopyReversed(const Matrix<const T> from, TileSize size, const Matrix<T> to) {
        const Index whole = size.columns / kLanes * kLanes;
        for (Index row = 0; row < size.rows; ++row)
            for (Index column = 0; column < whole; column += kLanes)
                S::Store(hn::Reverse(typename S::Tag(), S::Load(&from(row, column + kLanes - 1))), &to(row, column));
        CopyOneByOne(from.From(0, whole), {size.rows, size.columns - whole}, to.From(0, whole));
    }

    static void Copy(const Matrix<const T>& from, TileSize size, const Matrix<T>& to) {
        if (from.columnStride == 1 && to.columnStride != 1 && to.rowStride == 1)
            return Copy(from.Transposed(), {size.columns, size.rows}, to.Transposed());
        if (from.columnStride == -1 && to.columnStride == 1) return CopyReversed(from, size, to);
        const bool transposes = from.rowStride == 1 && to.columnStride == 1;
        const Index rows = transposes ? size.rows / kLanes * kLanes : 0, columns = size.columns / kLanes * kLanes;
        for (Index column = 0; column < columns; column += kLanes)
            for (Index row = 0; row < rows; row += kLanes) {
                // Too many runs are read side by side for the processor to follow.
                for (Index i = 0; from.columnStride > kFarStride && i < kLanes; ++i)
                    __builtin_prefetch(&from(row + size.rows, column + i), 0, 2);
                S::Transpose(&from(row, column), from.columnStride, &to(row, column), to.rowStride);
            }
        CopyOneByOne(from.From(0, columns), {rows, size.columns - columns}, to.From(0, columns));
        CopyOneByOne(from.From(rows, 0), {size.rows - rows, size.columns}, to.From(rows, 0));
    }

    static MapLoops<T> All() { return {kLanes, &Run, &Sums<double, true>, &Sums<T, false>, &Copy}; }
};

std::tuple<MapLoops<float>, MapLoops<double>> AllMapLoops() {
    return {TileLoops<float>::All(), TileLoops<double>::All()};
}

}  // namespace CNTK::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace CNTK::backend::cpu {

HWY_EXPORT(AllMapLoops);

template <typename T>
const MapLoops<T>& BestMapLoops() {
    return detail::Immortal([] { return std::get<MapLoops<T>>(HWY_DYNAMIC_DISPATCH(AllMapLoops)()); });
}

template const MapLoops<float>& BestMapLoops();
template const MapLoops<double>& BestMapLoops();

}  // namespace CNTK::backend::cpu
#endif
