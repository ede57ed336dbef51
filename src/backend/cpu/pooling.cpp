// Pooling of channels-last images, a vector of channels at a time.
#include "backend/cpu/kernels.h"
#include "backend/cpu/simd_targets.h"
#include "backend/parallel.h"
#include "backend/windows.h"
#include "ir/operands.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/pooling.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace CNTK::backend::cpu::HWY_NAMESPACE {

template <typename T>
struct Pooler {
    using S = Simd<T>;
    using Vector = typename S::Vector;

    static constexpr size_t kShortSum = 64;

    const ir::PoolOp& op;
    const Windows& windows;
    Index channels;
    bool isTiling;  // Each input lies in just one window.

    HWY_INLINE Vector Weight(std::span<const Index> window) const {
        return S::Splat(op.kind == ir::PoolOp::Kind::Max ? 1 : T{1} / static_cast<T>(AverageDivisor(op, window)));
    }

    // The maximum or the sum of some channels.
    template <bool IsMax>
    HWY_INLINE Vector Total(const T* x, std::span<const Index> inputs, Index lanes) const {
        Vector total = S::Splat(IsMax ? -S::kInfinity : 0);
        for (const Index input : inputs) {
            if (input == Windows::kPadding) continue;
            const Vector cell = S::Load(x + input * channels, lanes);
            total = IsMax ? S::Max(total, cell) : total + cell;
        }
        return total;
    }

    // A long running sum drifts, since it rounds each small term the same way. So halves are summed apart.
    Vector PairwiseSum(const T* x, std::span<const Index> inputs, Index lanes) const {
        if (inputs.size() <= kShortSum) return Total<false>(x, inputs, lanes);
        const size_t half = inputs.size() / 2;
        return PairwiseSum(x, inputs.first(half), lanes) + PairwiseSum(x, inputs.subspan(half), lanes);
    }

    void Forward(const T* x, T* y, Range outputs) const {
        y += outputs.begin * channels;
        for (Index output = outputs.begin; output < outputs.end; ++output, y += channels) {
            const std::span<const Index> window = windows[output];
            const Vector weight = Weight(window);
            for (Index first = 0; first < channels; first += S::kLanes) {
                const Index lanes = channels - first;
                const Vector total = op.kind == ir::PoolOp::Kind::Max ? Total<true>(x + first, window, lanes)
                                                                      : PairwiseSum(x + first, window, lanes);
                S::Store(total * weight, y + first, lanes);
            }
        }
    }

    // Unless it `Adds` to what other windows gave, it sets all of its own window.
    template <bool Adds>
    void Backward(const T* dy, const T* x, const T* y, T* dx, Range outputs, Range own) const {
        y += outputs.begin * channels;
        dy += outputs.begin * channels;
        for (Index output = outputs.begin; output < outputs.end; ++output, y += channels, dy += channels) {
            const Vector weight = Weight(windows[output]);
            for (Index first = own.begin; first < own.end; first += S::kLanes) {
                const Index count = own.end - first;
                const Vector peak = S::Load(y + first, count);
                Vector unclaimed = S::Load(dy + first, count) * weight;
                for (const Index input : windows[output]) {
                    if (input == Windows::kPadding) continue;
                    const Index cell = input * channels + first;
                    Vector share = unclaimed;
                    if (op.kind == ir::PoolOp::Kind::Max) {
                        const Vector value = S::Load(x + cell, count);
                        const auto isPeak = hn::Or(hn::Eq(value, peak), hn::Not(hn::Eq(value, value)));
                        share = hn::IfThenElseZero(isPeak, unclaimed);
                        unclaimed = hn::IfThenZeroElse(isPeak, unclaimed);
                    }
                    S::Store(Adds ? S::Load(dx + cell, count) + share : share, dx + cell, count);
                }
            }
        }
    }

    // Where windows overlap, Backward cuts a sample's channels and not its outputs.
    void Run(const Launch& launch, Index sample, Index part, Index parts) const {
        const Index x = sample * windows.Inputs() * channels, y = sample * windows.Outputs() * channels;
        T* result = launch.results[0].As<T>();
        if (!op.backward)
            return Forward(launch.operands[0].As<T>() + x, result + y, PartOf(windows.Outputs(), part, parts));
        const ir::PoolGradientOperands operands{launch.operands};
        const T *dy = operands.dy.As<T>() + y, *inputs = operands.x.As<T>() + x, *peaks = operands.y.As<T>() + y;
        if (isTiling)
            return Backward<false>(dy, inputs, peaks, result + x, PartOf(windows.Outputs(), part, parts),
                                   {0, channels});

        constexpr Index kLine = kCacheLineBytes / sizeof(T);
        const Range lines = PartOf(DivideUp(channels, kLine), part, parts);
        if (lines.Size() == 0) return;
        const Range own{lines.begin * kLine, std::min(channels, lines.end * kLine)};
        if (own.Size() == channels) std::fill_n(result + x, windows.Inputs() * channels, 0);
        for (Index input = 0; own.Size() < channels && input < windows.Inputs(); ++input)
            std::fill_n(result + x + input * channels + own.begin, own.Size(), 0);
        Backward<true>(dy, inputs, peaks, result + x, {0, windows.Outputs()}, own);
    }
};

void PoolSample(const ir::PoolOp& op, const Windows& windows, bool isTiling, const Launch& launch, Index item,
                Index parts) {
    const ir::Tensor& result = launch.results[0];
    const Index channels = result.sizes[result.rank - 2];
    if (result.element == ir::Element::Double)
        return Pooler<double>{op, windows, channels, isTiling}.Run(launch, item / parts, item % parts, parts);
    Pooler<float>{op, windows, channels, isTiling}.Run(launch, item / parts, item % parts, parts);
}

}  // namespace CNTK::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace CNTK::backend::cpu {
namespace {

HWY_EXPORT(PoolSample);

bool IsTiling(const Geometry& geometry) {
    for (size_t axis = 0; axis < geometry.input.size(); ++axis) {
        const ir::Index side = geometry.window[axis], count = geometry.output[axis], before = geometry.padding[axis];
        if ((count > 1 && geometry.strides[axis] != side) || before < 0 || count * side - before < geometry.input[axis])
            return false;
    }
    return true;
}

class PoolKernel final : public Kernel {
public:
    explicit PoolKernel(const ir::PoolOp& op) : m_op(op) {}

    void Prepare(const Launch& launch, bool /*inLoop*/) override {
        Geometry geometry = GeometryOf(m_op, launch);
        m_isTiling = IsTiling(geometry);
        m_windows.Update(std::move(geometry));
    }
    bool IsReentrant() const override { return false; }

    void Run(const Launch& launch) override {
        const ir::Tensor& result = launch.results[0];
        const ir::Index work = m_windows.Outputs() * m_windows.Taps() * result.sizes[result.rank - 2];
        const ir::Index samples = result.sizes[result.rank - 1];
        if (samples == 0) return;
        const ir::Index parts = ThreadsFor(work, DivideUp(launch.threads, samples));
        ParallelFor(samples * parts, work / parts, launch.threads, [&](ir::Index item) {
            HWY_DYNAMIC_DISPATCH(PoolSample)(m_op, m_windows, m_isTiling, launch, item, parts);
        });
    }

private:
    const ir::PoolOp& m_op;
    Windows m_windows;
    bool m_isTiling = false;
};

}  // namespace

std::unique_ptr<Kernel> Compile(const ir::PoolOp& op, const ir::Type& /*first*/) {
    return std::make_unique<PoolKernel>(op);
}

}  // namespace CNTK::backend::cpu
#endif
