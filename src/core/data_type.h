// Code that serves every element type.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "cntk/data_type.h"
#include "core/error.h"

namespace CNTK::detail {

/// Calls `visit` with a zero of the C++ type that `type` names.
template <typename Visit>
decltype(auto) WithElementType(DataType type, Visit&& visit) {
    switch (type) {
        case DataType::Float: return visit(float{});
        case DataType::Double: return visit(double{});
        case DataType::Float16: return visit(float16{});
        case DataType::Int8: return visit(std::int8_t{});
        case DataType::Int16: return visit(std::int16_t{});
        default: Throw<std::logic_error>("The data type {} has no elements.", static_cast<unsigned>(type));
    }
}

/// Converts in the thread's floating-point mode. Integers saturate, and take NaN as zero.
template <typename To, typename From>
To ConvertElement(From value) {
    const auto number = static_cast<double>(value);
    if constexpr (std::is_integral_v<To>) {
        using Limits = std::numeric_limits<To>;
        return std::isnan(number) ? 0 : static_cast<To>(std::clamp<double>(number, Limits::min(), Limits::max()));
    } else {
        return static_cast<To>(number);
    }
}

/// The same for `count` numbers, in the standard mode. Setting the mode is too slow to do for each element.
void ConvertElements(DataType fromType, const void* from, DataType toType, void* to, size_t count);

}  // namespace CNTK::detail
