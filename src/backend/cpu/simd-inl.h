// Vector helpers that the SIMD files share. Highway includes this once per instruction set, hence the unusual guard.
#if defined(CNTK_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CNTK_SIMD_INL_H
#undef CNTK_SIMD_INL_H
#else
#define CNTK_SIMD_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <algorithm>
#include <limits>
#include <numbers>

#include "ir/dim.h"

HWY_BEFORE_NAMESPACE();
namespace CNTK::backend::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using ir::Index;

template <typename T>
struct Simd {
    using Tag = hn::ScalableTag<T>;
    using Vector = hn::Vec<Tag>;
    static constexpr Index kLanes = hn::MaxLanes(Tag());
    static constexpr T kInfinity = std::numeric_limits<T>::infinity();

    static HWY_INLINE Vector Splat(T value) { return hn::Set(Tag(), value); }
    static HWY_INLINE Vector Load(const T* from) { return hn::LoadU(Tag(), from); }
    static HWY_INLINE void Store(Vector vector, T* to) { hn::StoreU(vector, Tag(), to); }
    static HWY_INLINE T Sum(Vector vector) { return hn::GetLane(hn::SumOfLanes(Tag(), vector)); }

    /// These two touch only the first `count` elements. The other lanes load as zero.
    static HWY_INLINE Vector Load(const T* from, Index count) {
        if (count >= kLanes) return Load(from);
#if HWY_MEM_OPS_MIGHT_FAULT
        T lanes[kLanes] = {};
        std::copy_n(from, count, lanes);
        return Load(lanes);
#else
        return hn::MaskedLoad(hn::FirstN(Tag(), count), Tag(), from);
#endif
    }

    static HWY_INLINE void Store(Vector vector, T* to, Index count) {
        if (count >= kLanes) return Store(vector, to);
#if HWY_MEM_OPS_MIGHT_FAULT
        T lanes[kLanes];
        Store(vector, lanes);
        std::copy_n(lanes, count, to);
#else
        hn::BlendedStore(vector, hn::FirstN(Tag(), count), Tag(), to);
#endif
    }

    /// Copies a square of vectors. Separating even from odd lanes, log2(lanes) times over, transposes it.
    static HWY_INLINE void Transpose(const T* from, Index fromStride, T* to, Index toStride) {
#if HWY_TARGET == HWY_AVX2
        if constexpr (sizeof(T) == 4) return TransposeByHalves(from, fromStride, to, toStride);
#endif
        Vector square[kLanes];
        for (Index i = 0; i < kLanes; ++i) square[i] = Load(from + i * fromStride);
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
        for (Index round = 1; round < kLanes; round *= 2) {
            Vector next[kLanes];
            for (Index i = 0; i < kLanes / 2; ++i) {
                next[i] = hn::ConcatEven(Tag(), square[2 * i + 1], square[2 * i]);
                next[i + kLanes / 2] = hn::ConcatOdd(Tag(), square[2 * i + 1], square[2 * i]);
            }
            for (Index i = 0; i < kLanes; ++i) square[i] = next[i];
        }
#endif
        for (Index i = 0; i < kLanes; ++i) Store(square[i], to + i * toStride);
    }

#if HWY_TARGET == HWY_AVX2
    // AVX2 is slow to shuffle across the halves of a vector, so the loads do that.
    static HWY_INLINE void TransposeByHalves(const T* from, Index fromStride, T* to, Index toStride) {
        const hn::Half<Tag> half;
#pragma GCC unroll 2
        for (Index first = 0; first < kLanes; first += 4) {
            Vector rows[4], mixed[4];
#pragma GCC unroll 4
            for (Index i = 0; i < 4; ++i)
                rows[i] = hn::Combine(Tag(), hn::LoadU(half, from + (i + 4) * fromStride + first),
                                      hn::LoadU(half, from + i * fromStride + first));
#pragma GCC unroll 2
            for (Index i = 0; i < 2; ++i) {
                mixed[i] = hn::InterleaveLower(Tag(), rows[i], rows[i + 2]);
                mixed[i + 2] = hn::InterleaveUpper(Tag(), rows[i], rows[i + 2]);
            }
#pragma GCC unroll 2
            for (Index i = 0; i < 4; i += 2) {
                Store(hn::InterleaveLower(Tag(), mixed[i], mixed[i + 1]), to + (first + i) * toStride);
                Store(hn::InterleaveUpper(Tag(), mixed[i], mixed[i + 1]), to + (first + i + 1) * toStride);
            }
        }
    }
#endif

