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

constexpr DataType kLastDataType = DataType::Bool;

inline bool IsReal(DataType type) {
    return type == DataType::Float || type == DataType::Double || type == DataType::Float16;
}

/// Int32, Int64, UInt8 and Bool. CNTK's Int8 and Int16 are not among them: they only store what is computed in float.
inline bool IsExact(DataType type) { return type >= DataType::Int32 && type <= kLastDataType; }

/// Calls `visit` with a zero of the C++ type that `type` names.
template <typename Visit>
decltype(auto) WithElementType(DataType type, Visit&& visit) {
    switch (type) {
        case DataType::Float: return visit(float{});
        case DataType::Double: return visit(double{});
        case DataType::Float16: return visit(float16{});
        case DataType::Int8: return visit(std::int8_t{});
        case DataType::Int16: return visit(std::int16_t{});
        case DataType::Int32: return visit(std::int32_t{});
        case DataType::Int64: return visit(std::int64_t{});
        case DataType::UInt8: return visit(std::uint8_t{});
        case DataType::Bool: return visit(bool{});
        default: Throw<std::logic_error>("The data type {} has no elements.", static_cast<unsigned>(type));
    }
}

/// Converts in the thread's floating-point mode. Integers saturate, and take NaN as zero.
template <typename To, typename From>
To ConvertElement(From value) {
    const auto number = static_cast<double>(value);
    if constexpr (std::is_same_v<To, From>) {
        return value;
    } else if constexpr (std::is_integral_v<To> && !std::is_same_v<To, bool>) {
        using Limits = std::numeric_limits<To>;
        if (std::isnan(number)) return 0;
        if (number >= static_cast<double>(Limits::max())) return Limits::max();
        return static_cast<To>(std::max<double>(number, Limits::min()));
    } else {
        return static_cast<To>(number);
    }
}

/// The same for `count` numbers, in the standard mode. Setting the mode is too slow to do for each element.
void ConvertElements(DataType fromType, const void* from, DataType toType, void* to, size_t count);

}  // namespace CNTK::detail
