#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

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
    const auto nan = std::ranges::find_if(numbers, [](double number) { return std::isnan(number); });
    const auto largest = nan != numbers.end() ? nan : std::ranges::max_element(numbers),
               smallest = nan != numbers.end() ? nan : std::ranges::min_element(numbers);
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

// Steele, Lea and Flood's generator, a word at a time.
class SplitMix64 {
public:
    explicit SplitMix64(std::uint64_t seed) : m_state(seed) {}

    void Skip(std::uint64_t words) { m_state += words * kIncrement; }
    std::uint64_t Next() {
        std::uint64_t word = m_state += kIncrement;
        word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
        word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
        return word ^ (word >> 31);
    }

private:
    static constexpr std::uint64_t kIncrement = 0x9e3779b97f4a7c15;

    std::uint64_t m_state;
};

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
        for (const MapOp::Node& node : op.nodes) {
            const ScalarDefinition& function = Definition(node.function);
            const auto term = [&](size_t i) { return i < function.arity ? terms[node.terms[i]] : 0; };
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
    std::vector<double> numbers(part.Count());
    for (Index position = 0; position < y.Count(); ++position) {
        const Index first = OffsetOf(x, y.Sizes(), position);
        for (Index i = 0; i < std::ssize(numbers); ++i) numbers[i] = Read(x, first + OffsetOf(part, i));
        Write(y, OffsetOf(y, position), Reduced(op.reduction, numbers));
    }
}

// A stream is seeded by the first word of its seed's own, and position 0 is the word before its first.
void Run(const RandomOp& /*op*/, const Launch& launch) {
    const auto* key = launch.operands[0].As<std::uint64_t>();
    SplitMix64 stream(SplitMix64(key[0]).Next());
    stream.Skip(key[1] - 1);
    for (Index position = 0; position < launch.results[0].Count(); ++position)
        Write(launch.results[0], position, std::ldexp(static_cast<double>(stream.Next() >> 41) + 0.5, -23));
}

}  // namespace CNTK::backend::reference
