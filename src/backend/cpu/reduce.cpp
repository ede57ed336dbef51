#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "backend/cpu/kernels.h"
#include "backend/cpu/scratch.h"
#include "backend/cpu/tile_loops.h"
#include "backend/parallel.h"
#include "backend/strided.h"

namespace CNTK::backend::cpu {

using namespace ir;

namespace {

// Reduces numbers that lie side by side, as those of softmax and its losses do. Others are first copied so.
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
        const Index count = part.Count();
        const bool isContiguous = IsContiguous(part);
        const Scratch<Index> offsets(isContiguous ? 0 : count);
        for (Index i = 0; !isContiguous && i < count; ++i) offsets.Data()[i] = OffsetOf(part, i);

        ParallelRanges(y.Count(), count, launch.threads, [&](Range positions) {
            const Scratch<T> copy(isContiguous ? 0 : count);
            for (Index position = positions.begin; position < positions.end; ++position) {
                const T* first = count == 0 ? nullptr : x.As<T>() + OffsetOf(x, y.Sizes(), position);
                for (Index i = 0; !isContiguous && i < count; ++i) copy.Data()[i] = first[offsets.Data()[i]];
                y.As<T>()[OffsetOf(y, position)] = reduce(isContiguous ? first : copy.Data(), count);
            }
        });
    }

private:
    // As for the maximum, a NaN wins.
    static const T* FirstLeast(const T* numbers, Index count) {
        return std::min_element(numbers, numbers + count,
                                [](T a, T b) { return a < b || (std::isnan(a) && !std::isnan(b)); });
    }
    static T Min(const T* numbers, Index count) {
        return count == 0 ? std::numeric_limits<T>::infinity() : *FirstLeast(numbers, count);
    }
    static T ArgMin(const T* numbers, Index count) { return static_cast<T>(FirstLeast(numbers, count) - numbers); }
    static T ProductOf(const T* numbers, Index count) {
        return static_cast<T>(std::accumulate(numbers, numbers + count, 1.0, std::multiplies()));
    }
    static T ArgMax(const T* numbers, Index count) {
        const T peak = BestTileLoops<T>().max(numbers, count);
        return static_cast<T>(std::find_if(numbers, numbers + count, [=](T x) { return x == peak || std::isnan(x); }) -
                              numbers);
    }

    auto Function() const -> T (*)(const T*, Index) {
        switch (m_op.reduction) {
            case Reduction::Max: return BestTileLoops<T>().max;
            case Reduction::LogSumExp: return BestTileLoops<T>().logSumExp;
            case Reduction::ArgMax: return ArgMax;
            case Reduction::Min: return Min;
            case Reduction::ArgMin: return ArgMin;
            case Reduction::Product: break;
        }
        return ProductOf;
    }

    const ReduceOp& m_op;
};

}  // namespace

std::unique_ptr<Kernel> Compile(const ReduceOp& op, const Type& first) {
    return MakeKernel<ReduceKernel>(first.element, op);
}

}  // namespace CNTK::backend::cpu
