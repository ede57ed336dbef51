#include "ir/sequences.h"

#include "core/error.h"

namespace CNTK::ir {

Type NewLayoutType(Program& program, const Dim& sequences) {
    return {Element::Layout, {program.NewSymbol(), program.NewSymbol(), sequences}};
}

Value RowTable(std::string name, const std::vector<Value>& layouts, std::vector<Dim> sizes, RowRule rule) {
    const auto fill = [rule = std::move(rule)](HostCall& call) {
        const std::span<Index> table = call.Out<Index>();
        call.Layout(0).ForEachRow(
            [&](Index sequence, Index step, Index row) { table[row] = rule(call, sequence, step); });
    };
    return Table(layouts[0].Owner(), std::move(name), {RowsOf(layouts[0])}, layouts, std::move(sizes), fill);
}

Value SequenceOfRow(const Value& layout) {
    return RowTable("sequence-of-row", {layout}, {}, [](const HostCall&, Index sequence, Index) { return sequence; });
}

Value Pack(const Value& padded, const Value& layout) {
    const size_t rank = padded.Rank() - 2;
    const Dim &steps = padded[rank], &sequences = padded[rank + 1];
    padded.Owner().Require(Requirement::Kind::AtLeast, steps, StepsOf(layout), "the number of padded steps");
    padded.Owner().Require(Requirement::Kind::Equal, sequences, SequencesOf(layout), "the number of sequences");
    const Value cells =
        RowTable("cell-of-row", {layout}, {steps},
                 [](const HostCall& call, Index sequence, Index step) { return sequence * call.Size(0) + step; });
    return Gather(Reshape(padded, Append(std::span(padded.Dims()).first(rank), steps * sequences)), cells);
}

Value Unpack(const Value& packed, const Value& layout, double padding) {
    const auto fill = [](HostCall& call) {
        const SequenceLayout& sequences = call.Layout(0);
        auto cell = call.Out<Index>().begin();
        for (Index sequence = 0; sequence < sequences.Sequences(); ++sequence)
            for (Index step = 0; step < sequences.Steps(); ++step) *cell++ = sequences.Row(sequence, step);
    };
    return Gather(packed,
                  Table(packed.Owner(), "row-of-cell", {StepsOf(layout), SequencesOf(layout)}, {layout}, {}, fill),
                  padding);
}

Value OpenShift(const Value& boundary, const Value& layout, Index offset) {
    const Value rows =
        RowTable("shifted-row", {layout}, {offset}, [](const HostCall& call, Index sequence, Index step) {
            return call.Layout(0).Row(sequence, step - call.Size(0));
        });
    const Value zeros = FullLike(boundary, 0);
    return layout.Owner().Emit(ShiftOp{offset}, {zeros, rows, boundary, layout}, {boundary.GetType()})[0];
}

void CloseShift(const Value& shift, const Value& source) {
    detail::Assert(source.GetType() == shift.GetType());
    shift.Owner().Producer(shift.Id()).operands[0] = source.Id();
}

void RequireSameLayout(const Value& actual, const Value& wanted) {
    if (actual.Id() == wanted.Id()) return;
    Program& program = actual.Owner();
    const auto compare = [](HostCall& call) {
        if (call.Layout(0).Lengths() != call.Layout(1).Lengths())
            call.Reject("its operands share a sequence axis, but their sequences differ in length.");
    };
    program.Emit(HostOp{.name = "same-layout", .call = compare, .pure = true}, {actual, wanted}, {});
    // The comparison explains more, but only these are certain to be checked before a kernel relies on them.
    program.Require(Requirement::Kind::Equal, SequencesOf(actual), SequencesOf(wanted),
                    "the number of an operand's sequences");
    program.Require(Requirement::Kind::Equal, RowsOf(actual), RowsOf(wanted),
                    "the total length of an operand's sequences");
}

}  // namespace CNTK::ir
