// Code that serves every element type.
#pragma once

#include <cstdint>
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

/// Converts `count` numbers. Integers saturate, and take NaN as zero.
void ConvertElements(DataType fromType, const void* from, DataType toType, void* to, size_t count);

}  // namespace CNTK::detail
