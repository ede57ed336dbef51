#include <algorithm>

#include "backend/cpu/kernels.h"
#include "backend/cpu/tile_loops.h"
#include "backend/parallel.h"
#include "backend/reference/kernels.h"
#include "backend/strided.h"

namespace CNTK::backend::cpu {

using namespace ir;

namespace {

// Serves what softmax and its losses need: reductions over numbers that lie side by side.
template <typename T>
class ReduceKernel final : public Kernel {
public:
    explicit ReduceKernel(const ReduceOp& op) : m_op(op) {}

    void Run(const Launch& launch) override {
        const Tensor &x = launch.operands[0], &y = launch.results[0];
        Tensor part = x;
        for (int axis = 0; axis < x.rank; ++axis)
            if (y.sizes[axis] == x.sizes[axis]) part.sizes[axis] = 1;
        const auto reduce = Function();
        if (reduce == nullptr || !IsContiguous(part)) return reference::Run(m_op, launch);

        const Index count = part.Count();
        ParallelFor(y.Count(), count, launch.threads, [&](Index position) {
            y.As<T>()[OffsetOf(y, position)] = reduce(x.As<T>() + OffsetOf(x, y.Sizes(), position), count);
        });
    }

private:
    static T ArgMax(const T* numbers, Index count) {
        const T* found = std::find(numbers, numbers + count, BestTileLoops<T>().max(numbers, count));
        return found == numbers + count ? 0 : static_cast<T>(found - numbers);
    }

    auto Function() const -> T (*)(const T*, Index) {
        switch (m_op.reduction) {
            case Reduction::Max: return BestTileLoops<T>().max;
            case Reduction::LogSumExp: return BestTileLoops<T>().logSumExp;
            case Reduction::ArgMax: return ArgMax;
            default: return nullptr;
        }
    }

    const ReduceOp& m_op;
};

}  // namespace

std::unique_ptr<Kernel> Compile(const ReduceOp& op, const Type& first) {
    return MakeKernel<ReduceKernel>(first.element, op);
}

}  // namespace CNTK::backend::cpu
