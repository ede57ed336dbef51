#include "ir/attention.h"

#include <algorithm>
#include <limits>

#include "ir/contraction.h"
#include "ir/sequences.h"

namespace CNTK::ir {
namespace {

constexpr double kMasked = -std::numeric_limits<double>::infinity();

Value RowsOfSteps(const Value& x, const Value& layout, const Dim& sequences) {
    Program& program = x.Owner();
    if (!layout) return Broadcast(Iota(program, x[2]), {x[2], sequences});
    return Reshape(Table(program, table::RowOfCell{}, {StepsOf(layout), SequencesOf(layout)}, {layout}),
                   {StepsOf(layout), sequences});
}

// Sequences that share an operand each get their own, so that no two write one gradient.
Value ForEachSequence(const Value& x, const Value& layout, const Dim& sequences) {
    return layout ? x : Broadcast(x, Append(Leading(x.Dims()), sequences));
}

// As [size x heads x steps x sequences].
Value Padded(const Value& x, const Value& layout) { return layout ? Unpack(Reshape(x, Leading(x.Dims())), layout) : x; }

// From the scores to the shares of the values, both in ScoresShape.
Value Shares(const Attention& attention, Value scores) {
    Program& program = scores.Owner();
    const Element element = scores.GetElement();
    const AttentionOp& op = attention.op;
    if (attention.bias) scores = scores + attention.bias;
    if (op.isCausal) {
        const auto step = [&](size_t axis) { return PositionsAlong(program, element, axis, scores[axis]); };
        scores = Select(LessEqual(step(0), step(1)), scores, kMasked);
    }
    if (const Value& layout = attention.keyLayout) {
        const Value isKey = Unpack(Full(program, {element, {RowsOf(layout)}}, 1), layout);
        scores = Select(Reshape(isKey, {scores[0], 1, 1, scores[3]}), scores, kMasked);
    }
    const Value shares = MaskedSoftmax(scores);
    if (op.dropoutRate == 0) return shares;
    const Value draws = RandomUniform(attention.randomKey, shares.GetType());
    return shares * Select(Less(op.dropoutRate, draws), 1 / (1 - op.dropoutRate), 0);
}

}  // namespace

Value MaskedSoftmax(const Value& scores) {
    const Value peak = Reduce(Reduction::Max, scores, {0});
    const Value powers = Exp(scores - Select(Equal(peak, kMasked), 0, peak)), sum = Sum(powers, {0});
    return WithGradient(powers / Select(sum, sum, 1), {scores},
                        [](const Value& dy, const Value& y) { return std::vector{y * (dy - Sum(dy * y, {0}))}; });
}

Shape Attention::ScoresShape() const {
    const Dim querySequences = queryLayout ? SequencesOf(queryLayout) : queries[3];
    const Dim keySequences = keyLayout ? SequencesOf(keyLayout) : Stretch(keys[3], values[3]);
    Dim sequences = querySequences == 1 ? keySequences : querySequences;
    if (sequences == 1 && bias) sequences = bias[3];
    return {keyLayout ? StepsOf(keyLayout) : keys[2], queryLayout ? StepsOf(queryLayout) : queries[2], queries[1],
            sequences};
}

Value AttendInOneKernel(const Attention& attention) {
    Program& program = attention.queries.Owner();
    const Element element = attention.queries.GetElement();
    const Shape scores = attention.ScoresShape();
    const Dim& sequences = scores[3];
    const std::vector<Value> inputs = {
        ForEachSequence(attention.queries, attention.queryLayout, sequences),
        ForEachSequence(attention.keys, attention.keyLayout, sequences),
        ForEachSequence(attention.values, attention.keyLayout, sequences),
        attention.bias ? Broadcast(attention.bias, scores) : Full(program, {element, scores}, 0)};
    std::vector<Value> operands = inputs;
    operands.insert(operands.end(),
                    {RowsOfSteps(attention.queries, attention.queryLayout, sequences),
                     RowsOfSteps(attention.keys, attention.keyLayout, sequences),
                     attention.randomKey ? attention.randomKey : Full(program, {Element::Index, {2}}, 0)});

    std::vector<Type> types(2, inputs[0].GetType());
    types[0].shape[0] = attention.values[0];
    types[1].shape[0] = 1;
    const std::vector<Value> results = program.Emit(attention.op, operands, types);
    operands.insert(operands.end(), results.begin(), results.end());

    const auto rule = [=, op = attention.op](const std::vector<Value>& gradients, const std::vector<bool>& wanted) {
        AttentionOp backward = op;
        backward.backward = true;
        std::vector<Value> all = operands;
        all.push_back(gradients[0]);
        std::vector<Type> wantedTypes(wanted.back() ? inputs.size() : inputs.size() - 1);
        std::transform(inputs.begin(), inputs.begin() + std::ssize(wantedTypes), wantedTypes.begin(),
                       [](const Value& input) { return input.GetType(); });
        return all[0].Owner().Emit(backward, all, wantedTypes);
    };
    std::vector<Value> marked = inputs;
    marked.insert(marked.begin(), results[0]);
    return program.Emit(CustomGradientOp{rule}, marked, {types[0]})[0];
}

// All are brought to [size x key steps x query steps x heads of a group x groups x sequences].
Value AttendByProducts(const Attention& attention, bool inLoop) {
    const Shape scoresShape = attention.ScoresShape();
    const Dim &keySteps = scoresShape[0], &querySteps = scoresShape[1], &heads = scoresShape[2];
    const Dim &sequences = scoresShape[3], &groups = attention.keys[1], groupHeads = FloorDivide(heads, groups);
    const auto byStep = [](const Value& x, const Value& layout) { return SwapAxes(Padded(x, layout), 1, 2); };
    const auto asMemory = [&](const Value& x) {
        const Value steps = byStep(x, attention.keyLayout);
        return Reshape(steps, {x[0], keySteps, 1, 1, groups, steps[3] == 1 ? steps[3] : sequences});
    };
    const Value padded = byStep(attention.queries, attention.queryLayout);
    const Value queries = Reshape(padded, {padded[0], 1, querySteps, groupHeads, groups, padded[3]});

    const Value matches = Contract(asMemory(attention.keys), queries * attention.op.scale, {0}, inLoop);
    const Value scores = Broadcast(Reshape(matches, {keySteps, querySteps, heads, matches[5]}), scoresShape);
    const Value shares = Reshape(Shares(attention, scores), {1, keySteps, querySteps, groupHeads, groups, sequences});
    const Value mixed = Contract(asMemory(attention.values), shares, {1}, inLoop);
    const Value y = SwapAxes(Reshape(mixed, {mixed[0], querySteps, heads, sequences}), 1, 2);
    if (!attention.queryLayout) return y;
    const Value packed = Pack(y, attention.queryLayout);
    return Reshape(packed, Append(packed.Dims(), 1));
}

}  // namespace CNTK::ir
