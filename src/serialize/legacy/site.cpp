#include "cntk/ops/shape.h"
#include "ops/registry.h"
#include "serialize/legacy/nodes.h"

namespace CNTK::legacy {

const Variable& Site::Operand(size_t index) const {
    if (index >= operands.size()) Fail("it cannot take {} inputs.", operands.size());
    return operands[index];
}

Variable Site::Make(Op op, const Dictionary& attributes) const {
    const FunctionPtr node = Primitive(*ops::FindOp(static_cast<size_t>(op)), operands, attributes, name);
    if (!uid.empty()) detail::SetUid(*node->RootFunction(), uid);
    return node;
}

Variable Site::Input(const NDShape& shape, bool isSparse, bool needsGradient, const std::vector<Axis>& axes) const {
    if (shape.HasUnboundDimension()) Fail("an input cannot have the shape {}.", shape);
    return {shape, VariableKind::Input, type, nullptr, needsGradient, axes, isSparse, name, uid};
}

Variable Site::Stored(VariableKind kind, const NDArrayViewPtr& value, const NDShape& shape) const {
    detail::RequireUsableShape(shape);
    if (detail::SizeOrUnbound(shape) != value->Shape().TotalSize())
        Fail("its matrix {} does not fill the shape {}.", value->Shape(), shape);
    const NDArrayViewPtr shaped = value->AsShape(shape);
    return {shape,
            kind,
            value->GetDataType(),
            shaped->Device() == device ? shaped : shaped->DeepClone(device),
            kind == VariableKind::Parameter,
            {},
            false,
            name,
            uid};
}

NDArrayViewPtr Site::CopyOfValue(size_t operand, const DeviceDescriptor& where) const {
    // A node takes only a few bytes of the file, however large a matrix it copies.
    constexpr size_t kMaxCopies = 64;
    const Variable& stored = Operand(operand);
    if (++inputs[operand]->copies > kMaxCopies)
        Fail("more than {} nodes take their statistics from {}.", kMaxCopies, detail::Describe(stored));
    return stored.GetValue()->DeepClone(where);
}

void Site::ReplaceValue(size_t operand, const NDArrayViewPtr& value, const NDShape& shape) {
    const Site leaf{operands[operand].Name(), operands[operand].Uid(), type, device};
    operands[operand] = leaf.Stored(operands[operand].Kind(), value, shape);
}

void Site::ReshapeWeights(const NDShape& shape) {
    Variable& weights = operands[0];
    if (weights.Shape() == shape) return;
    if (inputs[0]->isUsed || !detail::IsStored(weights)) {
        weights = Reshape(weights, shape);
        return;
    }
    ReplaceValue(0, weights.GetValue(), shape);
    inputs[0]->variable = weights;
}

}  // namespace CNTK::legacy
