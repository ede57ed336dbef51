#include "ops/family.h"

#include <algorithm>
#include <array>

#include "cntk/ops/sequence.h"

namespace CNTK::ops {

Shapes BroadcastShape(const InferContext& op) {
    const NDShape shape = op.BroadcastShape();
    for (size_t i = 0; i < op.Operands().size() && !shape.IsUnknown(); ++i) {
        NDShape own = op.Shape(i).IsUnknown() ? shape : op.Shape(i);
        for (size_t axis = 0; axis < own.Rank(); ++axis)
            if (own[axis] == NDShape::InferredDimension) own[axis] = shape[axis];
        op.InferShapeOf(i, own);
    }
    return shape;
}

std::vector<Axis> NewSequenceAxes(const InferContext& op, const std::wstring& prefix) {
    if (op.Has(L"newDynamicAxes")) {
        std::vector<Axis> stored = op.List<Axis>(L"newDynamicAxes");
        if (stored.size() != 2 && stored != Axis::UnknownDynamicAxes())
            op.Reject("its newDynamicAxes {} must be a sequence axis and the batch axis.", stored);
        return stored;
    }
    if (!detail::HasKnownAxes(op.Operand(0))) return Axis::UnknownDynamicAxes();
    return {Axis(prefix + detail::OuterUid(op.Operand(0))), Axis::DefaultBatchAxis()};
}

void RequireDynamicAxes(const detail::OpContext& op, size_t operand, size_t count) {
    static constexpr std::array kNeeds = {"no dynamic axes", "the batch axis alone",
                                          "a sequence axis and the batch axis"};
    const Variable& variable = op.Operand(operand);
    if (detail::HasKnownAxes(variable) && variable.DynamicAxes().size() != count)
        op.Reject("{} must have {}, but has {}.", Describe(variable), kNeeds[count], variable.DynamicAxes());
}

std::vector<Variable> OnCommonAxes(std::vector<Variable> operands) {
    const auto found = std::ranges::find_if(operands, [](const Variable& x) { return x.DynamicAxes().size() == 2; });
    if (found == operands.end()) return operands;
    for (Variable& x : operands)
        if (x.DynamicAxes().size() == 1 && x.HasBatchAxis()) x = ReconcileDynamicAxes(x, *found);
    return operands;
}

FunctionPtr BinaryPrimitive(const OpDef& def, const Variable& a, const Variable& b, const Dictionary& attributes,
                            const std::wstring& name) {
    return Primitive(def, OnCommonAxes({a, b}), attributes, name);
}

FunctionPtr MakeBlock(BlockTitle title, const std::vector<Variable>& operands,
                      const std::function<FunctionPtr(const std::vector<Variable>&)>& body) {
    std::vector<Variable> standIns;
    std::vector<std::pair<Variable, Variable>> arguments;
    for (const Variable& operand : operands) {
        standIns.push_back(detail::StandInFor(operand));
        arguments.emplace_back(standIns.back(), operand);
    }
    const auto context = [&] {
        return detail::Utf8(title.name.empty() ? title.opName : title.opName + L" '" + title.name + L"'");
    };
    return AsBlock(detail::WithContext([&] { return body(standIns); }, context), arguments, std::move(title.attributes),
                   title.opName, title.name);
}

}  // namespace CNTK::ops
