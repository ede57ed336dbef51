#include "backend/cpu/reduce_loops.h"

#include <cmath>
#include <numeric>
#include <tuple>

#include "backend/cpu/simd_targets.h"
#include "core/immortal.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/reduce_loops.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace CNTK::backend::cpu::HWY_NAMESPACE {

// Calls `visit(its offset, how many numbers are left)` for each vector of a run. Whole ones get code of their own.
template <Index Lanes, typename Visit>
HWY_INLINE void ForEachVector(Index count, const Visit& visit) {
    Index i = 0;
    for (; i + Lanes <= count; i += Lanes) visit(i, Lanes);
    if (i < count) visit(i, count - i);
}

// The least number is the negative of the largest negative.
template <typename T, bool IsLeast>
struct Extremes {
    using S = Simd<T>;
    using Vector = typename S::Vector;
    static constexpr Index kLanes = S::kLanes, kMaxWidth = ReduceLoops<T>::kMaxWidth;
    static constexpr typename S::Tag kTag{};

    static HWY_INLINE Vector Signed(Vector x) { return IsLeast ? hn::Neg(x) : x; }

    static HWY_INLINE Vector LoadOrLowest(const T* numbers, Index count) {
        if (count >= kLanes) return Signed(S::Load(numbers));
        return hn::IfThenElse(hn::FirstN(kTag, count), Signed(S::Load(numbers, count)), S::Splat(-S::kInfinity));
    }

    // A NaN is looked for on the side, which keeps it out of the chains of maxima.
    static T Along(const T* numbers, Index count) {
        Vector even = S::Splat(-S::kInfinity), odd = even;
        auto areNumbers = hn::Eq(even, even);
        ForEachVector<kLanes>(count, [&](Index i, Index left) HWY_ATTR {
            const Vector next = LoadOrLowest(numbers + i, left), larger = hn::Max(even, next);
            even = odd;
            odd = larger;
            areNumbers = hn::And(areNumbers, hn::Eq(next, next));
        });
        if (!hn::AllTrue(kTag, areNumbers)) return std::numeric_limits<T>::quiet_NaN();
        return hn::GetLane(Signed(hn::MaxOfLanes(kTag, hn::Max(even, odd))));
    }

    static T PlaceAlong(const T* numbers, Index count) {
        const Vector extreme = Signed(S::Splat(Along(numbers, count)));
        for (Index i = 0; i < count; i += kLanes) {
            const Vector next = LoadOrLowest(numbers + i, count - i);
            const auto matches = hn::Or(hn::Eq(next, extreme), hn::Not(hn::Eq(next, next)));
            if (!hn::AllFalse(kTag, matches)) return static_cast<T>(i + hn::FindFirstTrue(kTag, matches));
        }
        return 0;
    }

    template <bool GivesPlaces>
    static void Across(const T* numbers, const Index* offsets, Index count, T* results, Index width) {
        HWY_ALIGN T peaks[kMaxWidth], places[kMaxWidth];
        for (Index i = 0; i < width; i += kLanes) {
            S::Store(S::Splat(-S::kInfinity), peaks + i);
            S::Store(S::Splat(0), places + i);
        }
        // A few rows at a time spare most loads and stores of the peaks. The last row may be taken again, to no effect.
        constexpr Index kRows = 4;
        for (Index first = 0; first < count; first += kRows) {
            const T* rows[kRows];
            for (Index row = 0; row < kRows; ++row) rows[row] = numbers + offsets[std::min(first + row, count - 1)];
            ForEachVector<kLanes>(width, [&](Index i, Index left) HWY_ATTR {
                Vector peak = S::Load(peaks + i), place = S::Load(places + i);
                for (Index row = 0; row < kRows; ++row) {
                    const Vector next = Signed(S::Load(rows[row] + i, left));
                    const auto beats = hn::AndNot(hn::Le(next, peak), hn::Eq(peak, peak));
                    peak = hn::IfThenElse(beats, next, peak);
                    if (GivesPlaces) place = hn::IfThenElse(beats, S::Splat(static_cast<T>(first + row)), place);
                }
                S::Store(peak, peaks + i);
                if (GivesPlaces) S::Store(place, places + i);
            });
        }
        for (Index i = 0; i < width; i += kLanes)
            S::Store(GivesPlaces ? S::Load(places + i) : Signed(S::Load(peaks + i)), results + i, width - i);
    }
};

template <typename T>
struct Reductions {
    using S = Simd<T>;
    using Vector = typename S::Vector;
    using Largest = Extremes<T, false>;
    using Least = Extremes<T, true>;
    static constexpr Index kLanes = S::kLanes, kMaxWidth = ReduceLoops<T>::kMaxWidth;
    // So many terms are summed in their own precision, and those sums in double.
    static constexpr Index kTerms = 256;

    static T LogSumExpAlong(const T* numbers, Index count) {
        const T peak = Largest::Along(numbers, count);
        if (std::isinf(peak)) return peak;
        double total = 0;
        for (Index first = 0; first < count; first += kTerms * kLanes) {
            Vector sum = S::Splat(0);
            ForEachVector<kLanes>(std::min(count - first, kTerms * kLanes), [&](Index i, Index left) HWY_ATTR {
                // What follows is likely to be the next to be reduced.
                __builtin_prefetch(numbers + count + first + i, 0, 2);
                sum = sum + S::Exp(Largest::LoadOrLowest(numbers + first + i, left) - S::Splat(peak));
            });
            total += S::Sum(sum);
        }
        return peak + std::log(static_cast<T>(total));
    }

