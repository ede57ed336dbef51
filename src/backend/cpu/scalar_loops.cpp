#include "backend/cpu/scalar_loops.h"

#include <cmath>
#include <numbers>
#include <tuple>

#include "backend/cpu/map_loops.h"
#include "backend/cpu/simd_targets.h"
#include "core/immortal.h"
#include "ir/scalar.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/scalar_loops.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace CNTK::backend::cpu::HWY_NAMESPACE {

using ir::Scalar;

constexpr Index kMostNumbers = kMostGroupVectors * kVectorBytes / sizeof(float);

// a to the power b, for floats that are positive and finite. Doubles keep the logarithm's rounding from growing with b.
struct Powers {
    using S = Simd<double>;
    using Vector = S::Vector;
    using Bits = hn::RebindToUnsigned<S::Tag>;
    // Added to a whole number, this leaves it in the low bits.
    static constexpr double kShifter = 0x1.8p52;

    // With a = 2^e m, and m within a factor √2 of 1, log m is 2 atanh((m - 1) / (m + 1)).
    static HWY_INLINE Vector Log2(Vector a) {
        const auto biased = hn::ShiftRight<52>(hn::BitCast(Bits(), a * S::Splat(std::numbers::sqrt2)));
        const Vector m =
            hn::BitCast(S::Tag(), hn::BitCast(Bits(), a) - hn::ShiftLeft<52>(biased - hn::Set(Bits(), 1023)));
        const Vector e =
            hn::BitCast(S::Tag(), biased + hn::BitCast(Bits(), S::Splat(kShifter))) - S::Splat(kShifter + 1023);
        const Vector s = (m - S::Splat(1)) / (m + S::Splat(1));
        const Vector series = S::Polynomial(s * s, 1, 1. / 3, 1. / 5, 1. / 7, 1. / 9, 1. / 11);
        return hn::MulAdd(s * S::Splat(2 * std::numbers::log2e), series, e);
    }

    static HWY_INLINE Vector Exp2(Vector x) {
        x = hn::Min(hn::Max(x, S::Splat(-200)), S::Splat(200));
        const Vector shifted = x + S::Splat(kShifter);
        const Vector r = (x - (shifted - S::Splat(kShifter))) * S::Splat(std::numbers::ln2);
        const Vector power = S::Polynomial(r, 1, 1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040);
        return hn::BitCast(S::Tag(), hn::BitCast(Bits(), power) + hn::ShiftLeft<52>(hn::BitCast(Bits(), shifted)));
    }

    // Of the magnitudes. In two loops, the processor overlaps more of these long chains.
    static void Raise(const float* numbers, const float* exponents, float* powers, Index count) {
        const hn::Rebind<float, S::Tag> floats;
        double logarithms[kMostNumbers];
        for (Index i = 0; i < count; i += S::kLanes)
            S::Store(Log2(hn::PromoteTo(S::Tag(), hn::Abs(hn::LoadU(floats, numbers + i)))), logarithms + i);
        for (Index i = 0; i < count; i += S::kLanes) {
            const Vector b = hn::PromoteTo(S::Tag(), hn::LoadU(floats, exponents + i));
            hn::StoreU(hn::DemoteTo(floats, Exp2(b * S::Load(logarithms + i))), floats, powers + i);
        }
    }
};

template <typename T>
struct Functions {
    using S = Simd<T>;
    using Vector = typename S::Vector;
    using Mask = hn::Mask<typename S::Tag>;
    static constexpr Index kLanes = S::kLanes;
    static constexpr typename S::Tag kTag{};
    static constexpr bool kIsFloat = std::is_same_v<T, float>;
    // Elsewhere Highway's own conversions know no infinities.
    static constexpr bool kHasHalves = kIsFloat && HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2;

