#include "network/random_graph.h"

namespace CNTK::test {
namespace {

// Grows graphs whose variables all have the shape [width].
class Grower {
public:
    Grower(Bench& bench, size_t width) : m_bench(bench), m_width(width) {}

    Variable Grow(std::vector<Variable> pool, size_t steps, bool inLoop) {
        for (size_t i = 0; i < steps; ++i) {
            const Variable a = pool.back(), b = pool[Below(pool.size())];
            pool.push_back(inLoop || Below(2) == 0 ? WithinStep(a, b) : AcrossSteps(a, b));
        }
        return pool.back();
    }

private:
    size_t Below(size_t limit) { return m_bench.random() % limit; }
    Parameter Matrix(size_t rows, size_t columns) {
        return m_bench.RandomWeights({rows, columns}, -1.0 / static_cast<double>(columns),
                                     1.0 / static_cast<double>(columns));
    }

    Variable WithinStep(const Variable& a, const Variable& b) {
        const int width = static_cast<int>(m_width);
        switch (Below(9)) {
            case 0: return Tanh(a - b);
            case 1: return ElementTimes(Sigmoid(a), b);
            case 2: return Times(Matrix(m_width, m_width), a) + m_bench.RandomWeights({m_width});
            case 3: return Times(Matrix(m_width, 2 * m_width), Splice({a, b}, Axis(0)));
            case 4: return Softmax(a) + b;
            case 5: return ElementTimes(Tanh(ReduceMean(a, Axis(0))), b);
            case 6: return Reshape(ReduceMean(Transpose(Times(Tanh(a), Sin(b))), Axis(1)), {m_width});
            case 7: return TransposeTimes(Matrix(m_width, m_width), a) + Times(Matrix(m_width, m_width), b);
            default:
                const Variable gates = Times(Matrix(2 * m_width, m_width), a);
                return ElementTimes(Slice(gates, Axis(0), width, 0), Sigmoid(Slice(gates, Axis(0), 0, width) + b));
        }
    }

    Variable Delayed(const Variable& x, const Variable& source) {
        const Variable state =
            Below(2) == 0 ? Variable(m_bench.RandomWeights({m_width})) : Variable(Sequence::First(source));
        return Below(2) == 0 ? PastValue(x, state, 1 + Below(2)) : FutureValue(x, state, 1 + Below(2));
    }

    Variable AcrossSteps(const Variable& a, const Variable& b) {
        switch (Below(7)) {
            case 0: return Delayed(a, b);
            case 1: return a + Sequence::Last(b);
            case 2: return ElementTimes(Sequence::Softmax(a), Sequence::ReduceSum(b));
            case 3: {
                const Variable picked = Greater(ReduceSum(b, Axis(0)), m_bench.Scalar(0.01));
                return b + Sequence::Scatter(Tanh(Sequence::Gather(a, picked)), picked);
            }
            default:
                const Variable last = PlaceholderVariable({m_width}, a.DynamicAxes());
                const FunctionPtr h = Tanh(Grow({a, b, last}, 1 + Below(4), true) + a);
                return h->ReplacePlaceholders({{last, Delayed(h, b)}});
        }
    }

    Bench& m_bench;
    size_t m_width;
};

}  // namespace

RandomGraph::RandomGraph(unsigned seed, DataType type) : bench(type, seed) {
    const size_t width = std::array<size_t, 4>{1, 3, 8, 19}[bench.random() % 4];
    input = InputVariable({width}, type, true, L"x");
    output = Square(Grower(bench, width).Grow({input}, 2 + bench.random() % 6, false));
    sequences.resize(1 + bench.random() % 9);
    for (Numbers& steps : sequences) steps = bench.Draw(width * (1 + bench.random() % 7));
}

RandomGraph::Results RandomGraph::Run(const FunctionPtr& function, const Sequences& batch) const {
    Values outputs = {{output, nullptr}}, gradients = {{input, nullptr}};
    for (const Parameter& parameter : function->Parameters()) gradients[parameter] = nullptr;
    function->Gradients({{input, bench.Padded(input.Shape(), batch)}}, gradients, outputs, TestedDevice());
    Results results{SequencesOf(outputs.at(output)), SequencesOf(gradients.at(input))};
    for (const Parameter& parameter : function->Parameters())
        results.parameterGradients.push_back(NumbersOf(gradients.at(parameter)));
    return results;
}

void ExpectNear(const RandomGraph::Results& actual, const RandomGraph::Results& expected, double tolerance) {
    using Results = RandomGraph::Results;
    for (const auto part : {&Results::outputs, &Results::inputGradients, &Results::parameterGradients}) {
        ASSERT_EQ((actual.*part).size(), (expected.*part).size());
        for (size_t i = 0; i < (actual.*part).size(); ++i)
            ExpectNear((actual.*part)[i], (expected.*part)[i], tolerance);
    }
}

}  // namespace CNTK::test
