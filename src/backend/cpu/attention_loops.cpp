#include "backend/cpu/attention_loops.h"

#include <numeric>
#include <tuple>

#include "backend/cpu/simd_targets.h"
#include "core/immortal.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/attention_loops.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace CNTK::backend::cpu::HWY_NAMESPACE {

template <typename T>
struct SoftmaxLoops {
    using S = Simd<T>;
    using Vector = typename S::Vector;
    static constexpr Index kAhead = 4096 / sizeof(T);

    static void Advance(T* scores, Index lanes, Index keys, T* peaks, T* sums, T* mixtures, Index valueSize) {
        for (Index first = 0; first < lanes; first += S::kLanes) {
            const Vector before = S::Load(peaks + first);
            Vector peak = before;
            for (Index key = 0; key < keys; ++key) peak = hn::Max(peak, S::Load(scores + first + key * lanes));
            S::Store(peak, peaks + first);
            // While all keys are masked, there is no peak to subtract.
            peak = hn::IfThenZeroElse(hn::Eq(peak, S::Splat(-S::kInfinity)), peak);

            const Vector shrink = S::Exp(before - peak);
            Vector sum = S::Splat(0);
            for (T* score = scores + first; score < scores + keys * lanes; score += lanes) {
                const Vector power = S::Exp(S::Load(score) - peak);
                S::Store(power, score);
                sum = sum + power;
            }
            S::Store(hn::MulAdd(S::Load(sums + first), shrink, sum), sums + first);
            for (T* element = mixtures + first; element < mixtures + valueSize * lanes; element += lanes)
                S::Store(S::Load(element) * shrink, element);
        }
    }

    static void Differentiate(T* scores, T* gradients, Index lanes, Index keys, const T* logSums, const T* means) {
        for (Index first = 0; first < lanes; first += S::kLanes) {
            const Vector logSum = S::Load(logSums + first), mean = S::Load(means + first);
            for (Index at = first; at < keys * lanes; at += lanes) {
                const Vector share = S::Exp(S::Load(scores + at) - logSum);
                S::Store(share, scores + at);
                S::Store(share * (S::Load(gradients + at) - mean), gradients + at);
            }
        }
    }

    static void Match(const T* query, const T* keys, Index size, Index count, T* scores) {
        for (Index key = 0; key < count; ++key, keys += size) {
            Vector sum = S::Splat(0);
            for (Index i = 0; i < size; i += S::kLanes) {
                __builtin_prefetch(keys + i + kAhead, 0, 2);
                sum = hn::MulAdd(S::Load(query + i, size - i), S::Load(keys + i, size - i), sum);
            }
            scores[key] += S::Sum(sum);
        }
    }

    static T Mix(T* scores, T peak, const T* values, Index size, Index count, T* mixture) {
        for (Index i = 0; i < count; i += S::kLanes)
            S::Store(S::Exp(S::Load(scores + i, count - i) - S::Splat(peak)), scores + i, count - i);
        for (Index key = 0; key < count; ++key, values += size) {
            for (Index i = 0; i < size; i += S::kLanes) {
                __builtin_prefetch(values + i + kAhead, 0, 2);
                const Vector value = S::Load(values + i, size - i);
                S::Store(hn::MulAdd(value, S::Splat(scores[key]), S::Load(mixture + i)), mixture + i);
            }
        }
        return std::reduce(scores, scores + count);
    }

    static AttentionLoops<T> All() { return {&Advance, &Differentiate, &Match, &Mix}; }
};

std::tuple<AttentionLoops<float>, AttentionLoops<double>> AllAttentionLoops() {
    return {SoftmaxLoops<float>::All(), SoftmaxLoops<double>::All()};
}

}  // namespace CNTK::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace CNTK::backend::cpu {

HWY_EXPORT(AllAttentionLoops);

template <typename T>
const AttentionLoops<T>& BestAttentionLoops() {
    return detail::Immortal([] { return std::get<AttentionLoops<T>>(HWY_DYNAMIC_DISPATCH(AllAttentionLoops)()); });
}

template const AttentionLoops<float>& BestAttentionLoops();
template const AttentionLoops<double>& BestAttentionLoops();

}  // namespace CNTK::backend::cpu
#endif
