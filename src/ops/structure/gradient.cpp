#include "cntk/ops/gradient.h"

#include <algorithm>

#include "ir/differentiate.h"
#include "ops/family.h"

namespace CNTK {

using namespace ops;

namespace {

bool DependsOn(const detail::FlatGraph& graph, const Variable& y, const Variable& x) {
    const detail::FlatGraph::Part part = graph.Beneath({y});
    const Function* producer = detail::ProducerOf(x);
    if (producer == nullptr) return std::ranges::count(part.leaves, x) > 0;
    return std::ranges::any_of(part.groups,
                               [&](const auto& group) { return std::ranges::count(group.nodes, producer) > 0; });
}

Lowered LowerGradient(LowerContext& op) {
    const detail::FlatGraph& graph = op.Whole().graph;
    if (op.InLoop()) op.Reject("it cannot be part of a recurrence.");
    if (!DependsOn(graph, op.Operand(0), graph.Resolve(op.Operand(1))))
        op.Reject("{} does not depend on {}.{}", Describe(op.Operand(0)), Describe(op.Operand(1)),
                  detail::kStaleVariableHint);
    const ir::Value y = op.Raw(0).Dense();
    const Operand& x = op.Raw(1);
    return Operand{Differentiate(op.Program(), {{y, FullLike(y, 1)}}, {x.dense})[0], x.layout};
}

constexpr OpDef kGradient{
    .name = L"Gradient",
    .fileCode = 208,
    .arity = {2},
    .infer = [](const InferContext& op) -> Shapes { return op.Shape(1); },
    .lower = LowerGradient,
    .dynamicAxes = AxesOf<1>,
    .dataType =
        [](const InferContext& op) {
            for (const Variable& operand : op.Operands())
                if (operand.GetDataType() != DataType::Unknown && !detail::IsReal(operand.GetDataType()))
                    op.Reject("{} holds {}, which has no gradient.", Describe(operand), operand.GetDataType());
            return op.Operand(1).GetDataType();
        },
    .differentiates = true,
};

}  // namespace

Family ops::GradientOps() { return {&kGradient}; }

FunctionPtr Gradient(const Variable& y, const Variable& x, const std::wstring& name) {
    return Primitive(kGradient, {y, x}, {}, name);
}

}  // namespace CNTK