    /// The coefficients begin with the constant.
    template <typename... Higher>
    static HWY_INLINE Vector Polynomial([[maybe_unused]] Vector x, double constant, Higher... higher) {
        if constexpr (sizeof...(higher) == 0)
            return Splat(static_cast<T>(constant));
        else
            return hn::MulAdd(Polynomial(x, higher...), x, Splat(static_cast<T>(constant)));
    }

    // Highway's functions hold on a finite range. These extend them to infinities and NaN.

    static HWY_INLINE Vector KeepingNaN(Vector x, Vector y) { return hn::IfThenElse(hn::Eq(x, x), y, x); }
    /// Unlike the processor's, it passes on a NaN in either operand.
    static HWY_INLINE Vector Max(Vector a, Vector b) { return KeepingNaN(b, AtLeast(a, b)); }
    /// x < floor ? floor : x, which is just what x86's instruction computes.
    static HWY_INLINE Vector AtLeast(Vector x, Vector floor) {
        constexpr bool kIsX86 = HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3;
        return kIsX86 ? hn::Max(floor, x) : hn::IfThenElse(hn::Lt(x, floor), floor, x);
    }
    static HWY_INLINE Vector BelowOverflow(Vector x) { return hn::Min(x, Splat(sizeof(T) == 4 ? 104 : 710)); }

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    // For floats on x86 these are twice as fast. There Min and Max pass on a NaN in their second operand.
    static constexpr bool kHasOwnExp = sizeof(T) == 4;
#else
    static constexpr bool kHasOwnExp = false;
#endif