    static void LogSumExpAcross(const T* numbers, const Index* offsets, Index count, T* results, Index width) {
        Largest::template Across<false>(numbers, offsets, count, results, width);
        double totals[kMaxWidth];
        HWY_ALIGN T sums[kMaxWidth];
        std::fill_n(totals, width, 0);
        for (Index first = 0; first < count; first += kTerms) {
            for (Index i = 0; i < width; i += kLanes) S::Store(S::Splat(0), sums + i);
            for (Index place = first; place < std::min(count, first + kTerms); ++place)
                ForEachVector<kLanes>(width, [&](Index i, Index left) HWY_ATTR {
                    const Vector shifted = S::Load(numbers + offsets[place] + i, left) - S::Load(results + i, left);
                    S::Store(S::Load(sums + i) + S::Exp(shifted), sums + i);
                });
            for (Index i = 0; i < width; ++i) totals[i] += sums[i];
        }
        for (Index i = 0; i < width; ++i) sums[i] = static_cast<T>(totals[i]);
        ForEachVector<kLanes>(width, [&](Index i, Index left) HWY_ATTR {
            const Vector peak = S::Load(results + i, left), sum = peak + S::Log(S::Load(sums + i, left));
            S::Store(hn::IfThenElse(hn::Lt(hn::Abs(peak), S::Splat(S::kInfinity)), sum, peak), results + i, left);
        });
    }

    // Products are in double, whose range outlasts most runs of floats.
    using Wide = Simd<double>;

    static HWY_INLINE Wide::Vector LoadWide(const T* numbers) {
        if constexpr (std::is_same_v<T, double>)
            return Wide::Load(numbers);
        else
            return hn::PromoteTo(Wide::Tag(), hn::LoadU(hn::Rebind<T, Wide::Tag>(), numbers));
    }

    static T ProductAlong(const T* numbers, Index count) {
        constexpr Index kChains = 4, kStep = kChains * Wide::kLanes;
        Wide::Vector chains[kChains] = {Wide::Splat(1), Wide::Splat(1), Wide::Splat(1), Wide::Splat(1)};
        const Index whole = count / kStep * kStep;
        for (Index first = 0; first < whole; first += kStep)
            for (Index i = 0; i < kChains; ++i) chains[i] = chains[i] * LoadWide(numbers + first + i * Wide::kLanes);
        HWY_ALIGN double lanes[Wide::kLanes];
        Wide::Store((chains[0] * chains[1]) * (chains[2] * chains[3]), lanes);
        const double most = std::reduce(lanes, lanes + Wide::kLanes, 1.0, std::multiplies());
        // One chain may overflow while another vanishes, where the numbers in their order do neither.
        const Index done = std::isnan(most) ? 0 : whole;
        return static_cast<T>(
            std::accumulate(numbers + done, numbers + count, done == 0 ? 1 : most, std::multiplies()));
    }

    static void ProductAcross(const T* numbers, const Index* offsets, Index count, T* results, Index width) {
        constexpr Index kRows = 4;
        HWY_ALIGN double products[kMaxWidth];
        std::fill_n(products, width, 1);
        const Index whole = width / Wide::kLanes * Wide::kLanes, rows = count / kRows * kRows;
        for (Index place = 0; place < rows; place += kRows) {
            const T* from[kRows];
            for (Index row = 0; row < kRows; ++row) from[row] = numbers + offsets[place + row];
            for (Index i = 0; i < whole; i += Wide::kLanes) {
                Wide::Vector product = Wide::Load(products + i);
                for (const T* row : from) product = product * LoadWide(row + i);
                Wide::Store(product, products + i);
            }
        }
        for (Index place = whole < width ? 0 : rows; place < count; ++place)
            for (Index i = place < rows ? whole : 0; i < width; ++i) products[i] *= numbers[offsets[place] + i];
        for (Index i = 0; i < width; ++i) results[i] = static_cast<T>(products[i]);
    }

    // In the order of ir::Reduction.
    static ReduceLoops<T> All() {
        return {{{{&Largest::Along, &Largest::template Across<false>},
                  {&Least::Along, &Least::template Across<false>},
                  {&ProductAlong, &ProductAcross},
                  {&LogSumExpAlong, &LogSumExpAcross},
                  {&Largest::PlaceAlong, &Largest::template Across<true>},
                  {&Least::PlaceAlong, &Least::template Across<true>}}}};
    }
};

std::tuple<ReduceLoops<float>, ReduceLoops<double>> AllReduceLoops() {
    return {Reductions<float>::All(), Reductions<double>::All()};
}

}  // namespace CNTK::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace CNTK::backend::cpu {

HWY_EXPORT(AllReduceLoops);

template <typename T>
const ReduceLoops<T>& BestReduceLoops() {
    return detail::Immortal([] { return std::get<ReduceLoops<T>>(HWY_DYNAMIC_DISPATCH(AllReduceLoops)()); });
}

template const ReduceLoops<float>& BestReduceLoops();
template const ReduceLoops<double>& BestReduceLoops();

}  // namespace CNTK::backend::cpu
#endif
