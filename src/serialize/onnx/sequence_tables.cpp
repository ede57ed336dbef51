// The tables that read or make layouts, as formulas of the lengths.
#include "serialize/onnx/rules.h"

namespace CNTK::onnx {
namespace {

namespace table = ir::table;

// ---- An index for each row, from a formula for [steps x sequences] ----

void DefineRows(const Context& op, const Tensor& cells) { op.Define(op.Layout(0).AsRows(cells)); }

void Emit(const Context& op, const table::SequenceOfRow&) { DefineRows(op, op.Layout(0).Sequence()); }

void Emit(const Context& op, const table::StepOfRow&) { DefineRows(op, op.Layout(0).Step()); }

// A shift reads its boundary only where it needs it.
void Emit(const Context& op, const table::SampleOfState&) { DefineRows(op, op.Layout(0).Sequence()); }

void Emit(const Context& op, const table::CellOfRow& table) {
    const Sequences& own = op.Layout(0);
    DefineRows(op, Where(own.IsValid(), own.Sequence() * op.Size(table.kPaddedSteps) + own.Step(), -1));
}

void Emit(const Context& op, const table::ShiftedRow& table) {
    const Sequences& own = op.Layout(0);
    DefineRows(op, own.Row(own.Step() - Dim(table.offset)));
}

// A sequence of one step serves for any.
Tensor RowOrOnlyRow(const Sequences& sequences, const Tensor& step) {
    return sequences.Row(Where(Equal(sequences.lengths, 1), 0, step));
}

void Emit(const Context& op, const table::MatchingStep& table) {
    DefineRows(op, RowOrOnlyRow(op.Layout(table.kSource), op.Layout(table.kLayout).Step()));
}

// The state lies just before the sequence, or just after it.
void Emit(const Context& op, const table::StepOfState& table) {
    const Sequences &own = op.Layout(table.kLayout), &state = op.Layout(table.kState);
    const Tensor shifted = own.Step() - Dim(table.offset);
    DefineRows(op, RowOrOnlyRow(state, table.offset > 0 ? shifted + state.lengths : shifted - own.lengths));
}

void Emit(const Context& op, const table::DrawOfRow&) { op.Reject("it is used only in training"); }

// ---- Lists of rows, and of lengths ----

void Emit(const Context& op, const table::RowOfCell&) { op.Define(op.Layout(0).Row(op.Layout(0).Step())); }

void Emit(const Context& op, const table::LastSteps&) { op.Reject("it is used only in generation"); }

void Emit(const Context& op, const table::OnlySteps&) {
    op.Define(Reshape(op.Layout(0).Row(op.Graph().Size(0)), op.ResultShape()));
}

void Emit(const Context& op, const table::PackedIndex& table) {
    const Sequences& source = op.Layout(table.kLayout);
    const Tensor sequence = op.Operand(table.kSequences), step = op.Operand(table.kSteps);
    const Tensor length = Gather(Reshape(source.lengths, {source.count}), sequence, 0);
    op.Define(Where(IsIndex(step, length), sequence * source.steps + step, -1));
}

void Emit(const Context& op, const table::ConvolvedLengths& table) {
    const Dim stride = table.stride;
    op.Define(Max(op.Layout(0).lengths - (op.Size(table.kShortest) - stride), 0) / stride);
}

// Only the valid rows, so the list is shorter than the program thinks.
void Emit(const Context& op, const table::RowsInBatchOrder&) {
    const Sequences& own = op.Layout(0);
    const Dim count = op.translation.program.NewSymbol();
    const Tensor cells = NonZero(Transpose(own.IsValid(), {1, 0}), count);
    op.Define(Reshape(Slice(cells, 1, 1, 1) * own.steps + Slice(cells, 1, 0, 1), {count}));
}

// ---- New layouts ----

const Sequences& DefineLayout(const Context& op, const Tensor& lengths) {
    const Dim& steps = op.ResultType().shape[1];
    op.Graph().Bind(steps, Reduce("ReduceMax", Reshape(lengths, {ir::Product(lengths.shape)}), {0}));
    op.translation.DefineLayout(op.instruction.results[0], lengths, steps);
    return op.translation.Layout(op.instruction.results[0]);
}

void Emit(const Context& op, const table::LayOut& table) {
    if (op.Operands().empty()) {
        const Dim steps = op.Size(table.kPaddedSteps);
        const Tensor lengths = Expand(op.Graph().Size(steps), {op.Size(table.kSequences)});
        return op.translation.DefineLayout(op.instruction.results[0], lengths, steps);
    }
    DefineLayout(op, Cast(op.Operand(table.kLengths), Type::Int64));
}

// The running sums of Where's condition. The k-th pick, from 0, is the first step at which the sum exceeds k.
template <typename Table>
Tensor RunningSums(const Context& op, const Table& table) {
    const Sequences& source = op.Layout(table.kLayout);
    const Tensor condition = Reshape(op.Operand(table.kCondition), {source.steps, source.count});
    const Tensor valid = Where(source.IsValid(), condition, 0);
    return Apply("CumSum", {valid, op.Graph().Size(valid.Axis(0))}, valid.shape) * (1 - table.epsilon);
}

Tensor FirstTrue(const Tensor& flags) { return FindExtreme("ArgMax", Cast(flags, Type::Float), 0); }

void Emit(const Context& op, const table::OneStepEach& table) {
    op.Define(Reshape(FirstTrue(Less(0, RunningSums(op, table))), op.ResultShape()));
}

void Emit(const Context& op, const table::Where& table) {
    const Tensor sums = RunningSums(op, table), most = Max(Reduce("ReduceMax", sums, {0}), 0);
    const Sequences& picked = DefineLayout(op, Cast(Elementwise("Ceil", {most}), Type::Int64));
    const Tensor pick = Cast(Positions(op.Graph(), picked.steps, 1), sums.type);
    const Tensor steps = FirstTrue(Less(pick, Reshape(sums, {sums[0], 1, sums[1]})));
    op.Define(Reshape(steps, {picked.steps * picked.count}), table.kPickedSteps);
}

// ---- Checks, which are left out ----

void Emit(const Context&, const table::SameLayout&) {}
void Emit(const Context&, const table::WholeSequences&) {}

}  // namespace

void TranslateTable(const Context& op, const ir::table::SequenceTable& table) {
    std::visit([&](const auto& typed) { Emit(op, typed); }, table);
}

}  // namespace CNTK::onnx
