// Cells, and the layers that run them along sequences.
#include "cntk/ops/elementwise.h"
#include "cntk/ops/linear.h"
#include "cntk/ops/sequence.h"
#include "cntk/ops/shape.h"
#include "cntk/ops/structure.h"
#include "core/error.h"
#include "graph/variable_fields.h"
#include "layers/block.h"

namespace CNTK::Layers {
namespace {

using detail::BuiltInLayer;
using detail::Reject;
using detail::Variables;
using detail::Weights;

/// The terms of all gates, one after the other: W x + b, and R h. One matrix serves all gates, and the bias joins the
/// input's product, so that a step of the loop is left with one product.
struct GateTerms {
    Variable fromInput, fromState;
};

/// `formula` gives the next states, from the gates' terms and the previous states.
Cell GatedCell(const std::wstring& kind, size_t size, size_t gates, size_t stateCount, const CellOptions& options,
               Variables (*formula)(const GateTerms& terms, const Variables& states)) {
    detail::RequirePositive(kind, "the size", size);
    const detail::BlockBuilder block = detail::MakeBlock(kind, [=](Weights& weights, const Variables& inputs) {
        const Variable& x = inputs.front();
        const Variables states(inputs.begin() + 1, inputs.end());
        if (states.size() != stateCount) Reject("the cell has {} states, but got {}.", stateCount, states.size());
        const DataType type = x.GetDataType();
        const Variable w = weights.Learned(L"W", NDShape{gates * size}.AppendShape(x.Shape()), type, options.init);
        const Variable r = weights.Learned(L"R", {gates * size, size}, type, options.init);
        const Variable b = weights.Learned(L"b", {gates * size}, type, ConstantInitializer());
        return formula({Times(w, x) + b, Times(r, states.front())}, states);
    });
    const auto step = [block](const Variable& x, Variables states) {
        states.insert(states.begin(), x);
        return block(states);
    };
    return {std::vector(stateCount, NDShape{size}),
            detail::BuiltIn<Variables(const Variable&, const Variables&)>{step}};
}

template <int Count>
std::array<Variable, Count> Split(const Variable& all) {
    const int size = static_cast<int>(all.Shape()[0] / Count);
    std::array<Variable, Count> parts;
    for (int i = 0; i < Count; ++i) parts[i] = Slice(all, Axis(0), i * size, (i + 1) * size);
    return parts;
}

Variables LstmStep(const GateTerms& terms, const Variables& states) {
    const auto [input, forget, candidate, output] = Split<4>(terms.fromInput + terms.fromState);
    const Variable memory = ElementTimes(Sigmoid(forget), states[1]) + ElementTimes(Sigmoid(input), Tanh(candidate));
    return {ElementTimes(Sigmoid(output), Tanh(memory)), memory};
}

Variables GruStep(const GateTerms& terms, const Variables& states) {
    const auto [resetX, updateX, candidateX] = Split<3>(terms.fromInput);
    const auto [resetH, updateH, candidateH] = Split<3>(terms.fromState);
    const Variable candidate = Tanh(candidateX + ElementTimes(Sigmoid(resetX + resetH), candidateH));
    return {candidate + ElementTimes(Sigmoid(updateX + updateH), states[0] - candidate)};
}

void RequireStates(const Variables& states, const std::vector<NDShape>& shapes) {
    if (states.size() != shapes.size())
        Reject("Recurrence: the cell has {} states, but its step gave {}.", shapes.size(), states.size());
    for (size_t i = 0; i < shapes.size(); ++i)
        if (states[i].Shape() != shapes[i])
            Reject("Recurrence: the cell's state {} is {}, but its step gave {}.", i, shapes[i], states[i].Shape());
}

Variable Run(const Cell& cell, const RecurrenceOptions& options, const Variable& sequence) {
    if (!sequence.HasSequenceAxis()) Reject("Recurrence: {} is not a sequence.", detail::Describe(sequence));

    // Placeholders stand for the previous states until the next ones exist. Replacing them closes the loop.
    Variables previous;
    for (const NDShape& shape : cell.stateShapes)
        previous.push_back(PlaceholderVariable(shape, sequence.GetDataType(), L"", sequence.DynamicAxes()));
    const Variables next = detail::Invoke(cell.step, sequence, previous);
    RequireStates(next, cell.stateShapes);

    std::unordered_map<Variable, Variable> delayed;
    for (size_t i = 0; i < next.size(); ++i) {
        const Variable initial = i < options.initialStates.size() ? options.initialStates[i] : Constant::Scalar(0.0F);
        delayed[previous[i]] = options.backward ? FutureValue(next[i], initial) : PastValue(next[i], initial);
    }
    Combine(next)->ReplacePlaceholders(delayed);
    return next.front();
}

}  // namespace

Cell LSTM(size_t size, const CellOptions& options) {
    return GatedCell(L"LSTM", size, /*gates=*/4, /*stateCount=*/2, options, LstmStep);
}

Cell GRU(size_t size, const CellOptions& options) {
    return GatedCell(L"GRU", size, /*gates=*/3, /*stateCount=*/1, options, GruStep);
}

Layer Recurrence(const Cell& cell, const RecurrenceOptions& options) {
    if (cell.stateShapes.empty() || !cell.step) Reject("Recurrence: a cell needs a step and at least one state.");
    if (options.initialStates.size() > cell.stateShapes.size())
        Reject("Recurrence: there are {} initial states for a cell that has {}.", options.initialStates.size(),
               cell.stateShapes.size());
    return BuiltInLayer([=](const Variable& sequence) { return Run(cell, options, sequence); });
}

Layer Fold(const Cell& cell, const RecurrenceOptions& options) {
    return BuiltInLayer([steps = Recurrence(cell, options), backward = options.backward](const Variable& sequence) {
        return backward ? Sequence::First(steps(sequence)) : Sequence::Last(steps(sequence));
    });
}

Layer Bidirectional(const Cell& forward, const Cell& backward) {
    return BuiltInLayer([ahead = Recurrence(forward), back = Recurrence(backward, {.backward = true})](
                            const Variable& sequence) { return Splice({ahead(sequence), back(sequence)}, Axis(0)); });
}

Layer RNNStack(size_t size, const RNNStackOptions& options) {
    detail::RequirePositive(L"RNNStack", "the size", size);
    detail::RequirePositive(L"RNNStack", "the number of layers", options.layers);
    return detail::BlockLayer(L"RNNStack", [=](Weights& weights, const Variable& x) {
        const Variable all = weights.Learned(L"W", NDShape(2), x.GetDataType(), options.init);
        return OptimizedRNNStack(x, all, size, options.layers, options.bidirectional, options.cell);
    });
}

}  // namespace CNTK::Layers
