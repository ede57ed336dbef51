// The gradients here start again from x, so that training keeps nothing in between.
#include "cntk/ops/activations.h"

#include <numbers>

#include "ops/family.h"
#include "ops/math/formulas.h"

namespace CNTK {

using namespace ops;

namespace {

// Each activation is x times a gate.
struct Gate {
    ir::Value value, slope;
};

Gate NormalGate(const ir::Value& x) {
    constexpr double kHalfRootTwo = std::numbers::sqrt2 / 2;
    return {0.5 * Apply(ir::Scalar::Erf, kHalfRootTwo * x) + 0.5,
            kHalfRootTwo * std::numbers::inv_sqrtpi * Exp(-0.5 * x * x)};
}

Gate SigmoidGate(const ir::Value& x) {
    const ir::Value gate = Sigmoid(x);
    return {gate, gate * (1 - gate)};
}

// (1 + tanh(u)) / 2 is the sigmoid of 2u.
Gate CubicGate(const ir::Value& x) {
    constexpr double kLinear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi, kCubic = 0.044715 * kLinear;
    const ir::Value square = x * x;
    const Gate outer = SigmoidGate(x * (kCubic * square + kLinear));
    return {outer.value, outer.slope * (3 * kCubic * square + kLinear)};
}

template <Gating Kind>
Lowered LowerGated(LowerContext& op) {
    return Gated(op.Input(0), Kind);
}

constexpr OpDef kErf{
    L"Erf", 200, {1}, SameShape, [](LowerContext& op) -> Lowered { return Apply(ir::Scalar::Erf, op.Input(0)); }};
constexpr OpDef kGELU{L"GELU", 201, {1}, SameShape, LowerGated<Gating::Normal>};
constexpr OpDef kTanhGELU{L"TanhGELU", 202, {1}, SameShape, LowerGated<Gating::Tanh>};
constexpr OpDef kSiLU{L"SiLU", 203, {1}, SameShape, LowerGated<Gating::Sigmoid>};

}  // namespace

ir::Value ops::Gated(const ir::Value& x, Gating gating) {
    const auto gateOf = gating == Gating::Normal ? NormalGate : gating == Gating::Tanh ? CubicGate : SigmoidGate;
    return WithGradient(x * gateOf(x).value, {x}, [=](const ir::Value& dy) {
        const Gate gate = gateOf(x);
        return std::vector{dy * (gate.value + x * gate.slope)};
    });
}

Family ops::ActivationOps() { return {&kErf, &kGELU, &kTanhGELU, &kSiLU}; }

FunctionPtr Erf(const Variable& operand, const std::wstring& name) { return Primitive(kErf, {operand}, {}, name); }
FunctionPtr GELU(const Variable& operand, const std::wstring& name) { return Primitive(kGELU, {operand}, {}, name); }
FunctionPtr TanhGELU(const Variable& operand, const std::wstring& name) {
    return Primitive(kTanhGELU, {operand}, {}, name);
}
FunctionPtr SiLU(const Variable& operand, const std::wstring& name) { return Primitive(kSiLU, {operand}, {}, name); }

}  // namespace CNTK