    template <Scalar Function>
    static HWY_INLINE Vector Evaluate(Vector x) {
        using enum Scalar;
        [[maybe_unused]] const Vector one = S::Splat(1);
        // clang-format off
        if constexpr (Function == Exp) return S::Exp(x);
        if constexpr (Function == Expm1) return S::Expm1(x);
        if constexpr (Function == Log) return S::Log(x);
        if constexpr (Function == Log1p) return S::Log1p(x);
        if constexpr (Function == Sigmoid) return one / (one + S::Exp(hn::Neg(x)));
        if constexpr (Function == Tanh) return S::Tanh(x);
        if constexpr (Function == Erf) return S::Erf(x);
        if constexpr (Function == Sin) return hn::Sin(kTag, x);
        if constexpr (Function == Cos) return hn::Cos(kTag, x);
        if constexpr (Function == Tan) return S::Tan(x);
        if constexpr (Function == Asin) return hn::Asin(kTag, x);
        if constexpr (Function == Acos) return hn::Acos(kTag, x);
        if constexpr (Function == Atan) return hn::Atan(kTag, x);
        if constexpr (Function == Sinh) return hn::Sinh(kTag, x);
        if constexpr (Function == Cosh) return S::Splat(0.5) * (S::Exp(x) + one / S::Exp(x));
        if constexpr (Function == Asinh) return hn::Asinh(kTag, x);
        if constexpr (Function == Atanh) return hn::Atanh(kTag, x);
        if constexpr (Function == RoundToHalf) return hn::PromoteTo(kTag, hn::DemoteTo(hn::Rebind<hwy::float16_t, typename S::Tag>(), x));
        // clang-format on
    }

    // The vector form holds for magnitudes below this. Zero stands for all numbers.
    static constexpr T ReachOf(Scalar function) {
        using enum Scalar;
        if (function == Sin || function == Cos || function == Tan) return 30'000;
        if (function == Sinh || function == Cosh) return 80;
        if (function == Atan || function == Asinh) return 1e15F;
        return function == Asin || function == Acos || function == Atanh ? 1 : 0;
    }

    // Takes the lanes that are not `done` from the function's definition.
    static HWY_NOINLINE void Complete(Scalar function, Mask done, Vector a, Vector b, T* results) {
        T flags[kLanes], as[kLanes], bs[kLanes];
        S::Store(hn::IfThenElseZero(done, S::Splat(1)), flags);
        S::Store(a, as);
        S::Store(b, bs);
        for (Index i = 0; i < kLanes; ++i)
            if (flags[i] == 0) results[i] = static_cast<T>(ir::Definition(function).evaluate(as[i], bs[i], 0));
    }

    template <Scalar Function>
    static void Apply(T* numbers, const T* /*seconds*/, Index count) {
        for (Index i = 0; i < count; i += kLanes) {
            const Vector x = S::Load(numbers + i);
            S::Store(Evaluate<Function>(x), numbers + i);
            if constexpr (ReachOf(Function) > 0)
                if (const Mask done = hn::Lt(hn::Abs(x), S::Splat(ReachOf(Function))); !hn::AllTrue(kTag, done))
                    Complete(Function, done, x, x, numbers + i);
        }
    }

