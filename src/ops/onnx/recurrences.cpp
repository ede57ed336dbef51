// Recurrent layers, as loops of the program, so that they train like our own. Within a loop, values have the program's
// order of axes, and the packed steps as their last.
#include <algorithm>
#include <cmath>

#include "ir/sequences.h"
#include "ops/onnx/node.h"
#include "tensor/dictionary_lists.h"

namespace CNTK::imported {
namespace {

// A padded batch as the rows of a loop.
class Steps {
public:
    Steps(ir::Program& program, const Dim& steps, const Dim& batch, const std::vector<Value>& lengths,
          bool runsBackward)
        : m_steps(steps),
          m_layout(program.Emit(ir::table::LayOut{}, lengths, {NewLayoutType(program, batch)}, {steps, batch})[0]),
          m_runsBackward(runsBackward) {}

    // From [batch x steps x ...], and back.
    Value Packed(const Value& padded) const { return Pack(padded, m_layout); }
    Value Padded(const Value& rows) const {
        const Value padded = Unpack(rows, m_layout);
        return Pad(padded, padded.Rank() - 2, 0, m_steps - StepsOf(m_layout));
    }

    // The state before each step, from [batch x ...] at the first. Close says what a step makes of it.
    Value Open(const Value& initial) {
        const Value first = Gather(initial, SequenceOfRow(m_layout));
        return Reshape(m_open.emplace_back(OpenShift(AsColumns(first), m_layout, m_runsBackward ? -1 : 1)),
                       first.Dims());
    }
    // Returns the last state, as [batch x ...]. They close in the order of their opening.
    Value Close(const Value& next) {
        const Value& before = m_open.at(m_closed++);
        CloseShift(before, View(next, SizesOf(before)));
        if (!m_runsBackward)
            return Gather(next, Table(next.Owner(), ir::table::LastSteps{}, {SequencesOf(m_layout)}, {m_layout}));
        return At(Padded(next), 1, 0);
    }

private:
    Dim m_steps;
    Value m_layout;
    bool m_runsBackward;
    std::vector<Value> m_open;
    size_t m_closed = 0;
};

// ---- RNN, GRU and LSTM ----

enum LayerInput : size_t { kSteps, kWeights, kRecurrent, kBiases, kLengths, kFirstHidden, kFirstCell, kPeepholes };

// One direction of a layer.
class Cell {
public:
    Cell(const Node& node, Index direction, Index gates, Names activations)
        : m_node(node), m_direction(direction), m_gates(gates), m_activations(std::move(activations)) {
        if (!node.Says(L"activations")) return;
        const Names given = detail::FromList<std::wstring>(node.Attribute(L"activations"));
        const size_t count = m_activations.size();
        if (given.size() < (direction + 1) * count) Reject("it needs {} activations for each direction.", count);
        std::copy_n(given.begin() + direction * std::ssize(m_activations), count, m_activations.begin());
        if (node.Says(L"activation_alpha") || node.Says(L"activation_beta"))
            Reject("activations with settings are not supported.");
    }

    const Dim& Size() const { return m_recurrent[0]; }
    Value Own(size_t input, size_t rank) const { return At(m_node.Ranked(input, rank, rank), 0, m_direction); }
    Value Gate(const Value& all, Index gate, Index count = 1) const {
        return Slice(all, 0, Size() * gate, Size() * count);
    }

    // The first half is added to the product with the input, and the second to that with the state.
    Value Bias(Index half) const {
        const Dim count = Size() * m_gates;
        if (!m_node.Has(kBiases)) return Full(m_node.Program(), {m_recurrent.GetElement(), {count}}, 0);
        return Slice(View(Own(kBiases, 2), {count * 2}), 0, count * half, count);
    }

    Value FromInput(const Value& x) const {
        return Times(View(Own(kWeights, 3), {Size() * m_gates, x[0]}), x) + Bias(0);
    }
    Value FromState(const Value& h, Index gate, Index count) const {
        const Value weights = Cut(View(m_recurrent, {Size() * m_gates, Size()}), 0, Size() * gate, Size() * count);
        return Times(weights, h) + Gate(Bias(1), gate, count);
    }

