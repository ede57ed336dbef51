// A row of a filter, or of outputs, is read as a polynomial and evaluated at 0, a, -a, perhaps b and -b, and infinity.
// The inputs' transform is the transpose of interpolation through those points. Tiles are transformed along one axis,
// then the other.
#include "backend/cpu/winograd_loops.h"

#include "backend/cpu/simd_targets.h"
#include "backend/parallel.h"
#include "core/immortal.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/winograd_loops.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace CNTK::backend::cpu::HWY_NAMESPACE {

using S = Simd<float>;
using Vector = S::Vector;

// These lose several times less precision than the textbook's 1 and 2.
constexpr float kA = 0.625f, kB = 1.5f;

constexpr float Power(float base, Index exponent) { return exponent == 0 ? 1 : base * Power(base, exponent - 1); }

HWY_INLINE Vector AddTimes(Vector sum, float factor, Vector term) { return hn::MulAdd(S::Splat(factor), term, sum); }

// Interpolation's denominators. Filters, whose sides are odd, take them on, since they are transformed only once.
template <Index Points, Index Side>
HWY_INLINE Vector Weighted(Vector value, Index point) {
    constexpr float kAtA = 2 * kA * kA * (kA * kA - kB * kB), kAtB = 2 * kB * kB * (kB * kB - kA * kA);
    constexpr std::array<float, kManyPoints> kOfMany = {Power(kA * kB, 2), kAtA, kAtA, kAtB, kAtB, 1},
                                             kOfFew = {-kA * kA, 2 * kA * kA, 2 * kA * kA, 1};
    return Side % 2 == 0 ? value : value * S::Splat(1 / (Points == kManyPoints ? kOfMany : kOfFew)[point]);
}

template <Index Points, Index Side>
struct Evaluation {
    static constexpr Index kFrom = Side, kTo = Points;

    static HWY_INLINE void AtPair(float point, const Vector* from, Vector* to) {
        Vector even = from[0], odd = from[1];
        for (Index i = 2; i < Side; i += 2) even = AddTimes(even, Power(point, i), from[i]);
        for (Index i = 3; i < Side; i += 2) odd = AddTimes(odd, Power(point, i - 1), from[i]);
        to[0] = AddTimes(even, point, odd);
        to[1] = AddTimes(even, -point, odd);
    }

    static HWY_INLINE void Apply(const Vector* from, Vector* to) {
        to[0] = from[0];
        AtPair(kA, from, to + 1);
        if constexpr (Points == kManyPoints) AtPair(kB, from, to + 3);
        to[Points - 1] = from[Side - 1];
        for (Index point = 0; point < Points; ++point) to[point] = Weighted<Points, Side>(to[point], point);
    }
};

template <Index Points, Index Side>
struct TransposedEvaluation {
    static constexpr Index kFrom = Points, kTo = Side;

    // The even and the odd part.
    static HWY_INLINE std::array<Vector, 2> OfPair(const Vector* from, Index first) {
        return {Weighted<Points, Side>(from[first] + from[first + 1], first),
                Weighted<Points, Side>(from[first] - from[first + 1], first)};
    }

    static HWY_INLINE void Apply(const Vector* from, Vector* to) {
        constexpr Index kLast = Side - 1;
        const std::array<Vector, 2> atA = OfPair(from, 1);
        to[0] = Weighted<Points, Side>(from[0], 0) + atA[0];
        for (Index i = 1; i < kLast; ++i) to[i] = atA[i % 2] * S::Splat(Power(kA, i));
        to[kLast] = AddTimes(from[Points - 1], Power(kA, kLast), atA[kLast % 2]);
        if constexpr (Points == kManyPoints) {
            const std::array<Vector, 2> atB = OfPair(from, 3);
            for (Index i = 0; i < Side; ++i) to[i] = AddTimes(to[i], Power(kB, i), atB[i % 2]);
        }
    }
};

template <Index Points>
struct TransposedInterpolation {
    static constexpr Index kFrom = Points, kTo = Points;

    static HWY_INLINE Vector AtEnd(const Vector* from) {
        if constexpr (Points == kManyPoints)
            return AddTimes(AddTimes(from[4], -kA * kA - kB * kB, from[2]), Power(kA * kB, 2), from[0]);
        else
            return AddTimes(from[2], -kA * kA, from[0]);
    }

    static HWY_INLINE void AtPair(float point, [[maybe_unused]] float other, const Vector* from, Vector* to) {
        Vector even = from[2], odd = from[1];
        if constexpr (Points == kManyPoints) {
            even = AddTimes(from[4], -other * other, even);
            odd = AddTimes(from[3], -other * other, odd);
        }
        to[0] = AddTimes(even, point, odd);
        to[1] = AddTimes(even, -point, odd);
    }

    static HWY_INLINE void Apply(const Vector* from, Vector* to) {
        to[0] = AtEnd(from);
        AtPair(kA, kB, from, to + 1);
        if constexpr (Points == kManyPoints) AtPair(kB, kA, from, to + 3);
        to[Points - 1] = AtEnd(from + 1);
    }
};

