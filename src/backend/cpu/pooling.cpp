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

    const ir::PoolOp& op;
    const Windows& windows;
    Index channels;

    HWY_INLINE Vector Weight(std::span<const Index> window) const {
        return S::Splat(op.kind == ir::PoolOp::Kind::Max ? 1 : T{1} / static_cast<T>(AverageDivisor(op, window)));
    }

    void Forward(const T* x, T* y) const {
        const bool isMax = op.kind == ir::PoolOp::Kind::Max;
        for (Index output = 0; output < windows.Outputs(); ++output, y += channels) {
            const Vector weight = Weight(windows[output]);
            for (Index first = 0; first < channels; first += S::kLanes) {
                Vector total = S::Splat(isMax ? -S::kInfinity : 0);
                for (const Index input : windows[output]) {
                    if (input == Windows::kPadding) continue;
                    const Vector cell = S::Load(x + input * channels + first, channels - first);
                    total = isMax ? hn::Max(total, cell) : total + cell;
                }
                S::Store(total * weight, y + first, channels - first);
            }
        }
    }

    void Backward(const T* dy, const T* x, const T* y, T* dx) const {
        std::fill_n(dx, windows.Inputs() * channels, 0);
        for (Index output = 0; output < windows.Outputs(); ++output, y += channels, dy += channels) {
            const Vector weight = Weight(windows[output]);
            for (Index first = 0; first < channels; first += S::kLanes) {
                const Index count = channels - first;
                const Vector peak = S::Load(y + first, count);
                Vector unclaimed = S::Load(dy + first, count) * weight;
                for (const Index input : windows[output]) {
                    if (input == Windows::kPadding) continue;
                    const Index cell = input * channels + first;
                    Vector share = unclaimed;
                    if (op.kind == ir::PoolOp::Kind::Max) {
                        const auto isPeak = hn::Eq(S::Load(x + cell, count), peak);
                        share = hn::IfThenElseZero(isPeak, unclaimed);
                        unclaimed = hn::IfThenZeroElse(isPeak, unclaimed);
                    }
                    S::Store(S::Load(dx + cell, count) + share, dx + cell, count);
                }
            }
        }
    }

    void Run(const Launch& launch, Index sample) const {
        const Index x = sample * windows.Inputs() * channels, y = sample * windows.Outputs() * channels;
        T* result = launch.results[0].As<T>();
        if (!op.backward) return Forward(launch.operands[0].As<T>() + x, result + y);
        const ir::PoolGradientOperands operands{launch.operands};
        Backward(operands.dy.As<T>() + y, operands.x.As<T>() + x, operands.y.As<T>() + y, result + x);
    }
};

void PoolSample(const ir::PoolOp& op, const Windows& windows, const Launch& launch, Index sample) {
    const ir::Tensor& result = launch.results[0];
    const Index channels = result.sizes[result.rank - 2];
    if (result.element == ir::Element::Double) return Pooler<double>{op, windows, channels}.Run(launch, sample);
    Pooler<float>{op, windows, channels}.Run(launch, sample);
}

}  // namespace CNTK::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace CNTK::backend::cpu {
namespace {

HWY_EXPORT(PoolSample);

class PoolKernel final : public Kernel {
public:
    explicit PoolKernel(const ir::PoolOp& op) : m_op(op) {}

    void Prepare(const Launch& launch, bool /*inLoop*/) override { m_windows.Update(GeometryOf(m_op, launch)); }
    bool IsReentrant() const override { return false; }

    void Run(const Launch& launch) override {
        const ir::Tensor& result = launch.results[0];
        const ir::Index work = m_windows.Outputs() * m_windows.Taps() * result.sizes[result.rank - 2];
        ParallelFor(result.sizes[result.rank - 1], work, launch.threads,
                    [&](ir::Index sample) { HWY_DYNAMIC_DISPATCH(PoolSample)(m_op, m_windows, launch, sample); });
    }

private:
    const ir::PoolOp& m_op;
    Windows m_windows;
};

}  // namespace

std::unique_ptr<Kernel> Compile(const ir::PoolOp& op, const ir::Type& /*first*/) {
    return std::make_unique<PoolKernel>(op);
}

}  // namespace CNTK::backend::cpu
#endif
