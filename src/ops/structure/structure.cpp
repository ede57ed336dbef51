// Primitives that pass their operand on.
#include "cntk/ops/structure.h"

#include "graph/combine.h"
#include "ops/family.h"

namespace CNTK {

using namespace ops;

namespace {

Lowered PassOn(LowerContext& op) { return op.Raw(0); }

constexpr OpDef kNoOp{.name = L"NoOp", .fileCode = 62, .arity = {1}, .infer = SameShape, .lower = PassOn};
constexpr OpDef kPass{.name = L"Pass", .fileCode = 56, .arity = {1}, .infer = SameShape, .lower = PassOn};

constexpr OpDef kStopGradient{
    .name = L"StopGradient",
    .fileCode = 64,
    .arity = {1},
    .infer = SameShape,
    .lower =
        [](LowerContext& op) {
            const bool hasNoGradient = op.Raw(0).sparse || op.Raw(0).dense.GetElement() == ir::Element::Index;
            return hasNoGradient ? PassOn(op) : ir::StopGradient(op.Input(0));
        },
};

}  // namespace

Family ops::StructureOps() { return {&detail::kCombine, &kNoOp, &kPass, &kStopGradient}; }

FunctionPtr Alias(const Variable& operand, const std::wstring& name) { return Primitive(kNoOp, {operand}, {}, name); }
FunctionPtr StopGradient(const Variable& operand, const std::wstring& name) {
    return Primitive(kStopGradient, {operand}, {}, name);
}

}  // namespace CNTK