// One vector of channels of a square of cells. Only the first lanes of the cells within the ranges exist.
template <bool IsPartial>
struct Cells {
    float* corner;
    Index xStride, yStride;
    Range xs, ys;
    Index lanes = S::kLanes;

    HWY_INLINE bool Has(Index x, Index y) const { return x >= xs.begin && x < xs.end && y >= ys.begin && y < ys.end; }
    HWY_INLINE float* At(Index x, Index y) const {
        float* line = corner + y * yStride;
        // Or the compiler would keep all the square's addresses, on the stack.
        asm("" : "+r"(line));
        return line + x * xStride;
    }
    HWY_INLINE Vector Load(Index x, Index y) const {
        return Has(x, y) ? S::Load(At(x, y), IsPartial ? lanes : S::kLanes) : S::Splat(0);
    }
    HWY_INLINE void Store(Vector value, Index x, Index y) const {
        if (Has(x, y)) S::Store(value, At(x, y), IsPartial ? lanes : S::kLanes);
    }
};

// Calls `visit(pixels, planes)` for each vector of channels. Most tiles need to mind neither edges nor lanes.
template <Index Side, Index Points, typename Visit>
HWY_INLINE void ForEachVector(const ImageTile tile, const Planes planes, const Visit& visit) {
    const Index stride = tile.channels, whole = stride / S::kLanes * S::kLanes, line = tile.width * stride;
    float* const corner = tile.image + tile.y * line + tile.x * stride;
    const Range xs{-tile.x, tile.width - tile.x}, ys{-tile.y, tile.height - tile.y};
    const auto planesAt = [&](Index channel) {
        return Cells<false>{planes.first + channel, planes.stride, Points * planes.stride, {0, Points}, {0, Points}};
    };
    const bool isInside = xs.begin <= 0 && ys.begin <= 0 && xs.end >= Side && ys.end >= Side;
    for (Index channel = 0; isInside && channel < whole; channel += S::kLanes)
        visit(Cells<false>{corner + channel, stride, line, {0, Side}, {0, Side}}, planesAt(channel));
    for (Index channel = 0; !isInside && channel < whole; channel += S::kLanes)
        visit(Cells<false>{corner + channel, stride, line, xs, ys}, planesAt(channel));
    if (whole < stride) visit(Cells<true>{corner + whole, stride, line, xs, ys, stride - whole}, planesAt(whole));
}

template <typename Rule, typename From, typename To>
HWY_INLINE void AlongBothAxes(const From from, const To to) {
    Vector between[Rule::kTo][Rule::kFrom], line[Rule::kFrom], result[Rule::kTo];
#pragma GCC unroll 6
    for (Index y = 0; y < Rule::kFrom; ++y) {
#pragma GCC unroll 6
        for (Index x = 0; x < Rule::kFrom; ++x) line[x] = from.Load(x, y);
        Rule::Apply(line, result);
        for (Index x = 0; x < Rule::kTo; ++x) between[x][y] = result[x];
    }
#pragma GCC unroll 6
    for (Index x = 0; x < Rule::kTo; ++x) {
        Rule::Apply(between[x], result);
#pragma GCC unroll 6
        for (Index y = 0; y < Rule::kTo; ++y) to.Store(result[y], x, y);
    }
}

template <typename Rule>
void ToPlanes(const ImageTile& tile, const Planes& planes) {
    ForEachVector<Rule::kFrom, Rule::kTo>(tile, planes,
                                          [](auto pixels, auto points) HWY_ATTR
                                          __attribute__((always_inline)) { AlongBothAxes<Rule>(pixels, points); });
}

template <Index Points, Index Side>
void FromPlanes(const ImageTile& tile, const Planes& planes) {
    ForEachVector<Side, Points>(tile, planes, [](auto pixels, auto points) HWY_ATTR __attribute__((always_inline)) {
        AlongBothAxes<TransposedEvaluation<Points, Side>>(points, pixels);
    });
}

template <Index Points, Index... Sides>
WinogradLoops LoopsFor() {
    return {&ToPlanes<TransposedInterpolation<Points>>,
            {nullptr, nullptr, &ToPlanes<Evaluation<Points, Sides>>...},
            {nullptr, nullptr, &FromPlanes<Points, Sides>...}};
}

std::array<WinogradLoops, 2> AllWinogradLoops() {
    return {LoopsFor<kFewPoints, 2, 3>(), LoopsFor<kManyPoints, 2, 3, 4, 5>()};
}

}  // namespace CNTK::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace CNTK::backend::cpu {

HWY_EXPORT(AllWinogradLoops);

const WinogradLoops& BestWinogradLoops(ir::Index points) {
    return detail::Immortal([] { return HWY_DYNAMIC_DISPATCH(AllWinogradLoops)(); })[points == kManyPoints ? 1 : 0];
}

}  // namespace CNTK::backend::cpu
#endif
