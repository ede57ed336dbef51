// Elementwise operators that CNTK spells with several primitives. Checkpoints match constants by position, so each is
// built from the same ones, in the same order.
#include "cntk/ops/elementwise.h"
#include "ops/family.h"

namespace CNTK {

using namespace ops;

namespace {

FunctionPtr IsTrue(const Variable& x) { return Greater(x, ScalarLike(x, 0)); }

FunctionPtr WhereNegative(const Variable& x, const Variable& slope, const Variable& scaled) {
    return ElementSelect(Less(x, ScalarLike(x, 0)), ElementTimes(slope, scaled), x);
}

FunctionPtr AddedUp(const std::vector<Variable>& operands) {
    if (operands.empty()) detail::Reject("it needs at least one operand.");
    FunctionPtr sum = operands.size() == 1 ? Combine(operands) : Plus(operands[0], operands[1]);
    for (size_t i = 2; i < operands.size(); ++i) sum = Plus(sum, operands[i]);
    return sum;
}

}  // namespace

FunctionPtr Square(const Variable& operand, const std::wstring& name) { return ElementTimes(operand, operand, name); }
FunctionPtr Ceil(const Variable& operand, const std::wstring& name) { return Negate(Floor(Negate(operand)), name); }
FunctionPtr Round(const Variable& operand, const std::wstring& name) {
    return Floor(Plus(operand, Constant::Scalar(0.5f)), name);
}

FunctionPtr ElementDivide(const Variable& a, const Variable& b, const std::wstring& name) {
    // A constant takes the other operand's type, but its reciprocal would not.
    const bool widens = b.IsConstant() && b.GetDataType() == DataType::Float && a.GetDataType() == DataType::Double;
    const auto body = [](const Variable& x, const Variable& y) { return ElementTimes(x, Reciprocal(y)); };
    return BlockOf({L"ElementDivide", name}, body, a, widens ? Constant(b).CloneAs(DataType::Double) : b);
}

FunctionPtr ElementMax(const Variable& a, const Variable& b, const std::wstring& name) {
    return BlockOf(
        {L"ElementMax", name}, [](const Variable& x, const Variable& y) { return ElementSelect(Greater(x, y), x, y); },
        a, b);
}

FunctionPtr ElementMin(const Variable& a, const Variable& b, const std::wstring& name) {
    return BlockOf(
        {L"ElementMin", name}, [](const Variable& x, const Variable& y) { return ElementSelect(Less(x, y), x, y); }, a,
        b);
}

FunctionPtr ElementAnd(const Variable& a, const Variable& b, const std::wstring& name) {
    const auto body = [](const Variable& x, const Variable& y) {
        const Constant zero = ScalarLike(x, 0);
        return Greater(ElementTimes(Greater(x, zero), Greater(y, zero)), zero);
    };
    return BlockOf({L"And", name}, body, a, b);
}

FunctionPtr ElementOr(const Variable& a, const Variable& b, const std::wstring& name) {
    const auto body = [](const Variable& x, const Variable& y) {
        const Constant zero = ScalarLike(x, 0);
        return Greater(Plus(Greater(x, zero), Greater(y, zero)), zero);
    };
    return BlockOf({L"Or", name}, body, a, b);
}

FunctionPtr ElementXor(const Variable& a, const Variable& b, const std::wstring& name) {
    const auto body = [](const Variable& x, const Variable& y) {
        const Constant zero = ScalarLike(x, 0);
        return NotEqual(Greater(x, zero), Greater(y, zero));
    };
    return BlockOf({L"Xor", name}, body, a, b);
}

FunctionPtr ElementNot(const Variable& operand, const std::wstring& name) {
    return BlockOf(
        {L"Not", name}, [](const Variable& x) { return Plus(Negate(IsTrue(x)), ScalarLike(x, 1)); }, operand);
}

FunctionPtr Sum(const std::vector<Variable>& operands, const std::wstring& name) {
    return MakeBlock({L"Sum", name}, operands, AddedUp);
}

FunctionPtr Mean(const std::vector<Variable>& operands, const std::wstring& name) {
    return MakeBlock({L"Mean", name}, operands, [](const std::vector<Variable>& inner) {
        const Variable sum = AddedUp(inner);
        return ElementDivide(sum, ScalarLike(sum, static_cast<double>(inner.size())));
    });
}

FunctionPtr LeakyReLU(const Variable& operand, double alpha, const std::wstring& name) {
    const auto body = [&](const Variable& x) { return WhereNegative(x, ScalarLike(x, alpha), x); };
    return BlockOf({L"LeakyReLU", name, Attributes(L"alpha", alpha)}, body, operand);
}

FunctionPtr PReLU(const Variable& alpha, const Variable& operand, const std::wstring& name) {
    return BlockOf(
        {L"PReLU", name}, [](const Variable& x, const Variable& slope) { return WhereNegative(x, slope, x); }, operand,
        alpha);
}

FunctionPtr ELU(const Variable& operand, double alpha, const std::wstring& name) {
    const auto body = [&](const Variable& x) { return WhereNegative(x, ScalarLike(x, alpha), ELU(x)); };
    return BlockOf({L"ELU", name, Attributes(L"alpha", alpha)}, body, operand);
}

FunctionPtr SELU(const Variable& operand, double gamma, double alpha, const std::wstring& name) {
    const auto body = [&](const Variable& x) {
        return ElementTimes(ScalarLike(x, gamma), WhereNegative(x, ScalarLike(x, alpha), ELU(x)));
    };
    return BlockOf({L"SELU", name, Attributes(L"gamma", gamma, L"alpha", alpha)}, body, operand);
}

FunctionPtr Softplus(const Variable& operand, const std::wstring& name) {
    return BlockOf({L"Softplus", name}, [](const Variable& x) { return LogAddExp(x, ScalarLike(x, 0)); }, operand);
}

FunctionPtr Softsign(const Variable& operand, const std::wstring& name) {
    return BlockOf(
        {L"Softsign", name}, [](const Variable& x) { return ElementDivide(x, Plus(Abs(x), ScalarLike(x, 1))); },
        operand);
}

FunctionPtr HardSigmoid(const Variable& operand, float alpha, float beta, const std::wstring& name) {
    const auto body = [&](const Variable& x) {
        const Constant one = ScalarLike(x, 1), zero = ScalarLike(x, 0);
        const Variable line = Plus(ElementTimes(x, ScalarLike(x, alpha)), ScalarLike(x, beta));
        const Variable capped = ElementSelect(Less(line, one), line, one);
        return ElementSelect(Greater(capped, zero), capped, zero);
    };
    return BlockOf({L"HardSigmoid", name, Attributes(L"alpha", alpha, L"beta", beta)}, body, operand);
}

}  // namespace CNTK