    /// x 2^n, for whole n between -252 and 252.
    static HWY_INLINE Vector Scaled(Vector x, Vector n) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
        return {_mm512_scalef_ps(x.raw, n.raw)};
#else
        const hn::RebindToSigned<Tag> bits;
        const auto whole = hn::NearestInt(n), half = hn::ShiftRight<1>(whole), bias = hn::Set(bits, 127);
        return x * hn::BitCast(Tag(), hn::ShiftLeft<23>(half + bias)) *
               hn::BitCast(Tag(), hn::ShiftLeft<23>(whole - half + bias));
#endif
    }

    /// Writes exp(x) as 2^n (1 + result), with Taylor's series for the small result.
    static HWY_INLINE Vector ReducedExpm1(Vector x, Vector& n) {
        // The first part of log 2 has so few digits that its multiples are exact.
        constexpr float kShifter = 0x1.8p23F, kLog2High = 0x1.63p-1F, kLog2Low = std::numbers::ln2 - kLog2High;
        n = hn::MulAdd(x, Splat(std::numbers::log2e_v<float>), Splat(kShifter)) - Splat(kShifter);
        const Vector r = hn::NegMulAdd(n, Splat(kLog2Low), hn::NegMulAdd(n, Splat(kLog2High), x));
        return hn::MulAdd(Polynomial(r, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040), r * r, r);
    }

    static HWY_INLINE Vector Exp(Vector x) {
        if constexpr (kHasOwnExp) {
            Vector n;
            const Vector small = ReducedExpm1(hn::Max(Splat(-110), hn::Min(Splat(104), x)), n);
            return Scaled(small + Splat(1), n);
        } else {
            return KeepingNaN(x, hn::Exp(Tag(), BelowOverflow(x)));
        }
    }

    static HWY_INLINE Vector Tanh(Vector x) {
        if constexpr (kHasOwnExp) {
            Vector n;
            const Vector small = ReducedExpm1(hn::Min(Splat(20), hn::Abs(x + x)), n), power = Scaled(Splat(1), n);
            const Vector expm1 = hn::MulAdd(power, small, power - Splat(1));
            return hn::CopySignToAbs(expm1 / (expm1 + Splat(2)), x);
        } else {
            return KeepingNaN(x, hn::Tanh(Tag(), x));
        }
    }

    static HWY_INLINE Vector Expm1(Vector x) {
        if constexpr (kHasOwnExp) {
            // By halves, since 2^n itself may overflow.
            Vector n;
            const Vector small = ReducedExpm1(hn::Max(Splat(-30), hn::Min(Splat(89), x)), n),
                         half = Scaled(Splat(0.5), n);
            return Splat(2) * hn::MulAdd(half, small, half - Splat(0.5));
        } else {
            return hn::IfThenElse(hn::Lt(x, Splat(64)), hn::Expm1(Tag(), BelowOverflow(x)), Exp(x));
        }
    }

    /// For finite positive numbers. With x = 2^e (1 + f), and 1 + f within a factor √2 of 1, the rest is a minimax fit.
    static HWY_INLINE Vector LogOfPositive(Vector x) {
        if constexpr (kHasOwnExp) {
            constexpr std::int32_t kHalfRootTwo = 0x3F3504F3;
            const hn::RebindToSigned<Tag> tag;
            const auto bits = hn::BitCast(tag, x), e = hn::ShiftRight<23>(bits - hn::Set(tag, kHalfRootTwo));
            const Vector f = hn::BitCast(Tag(), bits - hn::ShiftLeft<23>(e)) - Splat(1);
            const Vector rest = Polynomial(f, -0.5, 0.333333317, -0.25000821, 0.200012269, -0.166233572, 0.142017574,
                                           -0.131601837, 0.127615825, -0.0763449999);
            return hn::MulAdd(hn::ConvertTo(Tag(), e), Splat(std::numbers::ln2_v<float>), hn::MulAdd(f * f, rest, f));
        } else {
            return hn::Log(Tag(), x);
        }
    }

    static HWY_INLINE Vector Log(Vector x) {
        const Vector notPositive =
            hn::IfThenElse(hn::Eq(x, Splat(0)), Splat(-kInfinity), Splat(std::numeric_limits<T>::quiet_NaN()));
        const Vector positive = hn::IfThenElse(hn::Lt(x, Splat(kInfinity)), LogOfPositive(x), x);
        return hn::IfThenElse(hn::Gt(x, Splat(0)), positive, notPositive);
    }

    static HWY_INLINE Vector Log1p(Vector x) {
        // The quotient undoes the rounding of 1 + x.
        const Vector sum = x + Splat(1), rounded = sum - Splat(1);
        const Vector correction = hn::IfThenElse(hn::Eq(rounded, x), Splat(1), x / rounded);
        return hn::IfThenElse(hn::Eq(rounded, Splat(0)), x, Log(sum) * correction);
    }

    /// For magnitudes up to some tens of thousands. The angle is r from n right angles, and tan r is a minimax fit.
    static HWY_INLINE Vector Tan(Vector x) {
        if constexpr (kHasOwnExp) {
            constexpr float kShifter = 0x1.8p23F;
            const Vector shifted = hn::MulAdd(hn::Abs(x), Splat(2 * std::numbers::inv_pi_v<float>), Splat(kShifter));
            Vector r = hn::Abs(x);
            for (const float part : {0x1.921fb6p0F, -0x1.777a5cp-25F, -0x1.ee59dap-50F})  // Of a right angle.
                r = hn::NegMulAdd(shifted - Splat(kShifter), Splat(part), r);
            const Vector rest =
                Polynomial(r * r, 0.333331416, 0.133392029, 0.0533773424, 0.0245529989, 0.0029202591, 0.00950500758);
            const Vector tangent = hn::MulAdd(r * r * r, rest, r);
            const hn::RebindToSigned<Tag> bits;
            const auto isOdd = hn::RebindMask(Tag(), hn::TestBit(hn::BitCast(bits, shifted), hn::Set(bits, 1)));
            return hn::Xor(hn::IfThenElse(isOdd, Splat(-1) / tangent, tangent), hn::And(x, hn::SignBit(Tag())));
        } else {
            return hn::Sin(Tag(), x) / hn::Cos(Tag(), x);
        }
    }

    /// As good as a float: a minimax fit of x P(x²) / Q(x²), up to where the function rounds to 1.
    static HWY_INLINE Vector Erf(Vector x) {
        const Vector near = hn::Min(hn::Abs(x), Splat(3.92F)), square = near * near;
        Vector p = Splat(2.05008345e-6F), q = Splat(3.80917379e-5F);
        for (const T next : {2.84883915e-4F, 3.76565817e-3F, 5.27488503e-2F, 0.190407392F, 1.12837915F})
            p = hn::MulAdd(p, square, Splat(next));
        for (const T next : {1.16254601e-3F, 1.49692986e-2F, 0.114109499F, 0.502076898F, 1.0F})
            q = hn::MulAdd(q, square, Splat(next));
        const Vector size = hn::IfThenElse(hn::Lt(near, Splat(3.92F)), hn::Min(near * p / q, Splat(1)), Splat(1));
        return KeepingNaN(x, hn::CopySign(size, x));
    }
};

}  // namespace CNTK::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
