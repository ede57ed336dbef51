// Operators that work on each element alone.
//
// Operands broadcast: axis 0 lines up, missing trailing axes count as 1, and an axis of size 1 repeats. So [3] and
// [3 x 4] go together, but [4] and [3 x 4] do not.
#pragma once

#include "cntk/function.h"

namespace CNTK {

// ---- One operand ----

/// The functions of those names.
CNTK_API FunctionPtr Negate(const Variable& operand, const std::wstring& name = L"");
CNTK_API FunctionPtr Abs(const Variable& operand, const std::wstring& name = L"");
CNTK_API FunctionPtr Square(const Variable& operand, const std::wstring& name = L"");
CNTK_API FunctionPtr Exp(const Variable& operand, const std::wstring& name = L"");
CNTK_API FunctionPtr Floor(const Variable& operand, const std::wstring& name = L"");
CNTK_API FunctionPtr Ceil(const Variable& operand, const std::wstring& name = L"");
CNTK_API FunctionPtr Sin(const Variable& operand, const std::wstring& name = L"");
CNTK_API FunctionPtr Cos(const Variable& operand, const std::wstring& name = L"");
CNTK_API FunctionPtr Tan(const Variable& operand, const std::wstring& name = L"");
CNTK_API FunctionPtr Asin(const Variable& operand, const std::wstring& name = L"");
CNTK_API FunctionPtr Acos(const Variable& operand, const std::wstring& name = L"");
CNTK_API FunctionPtr Atan(const Variable& operand, const std::wstring& name = L"");
CNTK_API FunctionPtr Sinh(const Variable& operand, const std::wstring& name = L"");
CNTK_API FunctionPtr Cosh(const Variable& operand, const std::wstring& name = L"");
CNTK_API FunctionPtr Tanh(const Variable& operand, const std::wstring& name = L"");
CNTK_API FunctionPtr Asinh(const Variable& operand, const std::wstring& name = L"");
CNTK_API FunctionPtr Atanh(const Variable& operand, const std::wstring& name = L"");
/// 1 / x, and 0 at 0.
CNTK_API FunctionPtr Reciprocal(const Variable& operand, const std::wstring& name = L"");
/// The square root, and 0 below 0.
CNTK_API FunctionPtr Sqrt(const Variable& operand, const std::wstring& name = L"");
/// The natural logarithm, and -85.1 below 1e-37.
CNTK_API FunctionPtr Log(const Variable& operand, const std::wstring& name = L"");
/// The floor of x + 0.5, so -2.5 rounds to -2.
CNTK_API FunctionPtr Round(const Variable& operand, const std::wstring& name = L"");

// ---- Activations ----

/// 1 / (1 + exp(-x)).
CNTK_API FunctionPtr Sigmoid(const Variable& operand, const std::wstring& name = L"");
/// max(x, 0).
CNTK_API FunctionPtr ReLU(const Variable& operand, const std::wstring& name = L"");
/// exp(x) - 1 below 0, else x.
CNTK_API FunctionPtr ELU(const Variable& operand, const std::wstring& name = L"");
/// alpha (exp(x) - 1) below 0, else x.
CNTK_API FunctionPtr ELU(const Variable& operand, double alpha, const std::wstring& name = L"");
/// gamma times ELU(x, alpha).
CNTK_API FunctionPtr SELU(const Variable& operand, double gamma = 1.0507009873554804934193349852946,
                          double alpha = 1.6732632423543772848170429916717, const std::wstring& name = L"");
/// alpha x below 0, else x.
CNTK_API FunctionPtr LeakyReLU(const Variable& operand, double alpha, const std::wstring& name = L"");
/// The same, with a slope that can be learned.
CNTK_API FunctionPtr PReLU(const Variable& alpha, const Variable& operand, const std::wstring& name = L"");
/// log(1 + exp(x)).
CNTK_API FunctionPtr Softplus(const Variable& operand, const std::wstring& name = L"");
/// x / (1 + |x|).
CNTK_API FunctionPtr Softsign(const Variable& operand, const std::wstring& name = L"");
/// alpha x + beta, kept between 0 and 1.
CNTK_API FunctionPtr HardSigmoid(const Variable& operand, float alpha, float beta, const std::wstring& name = L"");
/// 1 above 0, else -1. The gradient passes where |x| is at most 1.
CNTK_API FunctionPtr StraightThrough(const Variable& operand, const std::wstring& name = L"");

// ---- Several operands ----

/// The sum, the difference and the product.
CNTK_API FunctionPtr Plus(const Variable& a, const Variable& b, const std::wstring& name = L"");
CNTK_API FunctionPtr Minus(const Variable& a, const Variable& b, const std::wstring& name = L"");
CNTK_API FunctionPtr ElementTimes(const Variable& a, const Variable& b, const std::wstring& name = L"");
/// a / b, and 0 where b is 0.
CNTK_API FunctionPtr ElementDivide(const Variable& a, const Variable& b, const std::wstring& name = L"");
/// a to the power b: 1 where b is 0, and otherwise 0 where a is 0.
CNTK_API FunctionPtr Pow(const Variable& a, const Variable& b, const std::wstring& name = L"");
/// log(exp(a) + exp(b)), without overflow.
CNTK_API FunctionPtr LogAddExp(const Variable& a, const Variable& b, const std::wstring& name = L"");
/// The larger and the smaller. At a tie the gradient goes to b.
CNTK_API FunctionPtr ElementMax(const Variable& a, const Variable& b, const std::wstring& name = L"");
CNTK_API FunctionPtr ElementMin(const Variable& a, const Variable& b, const std::wstring& name = L"");
/// 1 where the comparison holds, else 0.
CNTK_API FunctionPtr Equal(const Variable& a, const Variable& b, const std::wstring& name = L"");
CNTK_API FunctionPtr NotEqual(const Variable& a, const Variable& b, const std::wstring& name = L"");
CNTK_API FunctionPtr Less(const Variable& a, const Variable& b, const std::wstring& name = L"");
CNTK_API FunctionPtr LessEqual(const Variable& a, const Variable& b, const std::wstring& name = L"");
CNTK_API FunctionPtr Greater(const Variable& a, const Variable& b, const std::wstring& name = L"");
CNTK_API FunctionPtr GreaterEqual(const Variable& a, const Variable& b, const std::wstring& name = L"");
/// Logic in which only positive numbers are true.
CNTK_API FunctionPtr ElementAnd(const Variable& a, const Variable& b, const std::wstring& name = L"");
CNTK_API FunctionPtr ElementOr(const Variable& a, const Variable& b, const std::wstring& name = L"");
CNTK_API FunctionPtr ElementXor(const Variable& a, const Variable& b, const std::wstring& name = L"");
/// 1 unless the operand is positive.
CNTK_API FunctionPtr ElementNot(const Variable& operand, const std::wstring& name = L"");
/// The operand kept between two bounds, which get no gradient.
CNTK_API FunctionPtr Clip(const Variable& operand, const Variable& low, const Variable& high,
                          const std::wstring& name = L"");
/// `ifTrue` where the condition is not 0, else `ifFalse`.
CNTK_API FunctionPtr ElementSelect(const Variable& condition, const Variable& ifTrue, const Variable& ifFalse,
                                   const std::wstring& name = L"");
/// The sum of the operands.
CNTK_API FunctionPtr Sum(const std::vector<Variable>& operands, const std::wstring& name = L"");
/// Their mean.
CNTK_API FunctionPtr Mean(const std::vector<Variable>& operands, const std::wstring& name = L"");

/// One value, in the operand's shape and dynamic axes.
CNTK_API FunctionPtr ConstantLike(const Variable& operand, double value, const std::wstring& name = L"");
inline FunctionPtr ZerosLike(const Variable& operand, const std::wstring& name = L"") {
    return ConstantLike(operand, 0, name);
}
inline FunctionPtr OnesLike(const Variable& operand, const std::wstring& name = L"") {
    return ConstantLike(operand, 1, name);
}

/// Negate, Plus and Minus. There is no `*`, which could mean two things.
inline FunctionPtr operator-(const Variable& operand) { return Negate(operand); }
inline FunctionPtr operator+(const Variable& a, const Variable& b) { return Plus(a, b); }
inline FunctionPtr operator-(const Variable& a, const Variable& b) { return Minus(a, b); }

}  // namespace CNTK
