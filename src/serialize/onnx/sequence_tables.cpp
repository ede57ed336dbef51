// The host calls that make layouts and tables of rows, as formulas of the lengths.
#include <limits>

#include "serialize/onnx/rules.h"

namespace CNTK::onnx {
namespace {

// ---- Tables with an entry per row of operand 0, from a formula for [steps x sequences] ----

template <Tensor (*Formula)(const Context&, const Sequences&)>
Tensor RowTable(const Context& op) {
    return op.Layout(0).AsRows(Formula(op, op.Layout(0)));
}

Tensor SequenceOfRow(const Context&, const Sequences& own) { return own.Sequence(); }

Tensor CellOfRow(const Context& op, const Sequences& own) {
    return Where(own.IsValid(), own.Sequence() * op.Size(0) + own.Step(), -1);
}

Tensor ShiftedRow(const Context& op, const Sequences& own) { return own.Row(own.Step() - op.Size(0)); }

// A sequence of one step serves for any.
Tensor RowOrOnlyRow(const Sequences& sequences, const Tensor& step) {
    return sequences.Row(Where(Equal(sequences.lengths, 1), 0, step));
}

Tensor MatchingStep(const Context& op, const Sequences& own) { return RowOrOnlyRow(op.Layout(1), own.Step()); }

// The state lies just before the sequence, or just after it.
Tensor StepOfState(const Context& op, const Sequences& own) {
    const Sequences& state = op.Layout(1);
    const Tensor shifted = own.Step() - op.Size(0);
    return RowOrOnlyRow(state, op.Size(0).Constant() > 0 ? shifted + state.lengths : shifted - own.lengths);
}

// ---- Other tables ----

Tensor OnlySteps(const Context& op) { return Reshape(op.Layout(0).Row(op.Graph().Size(0)), op.ResultShape()); }

Tensor PackedIndex(const Context& op) {
    const Sequences& source = op.Layout(0);
    const Tensor sequence = op.Operand(1), step = op.Operand(2);
    const Tensor length = Gather(Reshape(source.lengths, {source.count}), sequence, 0);
    return Where(IsIndex(step, length), sequence * source.steps + step, -1);
}

Tensor ConvolvedLengths(const Context& op) {
    return Max(op.Layout(0).lengths - (op.Size(0) - op.Size(1)), 0) / op.Size(1);
}

// Only the valid rows, so the list is shorter than the program thinks.
Tensor RowsInBatchOrder(const Context& op) {
    const Sequences& own = op.Layout(0);
    const Dim count = op.translation.program.NewSymbol();
    const Tensor cells = NonZero(Transpose(own.IsValid(), {1, 0}), count);
    return Reshape(Slice(cells, 1, 1, 1) * own.steps + Slice(cells, 1, 0, 1), {count});
}

// ---- New layouts ----

const Sequences& DefineLayout(const Context& op, const Tensor& lengths) {
    const Dim& steps = op.ResultType().shape[1];
    op.Graph().Bind(steps, Reduce("ReduceMax", Reshape(lengths, {ir::Product(lengths.shape)}), {0}));
    op.translation.DefineLayout(op.instruction.results[0], lengths, steps);
    return op.translation.Layout(op.instruction.results[0]);
}

Tensor LayOut(const Context& op) {
    if (!op.instruction.operands.empty()) return DefineLayout(op, Cast(op.Operand(0), Type::Int64)).lengths;
    Tensor lengths = Expand(op.Graph().Size(op.Size(0)), {op.Size(1)});
    op.translation.DefineLayout(op.instruction.results[0], lengths, op.Size(0));
    return lengths;
}

// The running sums of Where's condition. The k-th pick, from 0, is the first step at which the sum exceeds k.
Tensor RunningSums(const Context& op) {
    const Sequences& source = op.Layout(0);
    const Tensor condition = Reshape(op.Operand(1), {source.steps, source.count});
    const Tensor valid = Where(source.IsValid(), condition, 0);
    const bool wasConverted = op.translation.program.Producer(op.instruction.operands[1]).Is<ir::ConvertOp>();
    const double epsilon =
        wasConverted ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
    return Apply("CumSum", {valid, op.Graph().Size(valid.Axis(0))}, valid.shape) * (1 - epsilon);
}

Tensor FirstTrue(const Tensor& flags) { return FindExtreme("ArgMax", Cast(flags, Type::Float), 0); }

Tensor PickOneStepEach(const Context& op) { return Reshape(FirstTrue(Less(0, RunningSums(op))), op.ResultShape()); }

Tensor PickSequences(const Context& op) {
    const Tensor sums = RunningSums(op), most = Max(Reduce("ReduceMax", sums, {0}), 0);
    const Sequences& picked = DefineLayout(op, Cast(Elementwise("Ceil", {most}), Type::Int64));
    const Tensor pick = Cast(Positions(op.Graph(), picked.steps, 1), sums.type);
    return Reshape(FirstTrue(Less(pick, Reshape(sums, {sums[0], 1, sums[1]}))), {picked.steps * picked.count});
}

constexpr HostRule kSequenceRules[] = {
    {"sequence-of-row", RowTable<SequenceOfRow>},
    {"sample-of-state", RowTable<SequenceOfRow>},  // A shift reads its boundary only where it needs it.
    {"cell-of-row", RowTable<CellOfRow>},
    {"row-of-cell", nullptr},
    {"shifted-row", RowTable<ShiftedRow>},
    {"matching-step", RowTable<MatchingStep>},
    {"step-of-state", RowTable<StepOfState>},
    {"only-steps", OnlySteps},
    {"packed-index", PackedIndex},
    {"checked-rows", [](const Context& op) { return Max(op.Operand(0), -1); }},
    {"convolved-lengths", ConvolvedLengths},
    {"rows-in-batch-order", RowsInBatchOrder},
    {"lay-out", LayOut},
    {"one-step-each", PickOneStepEach},
    {"where", PickSequences},
};

}  // namespace

std::span<const HostRule> SequenceRules() { return kSequenceRules; }

}  // namespace CNTK::onnx
