// The rules for views, products and the instructions that move columns, and the choice of a rule.
#include <algorithm>

#include "serialize/onnx/rules.h"

namespace CNTK::onnx {
namespace {

// ---- Sources and views ----

Tensor Rule(const Context& op, const ir::LiteralOp& literal) {
    return op.Graph().Number(TypeOf(op.ResultType().element), literal.value);
}

Tensor Rule(const Context& op, const ir::RandomOp&) {
    const Tensor like = Expand(op.Graph().Number(TypeOf(op.ResultType().element), 0), op.ResultShape());
    // Zero is left out, since its logarithm may be taken.
    return Apply("RandomUniformLike", {like}, like.shape, {{"low", 0x1p-24f}});
}

// Define converts, and every reader broadcasts.
Tensor Rule(const Context& op, const ir::ConvertOp&) { return op.Compact(0); }
Tensor Rule(const Context& op, const ir::BroadcastOp&) { return op.Compact(0); }

Tensor Rule(const Context& op, const ir::ReshapeOp&) {
    const Tensor x = op.Compact(0);
    const Shape from = op.translation.ShapeOf(op.instruction.operands[0]), to = op.ResultShape();
    if (ir::Product(x.shape) == 1) return Reshape(x, {});
    // What is the same in every row stays so.
    if (!to.empty() && to.back() == from.back() && x.shape.back() == 1)
        return Reshape(Expand(x, ir::Leading(from)), ir::Leading(to));
    return Reshape(op.Operand(0), to);
}

Tensor Rule(const Context& op, const ir::PermuteOp& permute) { return Transpose(op.Compact(0), permute.order); }

Tensor Rule(const Context& op, const ir::SliceOp& slice) {
    return Slice(op.Operand(0), slice.axis, op.Size(0), op.ResultShape()[slice.axis], slice.step);
}

Tensor Rule(const Context& op, const ir::ConcatOp& concat) {
    std::vector<Tensor> pieces;
    pieces.reserve(op.instruction.operands.size());
    for (const ir::ValueId piece : op.instruction.operands) pieces.push_back(op.translation.Whole(piece));
    return Reshape(Concat(pieces, concat.axis), op.ResultShape());
}

// ---- Products. With the axes reversed, the operands change places. ----

Tensor Rule(const Context& op, const ir::MatMulOp&) {
    const Tensor a = op.Operand(0), b = op.Operand(1);
    const Shape shape = op.ResultShape();
    if (a[2] != 1) return Apply("MatMul", {b, a}, shape);
    const Dim columns = b[1] * b[2];
    return Reshape(Apply("MatMul", {Reshape(b, {b[0], columns}), Reshape(a, {a[0], a[1]})}, {a[0], columns}), shape);
}

// ---- Moving columns ----

Tensor GatherColumns(const Context& op) {
    const Tensor source = op.translation.AllRows(op.instruction.operands[0]);
    const Context table = op.Source(1);
    if (table.Calls("cell-of-row") && table.Size(0) == table.Layout(0).steps) return Reshape(source, op.ResultShape());
    if (table.Calls("row-of-cell")) {
        const Sequences& sequences = table.Layout(0);
        return Where(Reshape(sequences.IsValid(), {1, sequences.steps, sequences.count}), sequences.AsCells(source),
                     op.Compact(2));
    }
    const Tensor indices = op.Operand(1), columns = Gather(source, indices, 1);
    if (table.Calls("checked-indices") || table.Calls("sequence-of-row")) return columns;
    return Where(Reshape(Less(indices, 0), ir::Join(Shape{1}, indices.shape)), op.Compact(2), columns);
}

Tensor Rule(const Context& op, const ir::GatherOp&) { return GatherColumns(op); }
Tensor Rule(const Context& op, const ir::ShiftOp&) { return GatherColumns(op); }

Tensor Rule(const Context& op, const ir::ScatterOp& scatter) {
    const Tensor base = op.Operand(0), to = op.translation.Masked(op.Operand(2), 0, op.OperandType(2).shape[0], -1);
    const Dim count = op.translation.program.NewSymbol();
    const Tensor live = Reshape(NonZero(LessEqual(0, Min(to, op.Operand(3))), count), {count});
    const auto entries = [&](const Tensor& list) { return Reshape(Gather(list, live, 0), {1, count}); };
    const Tensor columns = Gather(op.Operand(1), Reshape(entries(op.Operand(3)), {count}), 1) * entries(op.Operand(4));
    return Apply(
        "ScatterElements", {base, Expand(entries(to), columns.shape), columns}, base.shape,
        {{"axis", base.Axis(1)}, {"reduction", scatter.kind == ir::ScatterOp::Kind::Overwrite ? "none" : "add"}});
}

// ---- Choosing ----

const HostRule& HostRuleFor(const Context& op, const std::string& name) {
    for (const std::span<const HostRule> rules : {SequenceRules(), IndexRules(), RnnRules()})
        if (const auto found = std::ranges::find(rules, name, &HostRule::name); found != rules.end()) return *found;
    op.Reject("it is an algorithm that ONNX's operators cannot express");
}

}  // namespace

void Translate(const Context& op) {
    std::visit(
        [&]<typename Operation>(const Operation& operation) {
            if constexpr (std::is_same_v<Operation, ir::HostOp>) {
                if (const auto translate = HostRuleFor(op, operation.name).translate) {
                    const Tensor last = translate(op);
                    const size_t result = op.instruction.results.size() - 1;
                    if (op.ResultType(result).element != ir::Element::Layout) op.Define(last, result);
                }
            } else if constexpr (requires { Rule(op, operation); }) {
                op.Define(Rule(op, operation));
            } else {
                detail::Assert(op.instruction.Is<ir::InputOp, ir::OutputOp>());
            }
        },
        op.instruction.op);
}

}  // namespace CNTK::onnx
