#include "backend/cpu/quantized_loops.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "backend/cpu/amx.h"
#include "backend/cpu/instructions.h"
#include "backend/cpu/simd_targets.h"
#include "core/immortal.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/quantized_loops.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/narrow-inl.h"

HWY_BEFORE_NAMESPACE();
namespace CNTK::backend::cpu::HWY_NAMESPACE {

using Floats = Simd<float>;
constexpr Index kLanes = Floats::kLanes;
constexpr int kByteValues = 256;

struct Spread {
    float least, most, leastPair, mostPair, meanSize, offset;
};

// Leaves the numbers times their gains in the scratch. Zero counts among them, so that it stays exact.
HWY_INLINE Spread Measure(const ColumnToQuantize column) {
    const Floats::Vector share = Floats::Splat(1 / static_cast<float>(column.count));
    Floats::Vector least = Floats::Splat(0), most = least, leastPair = least, mostPair = least, sizes = least,
                   offset = least;
    for (Index i = 0; i < column.count; i += kLanes) {
        const Index left = column.count - i;
        const Floats::Vector x = Floats::Load(column.numbers + i, left), y = x * Floats::Load(column.gains + i, left);
        Floats::Store(y, column.scratch + i);
        least = hn::Min(least, y);
        most = hn::Max(most, y);
        const Floats::Vector pairs = y + hn::Reverse2(Floats::Tag(), y);
        leastPair = hn::Min(leastPair, pairs);
        mostPair = hn::Max(mostPair, pairs);
        sizes = hn::MulAdd(hn::Abs(y), share, sizes);
        offset = hn::MulAdd(x, Floats::Load(column.means + i, left), offset);
    }
    const auto lowest = [](Floats::Vector x) HWY_ATTR { return hn::GetLane(hn::MinOfLanes(Floats::Tag(), x)); };
    const auto highest = [](Floats::Vector x) HWY_ATTR { return hn::GetLane(hn::MaxOfLanes(Floats::Tag(), x)); };
    return {lowest(least),     highest(most),      lowest(leastPair),
            highest(mostPair), Floats::Sum(sizes), Floats::Sum(offset)};
}

struct Steps {
    float size;    // Negative if the digits count down.
    float origin;  // The number whose digits are zero.
    bool takeTwoDigits;
};

// One digit will do while its steps are a small part of the mean magnitude. Then its rounding weighs little more than
// that of the weights.
Steps ChooseSteps(const Spread& spread, bool isExact, int base) {
    // Where two neighbours share a byte's values, each may be rounded up by a step.
    const bool sharesValues = base < kByteValues;
    const float lastAlone = kByteValues - (sharesValues ? 3 : 1), coarsest = sharesValues ? 0.25F : 0.15F;
    const float range = spread.most - spread.least;
    const float upward = spread.mostPair - 2 * spread.least, downward = 2 * spread.most - spread.leastPair;
    const float needed = (sharesValues ? std::min(upward, downward) : range) / lastAlone;
    const bool oneWillDo = needed <= (isExact ? 1 : coarsest * spread.meanSize);
    const float size = isExact ? 1 : oneWillDo ? needed : range / static_cast<float>(base * base - 1);
    if (oneWillDo && sharesValues && downward < upward) return {-size, spread.most, false};
    return {size, spread.least, !oneWillDo};
}

QuantizedColumn Quantize(const ColumnToQuantize& given, int base) {
    constexpr float kTiny = 1e-30F;
    const ColumnToQuantize column = given;
    const Spread spread = Measure(column);
    const float range = spread.most - spread.least;
    const bool isFinite = std::isfinite(spread.meanSize + range), isLive = isFinite && range > kTiny;
    if (!isLive) std::fill_n(column.scratch, column.count, 0);
    const auto [step, origin, takesTwo] = isLive ? ChooseSteps(spread, column.isExact, base) : Steps{1, 0, false};
    const int last = (takesTwo ? base * base : kByteValues) - 1, bits = std::countr_zero(static_cast<unsigned>(base));
    const float inverse = 1 / step;
    const auto zero = static_cast<int>(std::lround(-origin * inverse));

    // Added to this, a number is rounded to a whole one, which the low bits then hold.
    const Floats::Vector shifter = Floats::Splat(0x1.8p23F),
                         shifted = shifter + Floats::Splat(static_cast<float>(zero));
    const hn::Rebind<std::uint8_t, Words::Tag> bytes;
    Words::Vector lowSums = Words::Splat(0), highSums = lowSums;
    for (Index i = 0; i < column.count; i += kLanes) {
        const Floats::Vector steps = hn::MulAdd(Floats::Load(column.scratch + i), Floats::Splat(inverse), shifted);
        Words::Vector number = hn::BitCast(Words::Tag(), steps) - hn::BitCast(Words::Tag(), shifter);
        number = hn::Min(hn::Max(number, Words::Splat(0)), Words::Splat(last));
        if (column.count - i < kLanes) number = hn::IfThenElseZero(hn::FirstN(Words::Tag(), column.count - i), number);
        const Words::Vector low = hn::And(number, Words::Splat(takesTwo ? base - 1 : last)),
                            high = hn::ShiftRightSame(number, bits);
        hn::StoreU(hn::DemoteTo(bytes, low), bytes, reinterpret_cast<std::uint8_t*>(column.digits[0]) + i);
        lowSums = lowSums + low;
        if (!takesTwo) continue;
        hn::StoreU(hn::DemoteTo(bytes, high), bytes, reinterpret_cast<std::uint8_t*>(column.digits[1]) + i);
        highSums = highSums + high;
    }
    return {isFinite ? step : NAN,
            spread.offset,
            takesTwo,
            {takesTwo ? zero % base : zero, zero / base},
            {Words::Sum(lowSums), Words::Sum(highSums)}};
}

// The sum of (weight - its zero) (digit - its zero) follows from that of weight times digit.
void StoreResults(const QuantizedTile& given, int base) {
    const QuantizedTile tile = given;
    for (Index row = 0; row < tile.rows; row += kLanes) {
        const Words::Vector zeros = tile.rowZeros != nullptr ? Words::Load(tile.rowZeros + row) : Words::Splat(0);
        const Words::Vector rowSums =
            Words::Load(tile.rowSums + row) - zeros * Words::Splat(static_cast<int>(tile.depth));
        const Floats::Vector scales = Floats::Load(tile.scales + row);
        for (Index j = 0; j < tile.columns; ++j) {
            const QuantizedColumn& column = tile.ofColumn[j];
            const auto sumOf = [&](size_t digit) HWY_ATTR {
                Words::Vector sum =
                    Words::Load(reinterpret_cast<const std::int32_t*>(tile.sums[digit]) + j * kNarrowSide + row);
                sum = sum - rowSums * Words::Splat(column.zeros[digit]);
                if (tile.rowZeros != nullptr) sum = sum - zeros * Words::Splat(column.sums[digit]);
                return hn::ConvertTo(Floats::Tag(), sum);
            };
            Floats::Vector y = sumOf(0);
            if (column.hasHighDigits) y = hn::MulAdd(sumOf(1), Floats::Splat(static_cast<float>(base)), y);
            y = hn::MulAdd(y, scales * Floats::Splat(column.step), Floats::Splat(column.offset));
            if (tile.bias.data != nullptr)
                y = y + Floats::Load(tile.bias.data + j * tile.bias.columnStride + row, tile.rows - row);
            Floats::Store(y, tile.c.data + j * tile.c.columnStride + row, tile.rows - row);
        }
    }
}

// The left words have signed bytes, and the right ones unsigned.
struct ByteDot {
    static HWY_INLINE Words::Vector Add(Words::Vector sums, Words::Vector left, Words::Vector right) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
        return sums + Words::Vector{_mm512_madd_epi16(_mm512_maddubs_epi16(right.raw, left.raw), _mm512_set1_epi16(1))};
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
        return sums + Words::Vector{_mm256_madd_epi16(_mm256_maddubs_epi16(right.raw, left.raw), _mm256_set1_epi16(1))};
#else
        const auto product = [&](int shift) HWY_ATTR {
            return hn::ShiftRight<24>(hn::ShiftLeftSame(left, 24 - shift)) *
                   hn::And(hn::ShiftRightSame(right, shift), Words::Splat(0xFF));
        };
        return sums + product(0) + product(8) + product(16) + product(24);
#endif
    }
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2

// Highway compiles without this instruction, hence the assembly.
struct VnniDot {
    static HWY_INLINE Words::Vector Add(Words::Vector sums, Words::Vector left, Words::Vector right) {
#if HWY_TARGET == HWY_AVX2
        asm("%{vex%} vpdpbusd %1, %2, %0" : "+x"(sums.raw) : "x"(left.raw), "x"(right.raw));
#else
        asm("vpdpbusd %1, %2, %0" : "+v"(sums.raw) : "v"(left.raw), "v"(right.raw));
#endif
        return sums;
    }
};

QuantizedLoops AllQuantizedLoops() {
    using enum platform::Extension;
    constexpr bool kIsWide = HWY_TARGET != HWY_AVX2;
    if (!MayUse(kIsWide ? Avx512Vnni : AvxVnni)) {
        const NarrowKernel plain{kIsWide ? "AVX-512" : "AVX2", &NarrowMicroKernel<ByteDot>::Multiply};
        return {plain, plain, kByteValues / 2, &Quantize, &StoreResults};
    }
    const NarrowKernel vnni{kIsWide ? "AVX512-VNNI" : "AVX-VNNI", &NarrowMicroKernel<VnniDot>::Multiply};
    return {kIsWide && MayUse(Amx) ? NarrowKernel{"AMX-INT8", &MultiplyBytesByAmx, true} : vnni, vnni, kByteValues,
            &Quantize, &StoreResults};
}

#else

QuantizedLoops AllQuantizedLoops() {
    const NarrowKernel plain{"emulated", &NarrowMicroKernel<ByteDot>::Multiply};
    return {plain, plain, kByteValues, &Quantize, &StoreResults};
}

#endif

}  // namespace CNTK::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace CNTK::backend::cpu {

HWY_EXPORT(AllQuantizedLoops);

const QuantizedLoops& BestQuantizedLoops() {
    return detail::Immortal([] { return HWY_DYNAMIC_DISPATCH(AllQuantizedLoops)(); });
}

}  // namespace CNTK::backend::cpu
#endif