    Value Activated(size_t which, const Value& x, bool clips = true) const {
        const double limit = m_node.Float(L"clip", kInfinity);
        const Spec spec{m_activations[which], m_node.spec.opset, {L"x"}, {L"y"}};
        const Names known = {L"Sigmoid",     L"Tanh", L"Relu",     L"LeakyRelu", L"ThresholdedRelu",
                             L"HardSigmoid", L"Elu",  L"Softsign", L"Softplus"};
        if (std::ranges::count(known, spec.op) == 0)
            Reject("its activation '{}' is not supported.", detail::Utf8(spec.op));
        return LowerNode(m_node.context, spec,
                         {{clips && limit < kInfinity ? Clamp(x, -limit, limit) : x, m_node.Type()}})[0]
            .value;
    }

    const Node& Layer() const { return m_node; }

private:
    static Value Times(const Value& weights, const Value& x) {
        const Value matrix = Reshape(SwapAxes(weights, 0, 1), {weights[1], weights[0], 1});
        return Reshape(MatMul(matrix, Reshape(x, {x[0], 1, x[1]})), {weights[1], x[1]});
    }

    const Node& m_node;
    Index m_direction, m_gates;
    Names m_activations;
    Value m_recurrent = Own(kRecurrent, 3);
};

using States = std::vector<Value>;

States PlainStep(const Cell& cell, const Value& x, const States& states) {
    return {cell.Activated(0, cell.FromInput(x) + cell.FromState(states[0], 0, 1))};
}

// The gates are update, reset and candidate.
States GruStep(const Cell& cell, const Value& x, const States& states) {
    const Value &h = states[0], given = cell.FromInput(x);
    const Value gates = cell.Activated(0, cell.Gate(given, 0, 2) + cell.FromState(h, 0, 2));
    const Value update = cell.Gate(gates, 0), reset = cell.Gate(gates, 1);
    const Value recalled =
        cell.Layer().Flag(L"linear_before_reset") ? reset * cell.FromState(h, 2, 1) : cell.FromState(reset * h, 2, 1);
    const Value candidate = cell.Activated(1, cell.Gate(given, 2) + recalled);
    return {candidate + update * (h - candidate)};
}

// The gates are input, output, forget and candidate.
States LstmStep(const Cell& cell, const Value& x, const States& states) {
    const Value sums = cell.FromInput(x) + cell.FromState(states[0], 0, 4);
    const auto gate = [&](Index number, const Value& c) {
        if (!cell.Layer().Has(kPeepholes)) return cell.Activated(0, cell.Gate(sums, number));
        return cell.Activated(
            0, cell.Gate(sums, number) + cell.Gate(View(cell.Own(kPeepholes, 2), {cell.Size() * 3}), number) * c);
    };
    const Value input = gate(0, states[1]),
                forget = cell.Layer().Flag(L"input_forget") ? 1 - input : gate(2, states[1]);
    const Value c = forget * states[1] + input * cell.Activated(1, cell.Gate(sums, 3));
    return {gate(1, c) * cell.Activated(2, c, false), c};
}

Results Layer(const Node& node, States (*step)(const Cell&, const Value&, const States&), Index gates,
              const Names& activations) {
    const bool batchLeads = node.Flag(L"layout");
    const Value x = batchLeads ? node.Ranked(kSteps, 3, 3) : Moved(node.Ranked(kSteps, 3, 3), 0, 1);
    const Dim &steps = x[1], &batch = x[2];
    const std::wstring way = node.Choice(L"direction", {L"forward", L"reverse", L"bidirectional"});
    const size_t stateCount = step == LstmStep ? 2 : 1;
    std::vector<std::vector<Value>> outputs(1 + stateCount);
    for (Index direction = 0; direction < (way == L"bidirectional" ? 2 : 1); ++direction) {
        const Cell cell(node, direction, gates, activations);
        Steps loop(node.Program(), steps, batch,
                   node.Has(kLengths) ? std::vector{View(node.Wide(kLengths), {batch})} : States(),
                   way == L"reverse" || direction == 1);
        States states;
        for (size_t input = kFirstHidden; states.size() < stateCount; ++input)
            states.push_back(
                loop.Open(node.Has(input)
                              ? View(At(node.Ranked(input, 3, 3), batchLeads ? 1 : 0, direction), {batch, cell.Size()})
                              : Full(node.Program(), {x.GetElement(), {cell.Size(), batch}}, 0)));
        states = step(cell, loop.Packed(x), states);
        for (size_t i = 0; i < stateCount; ++i)
            outputs[1 + i].push_back(View(loop.Close(states[i]), {batch, 1, cell.Size()}));
        outputs[0].push_back(View(loop.Padded(states[0]), {batch, steps, 1, cell.Size()}));
    }
    Tensors results;
    for (const std::vector<Value>& directions : outputs) {
        const size_t axis = directions[0].Rank() - 2;
        results.push_back({batchLeads ? Joined(directions, axis) : Moved(Joined(directions, axis), 0, axis)});
    }
    return results;
}

// ---- Linear attention, whose state is [value size x key size x heads] ----

Results LinearAttention(Node& node) {
    enum : size_t { kQuery, kKey, kValue, kState, kDecay, kRate };
    const Value given = node.Ranked(kQuery, 3, 3);
    const Dim &steps = given[1], &batch = given[2];
    const Index queryHeads = node.Positive(L"q_num_heads"), keyHeads = node.Positive(L"kv_num_heads");
    const Index heads = node.Flag(L"v_num_heads") ? node.Positive(L"v_num_heads") : keyHeads,
                outputHeads = std::max(queryHeads, heads);
    const Dim keySize = FloorDivide(given[0], queryHeads), valueSize = FloorDivide(node.Ranked(kValue, 3, 3)[0], heads);
    Steps loop(node.Program(), steps, batch, {}, false);
    // As [size x heads x rows], where neighbours share each of its own heads.
    const auto rows = [&](size_t input, const Dim& own, const Dim& wanted) {
        const Value x = node.Ranked(input, 3, 3);
        const Dim size = FloorDivide(x[0], own);
        const Value spread =
            Spread(View(x, {batch, steps, own, 1, size}), {batch, steps, own, FloorDivide(wanted, own), size});
        return loop.Packed(View(spread, {batch, steps, wanted, size}));
    };
    const auto perKey = [](const Value& x) { return Reshape(x, {1, x[0], x[1], x[2]}); };
    const auto perValue = [](const Value& x) { return Reshape(x, {x[0], 1, x[1], x[2]}); };

    const std::wstring rule = node.Choice(L"update_rule", {L"gated_delta", L"gated", L"delta", L"linear"});
    const Shape sizes = {batch, heads, keySize, valueSize};
    const Value initial =
        node.Has(kState) ? View(node[kState], sizes) : Full(node.Program(), {given.GetElement(), Reversed(sizes)}, 0);
    const Value key = perKey(rows(kKey, keyHeads, heads));
    Value state = loop.Open(initial), update = perValue(rows(kValue, heads, heads));
    if (rule.starts_with(L"gated")) state = state * Exp(perKey(rows(kDecay, heads, heads)));
    if (rule.ends_with(L"delta"))
        update = (update - Sum(state * key, {1})) * perValue(rows(kRate, node.Ranked(kRate, 3, 3)[0], heads));
    state = state + key * update;
    const Value last = Select(Real(state, steps), loop.Close(state), initial);

    const Value queries = rows(kQuery, queryHeads, outputHeads);
    const Value read = Sum(Reshape(state, {valueSize, keySize, 1, heads, state[3]}) *
                               View(queries, {state[3], heads, outputHeads / heads, keySize, 1}),
                           {1});
    const Value y = View(loop.Padded(read), {batch, steps, valueSize * outputHeads});
    const DataType stateType = node.Type(node.Has(kState) ? kState : kQuery);
    const double scale = node.Float(L"scale", 0);
    return Tensors{
        {scale != 0 ? y * scale : y / Sqrt(Real(y, keySize))}, {last, stateType}, {loop.Padded(state), stateType}};
}

}  // namespace

Rules RecurrenceRules() {
    return {
        {L"RNN", [](Node& n) { return Layer(n, PlainStep, 1, {L"Tanh"}); }},
        {L"GRU", [](Node& n) { return Layer(n, GruStep, 3, {L"Sigmoid", L"Tanh"}); }},
        {L"LSTM", [](Node& n) { return Layer(n, LstmStep, 4, {L"Sigmoid", L"Tanh", L"Tanh"}); }},
        {L"LinearAttention", LinearAttention},
    };
}

}  // namespace CNTK::imported
