#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "backend/parallel.h"
#include "backend/reference/kernels.h"
#include "backend/strided.h"
#include "ir/scalar.h"

namespace CNTK::backend::reference {

using namespace ir;

namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The tensor as if it were contiguous: its offsets are then its positions.
Tensor Numbered(Tensor tensor) {
    std::exclusive_scan(tensor.sizes.begin(), tensor.sizes.end(), tensor.strides.begin(), Index{1}, std::multiplies());
    return tensor;
}

double Reduced(Reduction reduction, const std::vector<double>& numbers) {
    const auto largest = std::ranges::max_element(numbers), smallest = std::ranges::min_element(numbers);
    const double peak = numbers.empty() ? -kInfinity : *largest;
    switch (reduction) {
        case Reduction::Max: return peak;
        case Reduction::Min: return numbers.empty() ? kInfinity : *smallest;
        case Reduction::ArgMax: return static_cast<double>(largest - numbers.begin());
        case Reduction::ArgMin: return static_cast<double>(smallest - numbers.begin());
        case Reduction::Product: return std::accumulate(numbers.begin(), numbers.end(), 1.0, std::multiplies());
        case Reduction::LogSumExp: break;
    }
    if (std::isinf(peak)) return peak;
    double sum = 0;
    for (const double number : numbers) sum += std::exp(number - peak);
    return peak + std::log(sum);
}

// The finaliser of SplitMix64.
std::uint64_t Mix(std::uint64_t word) {
    word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
    word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
    return word ^ (word >> 31);
}

}  // namespace

void Run(const MapOp& op, const Launch& launch) {
    const Tensor& first = launch.operands[0];
    std::vector<std::vector<double>> totals;
    std::vector<Tensor> numbered;
    for (const Tensor& result : launch.results) {
        totals.emplace_back(result.Count());
        numbered.push_back(Numbered(result));
    }

    std::vector<double> terms;
    for (Index position = 0; position < first.Count(); ++position) {
        terms.clear();
        for (const Tensor& operand : launch.operands) terms.push_back(Read(operand, OffsetOf(operand, position)));
        for (const MapOp::Step& step : op.steps) {
            const ScalarDefinition& function = Definition(step.function);
            const auto term = [&](size_t i) { return i < function.arity ? terms[step.terms[i]] : 0; };
            const double value = function.evaluate(term(0), term(1), term(2));
            // Comparisons must see the same numbers whether or not they were fused with their operands.
            terms.push_back(first.element == Element::Float ? static_cast<float>(value) : value);
        }
        for (size_t i = 0; i < totals.size(); ++i)
            totals[i][OffsetOf(numbered[i], first.Sizes(), position)] += terms[op.results[i].term];
    }

    for (size_t i = 0; i < totals.size(); ++i)
        for (Index position = 0; position < std::ssize(totals[i]); ++position)
            Write(launch.results[i], OffsetOf(launch.results[i], position), totals[i][position]);
}

void Run(const ReduceOp& op, const Launch& launch) {
    const Tensor &x = launch.operands[0], &y = launch.results[0];
    Tensor part = x;
    for (int axis = 0; axis < x.rank; ++axis)
        if (y.sizes[axis] == x.sizes[axis]) part.sizes[axis] = 1;
    std::vector<Index> offsets(part.Count());
    for (Index i = 0; i < std::ssize(offsets); ++i) offsets[i] = OffsetOf(part, i);

    ParallelFor(y.Count(), part.Count(), launch.threads, [&](Index position) {
        thread_local std::vector<double> numbers;
        numbers.resize(offsets.size());
        const Index first = OffsetOf(x, y.Sizes(), position);
        std::ranges::transform(offsets, numbers.begin(), [&](Index offset) { return Read(x, first + offset); });
        Write(y, OffsetOf(y, position), Reduced(op.reduction, numbers));
    });
}

void Run(const MatMulOp& /*op*/, const Launch& launch) {
    const Tensor &a = launch.operands[0], &b = launch.operands[1], &c = launch.results[0];
    const auto at = [](const Tensor& tensor, Index row, Index column, Index item) {
        return Read(tensor, row * tensor.strides[0] + column * tensor.strides[1] +
                                (tensor.sizes[2] == 1 ? 0 : item * tensor.strides[2]));
    };
    const Index batch = a.sizes[2] == 1 ? b.sizes[2] : a.sizes[2];
    for (Index position = 0; position < c.Count(); ++position) {
        const Index row = position % c.sizes[0], column = position / c.sizes[0] % c.sizes[1],
                    own = position / c.sizes[0] / c.sizes[1];
        const Range items = c.sizes[2] == 1 ? Range{0, batch} : Range{own, own + 1};
        double sum = launch.operands.size() > 2 ? at(launch.operands[2], row, column, own) : 0;
        for (Index item = items.begin; item < items.end; ++item)
            for (Index k = 0; k < a.sizes[1]; ++k) sum += at(a, row, k, item) * at(b, k, column, item);
        Write(c, OffsetOf(c, position), sum);
    }
}

void Run(const RandomOp& /*op*/, const Launch& launch) {
    constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    const auto* key = launch.operands[0].As<std::uint64_t>();
    const std::uint64_t stream = Mix(key[0] + kGoldenRatio), offset = key[1];
    const Tensor& result = launch.results[0];
    ParallelFor(result.Count(), 1, launch.threads, [&](Index position) {
        // 23 bits and a half: exact in float too, and never 0 or 1.
        const std::uint64_t bits = Mix(stream + (offset + position) * kGoldenRatio) >> 41;
        Write(result, position, (static_cast<double>(bits) + 0.5) * 0x1p-23);
    });
}

}  // namespace CNTK::backend::reference
