// Primitives that put a variable on other dynamic axes, or trade a dynamic axis for a static one.
#include "cntk/ops/sequence.h"
#include "ops/family.h"

namespace CNTK {

using namespace ops;

namespace {

Shapes WithoutLastAxis(const InferContext& op) {
    if (op.Shape(0).IsUnknown()) return op.Shape(0);
    if (op.Rank(0) == 0) op.Reject("{} has no static axis that could become a dynamic one.", Describe(op.Operand(0)));
    return op.Shape(0).SubShape(0, op.Rank(0) - 1);
}

// ---- ReconcileDynamicAxis ----

Lowered LowerReconcile(LowerContext& op) {
    const Operand x = op.Matched(0), like = op.Matched(1);
    const ir::Shape shape = ir::Append(ir::Leading(x.Dims()), like.Rows());
    if (op.Operand(0).DynamicAxes() == op.Operand(1).DynamicAxes()) return x;
    if (op.Operand(0).DynamicAxes().empty()) return Operand{Broadcast(op.Input(0), shape), like.layout};

    const auto batchOf = [](const Operand& operand) {
        return operand.layout ? SequencesOf(operand.layout) : operand.Rows();
    };
    op.RequireEqual(batchOf(x), batchOf(like), "the batch size of " + Describe(op.Operand(0)));
    if (!x.layout)
        return x.Gathered(like.layout ? SequenceOfRow(like.layout) : Iota(op.Program(), like.Rows()), like.layout);
    if (!like.layout) return x.Gathered(Table(op.Program(), ir::table::OnlySteps{}, {batchOf(x)}, {x.layout}), {});
    if (!op.InLoop()) return x.Gathered(ir::RowTable(ir::table::MatchingStep{}, {like.layout, x.layout}), like.layout);
    RequireSameLayout(x.layout, like.layout);
    return Operand{ir::Reshape(op.Input(0), shape), like.layout};
}

constexpr OpDef kReconcile{
    .name = L"ReconcileDynamicAxis",
    .fileCode = 50,
    .arity = {2},
    .infer = SameShape,
    .lower = LowerReconcile,
    .dynamicAxes =
        [](const InferContext& op) {
            if (op.Operand(1).DynamicAxes().empty()) RequireDynamicAxes(op, 0, 0);
            return AxesOf<1>(op);
        },
    .dataType =
        [](const InferContext& op) {
            return detail::ActsAsConstant(op.Operand(0)) ? op.CommonDataType() : FirstOperandType(op);
        },
    .assumesShapes = true,
};

// ---- To sequences and back ----

Lowered LowerToSequence(LowerContext& op) {
    const ir::Value padded = op.Input(0);
    const ir::Dim &steps = padded[padded.Rank() - 2], &sequences = padded.Dims().back();
    std::vector<ir::Value> lengths;
    if (op.Operands().size() == 2) {
        const ir::Value given = op.Matched(1).Dense();
        const bool isExact = given.GetElement() == ir::Element::Index;
        lengths.push_back(
            Convert(isExact ? given : ExactIn(op.Operand(1).GetDataType(), given, steps + 1), ir::Element::Double));
        op.RequireEqual(Product(lengths[0].Dims()), sequences, "the number of lengths");
    }
    const ir::Value layout = op.Program().Emit(ir::table::LayOut{}, lengths, {NewLayoutType(op.Program(), sequences)},
                                               {steps, sequences})[0];
    return Operand{Pack(padded, layout), layout};
}

constexpr OpDef kToSequence{
    .name = L"ToSequenceOp",
    .fileCode = 70,
    .arity = {1, 2},
    .infer = WithoutLastAxis,
    .lower = LowerToSequence,
    .dynamicAxes =
        [](const InferContext& op) {
            for (size_t operand = 0; operand < op.Operands().size(); ++operand) RequireDynamicAxes(op, operand, 1);
            return NewSequenceAxes(op, op.Get<std::wstring>(L"sequenceAxis"));
        },
    .dataType = FirstOperandType,
    .namesAxis = true,
};

constexpr OpDef kToSequenceLike{
    .name = L"ToSequenceLikeOp",
    .fileCode = 71,
    .arity = {2},
    .infer = WithoutLastAxis,
    .lower = [](LowerContext& op) -> Lowered { return Pack(op.Input(0), op.Layout()); },
    .dynamicAxes =
        [](const InferContext& op) {
            RequireDynamicAxes(op, 0, 1);
            RequireDynamicAxes(op, 1, 2);
            return AxesOf<1>(op);
        },
    .dataType = FirstOperandType,
    .assumesShapes = true,
};

size_t UnpackedOutputs(const InferContext& op) { return op.Get<bool>(L"sequenceUnpackSuppressMaskOutput") ? 1 : 2; }

constexpr OpDef kUnpackSequence{
    .name = L"UnpackSequenceOp",
    .fileCode = 72,
    .arity = {1},
    .infer = [](const InferContext& op) -> Shapes {
        std::vector<NDShape> shapes = {op.Shape(0).AppendShape({NDShape::FreeDimension}), {NDShape::FreeDimension}};
        shapes.resize(UnpackedOutputs(op));
        return shapes;
    },
    .lower = [](LowerContext& op) -> Lowered {
        const ir::Value layout = op.Matched(0).layout;
        op.RequireNotGenerated(op.Operand(0));
        op.RequireWholeSequences(layout);
        std::vector<Operand> outputs = {{Unpack(op.Input(0), layout, op.Get<double>(L"sequenceUnpackPaddingValue"))},
                                        {Unpack(Full(op.Program(), {op.Element(), {RowsOf(layout)}}, 1), layout)}};
        outputs.resize(detail::OutputsOf(op.Node()).size());
        return outputs;
    },
    .dynamicAxes =
        [](const InferContext& op) {
            RequireDynamicAxes(op, 0, 2);
            return BatchAxisOnly(op);
        },
    .outputCount = UnpackedOutputs,
};

// ---- To the batch and back ----

constexpr OpDef kToBatch{
    .name = L"ToBatchAxis",
    .fileCode = 80,
    .arity = {1},
    .infer = WithoutLastAxis,
    .lower = [](LowerContext& op) -> Lowered { return ir::Reshape(op.Input(0), ir::Leading(op.Raw(0).Dims())); },
    .dynamicAxes =
        [](const InferContext& op) {
            RequireDynamicAxes(op, 0, 0);
            return BatchAxisOnly(op);
        },
};

constexpr OpDef kUnpackBatch{
    .name = L"UnpackBatchAxis",
    .fileCode = 79,
    .arity = {1},
    .infer = [](const InferContext& op) -> Shapes { return op.Shape(0).AppendShape({NDShape::FreeDimension}); },
    .lower = [](LowerContext& op) -> Lowered { return ir::Reshape(op.Input(0), ir::Append(op.Raw(0).Dims(), 1)); },
    .dynamicAxes =
        [](const InferContext& op) {
            RequireDynamicAxes(op, 0, 1);
            return NoDynamicAxes(op);
        },
};

}  // namespace

Family ops::DynamicAxisOps() {
    return {&kReconcile, &kToSequence, &kToSequenceLike, &kUnpackSequence, &kToBatch, &kUnpackBatch};
}

FunctionPtr ReconcileDynamicAxes(const Variable& operand, const Variable& axesFrom, const std::wstring& name) {
    return Primitive(kReconcile, {operand, axesFrom}, {}, name);
}

FunctionPtr ToSequence(const Variable& operand, const Variable& lengths, const std::wstring& axisNamePrefix,
                       const std::wstring& name) {
    return Primitive(kToSequence, {operand, lengths}, Attributes(L"sequenceAxis", axisNamePrefix), name);
}

FunctionPtr ToSequence(const Variable& operand, const std::wstring& axisNamePrefix, const std::wstring& name) {
    return Primitive(kToSequence, {operand}, Attributes(L"sequenceAxis", axisNamePrefix), name);
}

FunctionPtr ToSequenceLike(const Variable& operand, const Variable& like, const std::wstring& name) {
    return Primitive(kToSequenceLike, {operand, like}, {}, name);
}
FunctionPtr ToBatch(const Variable& operand, const std::wstring& name) {
    return Primitive(kToBatch, {operand}, {}, name);
}
FunctionPtr UnpackBatch(const Variable& operand, const std::wstring& name) {
    return Primitive(kUnpackBatch, {operand}, {}, name);
}

FunctionPtr Sequence::Unpack(const Variable& operand, double padding, bool suppressMask, const std::wstring& name) {
    return Primitive(
        kUnpackSequence, {operand},
        Attributes(L"sequenceUnpackPaddingValue", padding, L"sequenceUnpackSuppressMaskOutput", suppressMask), name);
}

}  // namespace CNTK
