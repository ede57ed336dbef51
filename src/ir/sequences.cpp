#include "ir/sequences.h"

#include "core/error.h"
#include "ir/operands.h"

namespace CNTK::ir {

Type NewLayoutType(Program& program, const Dim& sequences) {
    return {Element::Layout, {program.NewSymbol(), program.NewSymbol(), sequences}};
}

Value RowTable(const TableOp& table, const std::vector<Value>& layouts, std::vector<Dim> sizes) {
    return Table(layouts[0].Owner(), table, {RowsOf(layouts[0])}, layouts, std::move(sizes));
}

Value SequenceOfRow(const Value& layout) { return RowTable(table::SequenceOfRow{}, {layout}); }

Value DrawOfRow(const Value& layout) { return RowTable(table::DrawOfRow{}, {layout}); }

Value Pack(const Value& padded, const Value& layout) {
    const size_t rank = padded.Rank() - 2;
    const Dim &steps = padded[rank], &sequences = padded[rank + 1];
    padded.Owner().Require(Requirement::Kind::AtLeast, steps, StepsOf(layout), "the number of padded steps");
    padded.Owner().Require(Requirement::Kind::Equal, sequences, SequencesOf(layout), "the number of sequences");
    const Value cells = RowTable(table::CellOfRow{}, {layout}, {steps});
    return Gather(Reshape(padded, Append(std::span(padded.Dims()).first(rank), steps * sequences)), cells);
}

Value Unpack(const Value& packed, const Value& layout, double padding) {
    const Value rows = Table(packed.Owner(), table::RowOfCell{}, {StepsOf(layout), SequencesOf(layout)}, {layout});
    return Gather(packed, rows, padding);
}

Value OpenShift(const Value& boundary, const Value& layout, Index offset) {
    const Value rows = RowTable(table::ShiftedRow{offset}, {layout});
    const Value zeros = FullLike(boundary, 0);
    return layout.Owner().Emit(ShiftOp{offset}, {zeros, rows, boundary, layout}, {boundary.GetType()})[0];
}

void CloseShift(const Value& shift, const Value& source) {
    detail::Assert(source.GetType() == shift.GetType());
    ShiftOperands{shift.Owner().Producer(shift.Id()).operands}.source = source.Id();
}

void RequireSameLayout(const Value& actual, const Value& wanted) {
    if (actual.Id() == wanted.Id()) return;
    Program& program = actual.Owner();
    program.Emit(table::SameLayout{}, {actual, wanted}, {});
    // The comparison explains more, but only these are certain to be checked before a kernel relies on them.
    program.Require(Requirement::Kind::Equal, SequencesOf(actual), SequencesOf(wanted),
                    "the number of an operand's sequences");
    program.Require(Requirement::Kind::Equal, RowsOf(actual), RowsOf(wanted),
                    "the total length of an operand's sequences");
}

void RequireWholeSequences(const Value& layout) { layout.Owner().Emit(table::WholeSequences{}, {layout}, {}); }

}  // namespace CNTK::ir
