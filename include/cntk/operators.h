// `*`, `/` and plain numbers in formulas, as in `2 * x / (1 + y)`. All work element by element.
//
// CNTKLibrary.h leaves this header out, since many programs define these themselves.
#pragma once

#include <type_traits>

#include "cntk/ops/elementwise.h"

namespace CNTK {
namespace detail {

template <typename Number>
using IfNumber = std::enable_if_t<std::is_arithmetic<Number>::value, FunctionPtr>;

/// A constant takes its operator's type, so it need only be wide enough.
template <typename Number>
Constant NumberBeside(const Variable& other, Number number) {
    const bool isNarrow = other.GetDataType() == DataType::Float || other.GetDataType() == DataType::Float16;
    return Constant::Scalar(isNarrow ? DataType::Float : DataType::Double, static_cast<double>(number));
}

}  // namespace detail

inline FunctionPtr operator*(const Variable& a, const Variable& b) { return ElementTimes(a, b); }
inline FunctionPtr operator/(const Variable& a, const Variable& b) { return ElementDivide(a, b); }

template <typename Number>
detail::IfNumber<Number> operator+(const Variable& a, Number b) {
    return Plus(a, detail::NumberBeside(a, b));
}
template <typename Number>
detail::IfNumber<Number> operator+(Number a, const Variable& b) {
    return Plus(detail::NumberBeside(b, a), b);
}
template <typename Number>
detail::IfNumber<Number> operator-(const Variable& a, Number b) {
    return Minus(a, detail::NumberBeside(a, b));
}
template <typename Number>
detail::IfNumber<Number> operator-(Number a, const Variable& b) {
    return Minus(detail::NumberBeside(b, a), b);
}
template <typename Number>
detail::IfNumber<Number> operator*(const Variable& a, Number b) {
    return ElementTimes(a, detail::NumberBeside(a, b));
}
template <typename Number>
detail::IfNumber<Number> operator*(Number a, const Variable& b) {
    return ElementTimes(detail::NumberBeside(b, a), b);
}
template <typename Number>
detail::IfNumber<Number> operator/(const Variable& a, Number b) {
    return ElementDivide(a, detail::NumberBeside(a, b));
}
template <typename Number>
detail::IfNumber<Number> operator/(Number a, const Variable& b) {
    return ElementDivide(detail::NumberBeside(b, a), b);
}

}  // namespace CNTK
