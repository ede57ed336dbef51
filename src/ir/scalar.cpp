#include "ir/scalar.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "cntk/data_type.h"
#include "ir/builder.h"

namespace CNTK::ir {
namespace {

using std::numbers::inv_sqrtpi;

// These two leave each row of the table with nothing but its formulas.
#define VALUE(formula)                                                                                                 \
    []([[maybe_unused]] double a, [[maybe_unused]] double b, [[maybe_unused]] double c) -> double { return formula; }, \
        #formula
#define GRADIENT(formula)                     \
    [](const ScalarTerms& terms) -> Value {   \
        const auto& [a, b, c, y, dy] = terms; \
        return formula;                       \
    }

// clang-format off
constexpr ScalarDefinition kTable[] = {
    {Scalar::Negate,      "negate",     1, VALUE(-a),                     {GRADIENT(-dy)}},
    {Scalar::Abs,         "abs",        1, VALUE(std::abs(a)),            {GRADIENT(dy * (Less(0, a) - Less(a, 0)))}},
    {Scalar::Floor,       "floor",      1, VALUE(std::floor(a)),          {}},
    {Scalar::Sqrt,        "sqrt",       1, VALUE(std::sqrt(a)),           {GRADIENT(dy / (y + y))}},
    {Scalar::Exp,         "exp",        1, VALUE(std::exp(a)),            {GRADIENT(dy * y)}},
    {Scalar::Expm1,       "expm1",      1, VALUE(std::expm1(a)),          {GRADIENT(dy * (y + 1))}},
    {Scalar::Log,         "log",        1, VALUE(std::log(a)),            {GRADIENT(dy / a)}},
    {Scalar::Log1p,       "log1p",      1, VALUE(std::log1p(a)),          {GRADIENT(dy / (a + 1))}},
    {Scalar::Sigmoid,     "sigmoid",    1, VALUE(1 / (1 + std::exp(-a))), {GRADIENT(dy * y * (1 - y))}},
    {Scalar::Tanh,        "tanh",       1, VALUE(std::tanh(a)),           {GRADIENT(dy * (1 - y * y))}},
    {Scalar::Sin,         "sin",        1, VALUE(std::sin(a)),            {GRADIENT(dy * Apply(Scalar::Cos, a))}},
    {Scalar::Cos,         "cos",        1, VALUE(std::cos(a)),            {GRADIENT(-dy * Apply(Scalar::Sin, a))}},
    {Scalar::Tan,         "tan",        1, VALUE(std::tan(a)),            {GRADIENT(dy * (1 + y * y))}},
    {Scalar::Asin,        "asin",       1, VALUE(std::asin(a)),           {GRADIENT(dy / Sqrt(1 - a * a))}},
    {Scalar::Acos,        "acos",       1, VALUE(std::acos(a)),           {GRADIENT(-dy / Sqrt(1 - a * a))}},
    {Scalar::Atan,        "atan",       1, VALUE(std::atan(a)),           {GRADIENT(dy / (1 + a * a))}},
    {Scalar::Sinh,        "sinh",       1, VALUE(std::sinh(a)),           {GRADIENT(dy * Apply(Scalar::Cosh, a))}},
    {Scalar::Cosh,        "cosh",       1, VALUE(std::cosh(a)),           {GRADIENT(dy * Apply(Scalar::Sinh, a))}},
    {Scalar::Asinh,       "asinh",      1, VALUE(std::asinh(a)),          {GRADIENT(dy / Sqrt(1 + a * a))}},
    {Scalar::Atanh,       "atanh",      1, VALUE(std::atanh(a)),          {GRADIENT(dy / (1 - a * a))}},
    {Scalar::Erf,         "erf",        1, VALUE(std::erf(a)),            {GRADIENT(dy * (2 * inv_sqrtpi) * Exp(-a * a))}},
    {Scalar::RoundToHalf, "half",       1, VALUE(float{float16(a)}),      {GRADIENT(dy)}},
    {Scalar::Add,         "add",        2, VALUE(a + b),                  {GRADIENT(dy), GRADIENT(dy)}},
    {Scalar::Subtract,    "subtract",   2, VALUE(a - b),                  {GRADIENT(dy), GRADIENT(-dy)}},
    {Scalar::Multiply,    "multiply",   2, VALUE(a * b),                  {GRADIENT(dy * b), GRADIENT(dy * a)}},
    {Scalar::Divide,      "divide",     2, VALUE(a / b),                  {GRADIENT(dy / b), GRADIENT(-dy * y / b)}},
    // A NaN in a passes through. The gradient reads y, not a, so that a ReLU's operand need not be kept.
    {Scalar::Max,         "max",        2, VALUE(a < b ? b : a),          {GRADIENT(Select(Less(b, y), dy, 0)),
                                                                           GRADIENT(Select(Less(b, y), 0, dy))}},
    {Scalar::Pow,         "pow",        2, VALUE(std::pow(a, b)),         {GRADIENT(dy * b * Apply(Scalar::Pow, a, b - 1)),
                                                                           GRADIENT(dy * y * Log(a))}},
    {Scalar::Equal,       "equal",      2, VALUE(a == b),                 {}},
    {Scalar::NotEqual,    "not-equal",  2, VALUE(a != b),                 {}},
    {Scalar::Less,        "less",       2, VALUE(a < b),                  {}},
    {Scalar::LessEqual,   "less-equal", 2, VALUE(a <= b),                 {}},
    {Scalar::Select,      "select",     3, VALUE(a != 0 ? b : c),         {nullptr, GRADIENT(Select(a, dy, 0)),
                                                                           GRADIENT(Select(a, 0, dy))}},
};
// clang-format on

static_assert(std::size(kTable) == static_cast<size_t>(Scalar::Select) + 1 &&
                  std::ranges::is_sorted(kTable, {}, &ScalarDefinition::function),
              "The table has a row per Scalar, in order.");

}  // namespace

const ScalarDefinition& Definition(Scalar function) { return kTable[static_cast<size_t>(function)]; }

Index CostOf(Scalar function) {
    constexpr Index kLong = 8;
    const bool isLong = (function >= Scalar::Sqrt && function <= Scalar::Erf) || function == Scalar::Divide;
    return function == Scalar::Pow ? 4 * kLong : isLong ? kLong : 1;
}

}  // namespace CNTK::ir