    static void Pow(T* numbers, const T* exponents, Index count) {
        const Vector zero = S::Splat(0), two = S::Splat(2);
        Mask areSquares = hn::Eq(two, two), arePlain = areSquares;
        for (Index i = 0; i < count; i += kLanes) {
            const Vector a = S::Load(numbers + i), b = S::Load(exponents + i);
            areSquares = hn::And(areSquares, hn::Eq(b, two));
            const Mask isFinite = hn::Lt(a + hn::Abs(b), S::Splat(S::kInfinity));
            arePlain = hn::And(arePlain, hn::AndNot(hn::Eq(b, two), hn::And(hn::Gt(a, zero), isFinite)));
        }
        const bool raises = kIsFloat && !hn::AllTrue(kTag, areSquares);
        T powers[kMostNumbers];
        if constexpr (kIsFloat) {
            if (hn::AllTrue(kTag, arePlain)) return Powers::Raise(numbers, exponents, numbers, count);
            if (raises) Powers::Raise(numbers, exponents, powers, count);
        }

        for (Index i = 0; i < count; i += kLanes) {
            const Vector a = S::Load(numbers + i), b = S::Load(exponents + i), half = b * S::Splat(0.5);
            Mask done = hn::Eq(b, two);
            Vector power = a * a;
            if (raises) {
                const Mask isWhole = hn::Eq(hn::Floor(b), b),
                           isOdd = hn::AndNot(hn::Eq(hn::Floor(half), half), isWhole);
                const Mask isZero = hn::And(hn::Eq(a, zero), hn::Gt(b, zero));
                const Mask isReal = hn::Or(hn::Or(hn::Gt(a, zero), isZero), hn::And(hn::Lt(a, zero), isWhole));
                const Vector size = hn::IfThenZeroElse(isZero, S::Load(powers + i));
                power = hn::IfThenElse(done, power, hn::IfThenElse(isOdd, hn::CopySign(size, a), size));
                done = hn::Or(done, hn::And(isReal, hn::Lt(hn::Abs(a) + hn::Abs(b), S::Splat(S::kInfinity))));
            }
            S::Store(power, numbers + i);
            if (!hn::AllTrue(kTag, done)) Complete(Scalar::Pow, done, a, b, numbers + i);
        }
    }

    template <Scalar Function>
    static void OneByOne(T* numbers, const T* /*seconds*/, Index count) {
        for (Index i = 0; i < count; ++i)
            numbers[i] = static_cast<T>(ir::Definition(Function).evaluate(numbers[i], 0, 0));
    }

    static void Widen(const float16* from, T* to, Index count) {
        Index i = 0;
        if constexpr (kHasHalves) {
            const hn::Rebind<hwy::float16_t, typename S::Tag> halves;
            for (; i + kLanes <= count; i += kLanes)
                S::Store(hn::PromoteTo(kTag, hn::LoadU(halves, reinterpret_cast<const hwy::float16_t*>(from + i))),
                         to + i);
        }
        for (; i < count; ++i) to[i] = float{from[i]};
    }

    static void Narrow(const T* from, float16* to, Index count) {
        Index i = 0;
        if constexpr (kHasHalves) {
            const hn::Rebind<hwy::float16_t, typename S::Tag> halves;
            for (; i + kLanes <= count; i += kLanes)
                hn::StoreU(hn::DemoteTo(halves, S::Load(from + i)), halves, reinterpret_cast<hwy::float16_t*>(to + i));
        }
        for (; i < count; ++i) to[i] = float16(from[i]);
    }

    template <Scalar... Each>
    static void Register(ScalarLoops<T>& loops) {
        ((loops.functions[static_cast<size_t>(Each)] = &Apply<Each>), ...);
    }

    static ScalarLoops<T> All() {
        using enum Scalar;
        ScalarLoops<T> loops{.widen = &Widen, .narrow = &Narrow};
        loops.functions[static_cast<size_t>(Pow)] = &Functions::Pow;
        loops.functions[static_cast<size_t>(Erf)] = &OneByOne<Erf>;
        loops.functions[static_cast<size_t>(RoundToHalf)] = &OneByOne<RoundToHalf>;
        Register<Exp, Expm1, Log, Log1p, Sigmoid, Tanh>(loops);
        Register<Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Asinh, Atanh>(loops);
        if constexpr (kIsFloat) Register<Erf>(loops);
        if constexpr (kHasHalves) Register<RoundToHalf>(loops);
        return loops;
    }
};

std::tuple<ScalarLoops<float>, ScalarLoops<double>> AllScalarLoops() {
    return {Functions<float>::All(), Functions<double>::All()};
}

}  // namespace CNTK::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace CNTK::backend::cpu {

HWY_EXPORT(AllScalarLoops);

template <typename T>
const ScalarLoops<T>& BestScalarLoops() {
    return detail::Immortal([] { return std::get<ScalarLoops<T>>(HWY_DYNAMIC_DISPATCH(AllScalarLoops)()); });
}

template const ScalarLoops<float>& BestScalarLoops();
template const ScalarLoops<double>& BestScalarLoops();

}  // namespace CNTK::backend::cpu
#endif
