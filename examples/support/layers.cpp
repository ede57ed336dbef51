#include "support/layers.h"

using namespace CNTK;

namespace examples {
namespace {

Parameter Weights(const NDShape& shape) { return {shape, DataType::Float, GlorotUniformInitializer()}; }

}  // namespace

Layer Dense(const NDShape& input, size_t outputs) {
    const Parameter weights = Weights(NDShape{outputs}.AppendShape(input)), bias({outputs}, 0.0F);
    return [=](const Variable& x) { return Times(weights, x) + bias; };
}

Layer Embedding(size_t indices, size_t outputs) {
    // A product with a sparse one-hot input only looks up a column.
    return [table = Weights({outputs, indices})](const Variable& x) { return Times(table, x); };
}

Layer BatchNorm(size_t size) {
    constexpr double kAveragedSamples = 2000;
    const Parameter scale({size}, 1.0F), bias({size}, 0.0F);
    const Constant mean({size}, 0.0F), variance({size}, 0.0F), count = Constant::Scalar(0.0F);
    return [=](const Variable& x) {
        return BatchNormalization(x, scale, bias, mean, variance, count, /*spatial=*/false, kAveragedSamples);
    };
}

Lstm::Lstm(size_t inputs, size_t outputs, Direction direction)
    : m_size(outputs),
      m_direction(direction),
      m_fromInput(Dense({inputs}, 4 * outputs)),
      m_recurrentWeights(Weights({4 * outputs, outputs})) {}

Variable Lstm::operator()(const Variable& sequence, const Variable& initial) const {
    // Placeholders stand for the two states until these exist. Replacing them closes the loop.
    const Variable outputToCome = PlaceholderVariable({m_size}, sequence.DynamicAxes());
    const Variable cellToCome = PlaceholderVariable({m_size}, sequence.DynamicAxes());

    const Variable gates = m_fromInput(sequence) + Times(m_recurrentWeights, Previous(outputToCome, initial));
    const auto gate = [&, size = static_cast<int>(m_size)](int index) {
        return Slice(gates, Axis(0), index * size, (index + 1) * size);
    };
    const Variable kept = ElementTimes(Sigmoid(gate(0)), Previous(cellToCome, Constant::Scalar(0.0F)));
    const Variable cell = kept + ElementTimes(Sigmoid(gate(1)), Tanh(gate(2)));
    const FunctionPtr output = ElementTimes(Sigmoid(gate(3)), Tanh(cell));
    return output->ReplacePlaceholders({{outputToCome, output}, {cellToCome, cell}});
}

Variable Lstm::Previous(const Variable& state, const Variable& initial) const {
    return m_direction == Direction::Forward ? PastValue(state, initial) : FutureValue(state, initial);
}

Layer BidirectionalLstm(size_t inputs, size_t outputs) {
    const Lstm forward(inputs, outputs / 2), backward(inputs, outputs / 2, Direction::Backward);
    return [=](const Variable& x) { return Splice({forward(x), backward(x)}, Axis(0)); };
}

}  // namespace examples
