#include "core/data_type.h"

#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace CNTK {

float16::float16(float value) : m_bits(std::bit_cast<std::uint16_t>(Eigen::half(value))) {}

float16::operator float() const { return static_cast<float>(std::bit_cast<Eigen::half>(m_bits)); }

const char* DataTypeName(DataType type) {
    switch (type) {
        case DataType::Float: return "Float";
        case DataType::Double: return "Double";
        case DataType::Float16: return "Float16";
        case DataType::Int8: return "Int8";
        case DataType::Int16: return "Int16";
        default: detail::Throw<std::logic_error>("The data type {} has no name.", static_cast<unsigned>(type));
    }
}

size_t DataTypeSize(DataType type) {
    return detail::WithElementType(type, [](auto zero) { return sizeof zero; });
}

namespace {

template <typename To, typename From>
To Convert(From value) {
    const auto number = static_cast<double>(value);
    if constexpr (std::is_integral_v<To>) {
        using Limits = std::numeric_limits<To>;
        return std::isnan(number) ? 0 : static_cast<To>(std::clamp<double>(number, Limits::min(), Limits::max()));
    } else {
        return static_cast<To>(number);
    }
}

}  // namespace

void detail::ConvertElements(DataType fromType, const void* from, DataType toType, void* to, size_t count) {
    WithElementType(fromType, [&]<typename From>(From) {
        WithElementType(toType, [&]<typename To>(To) {
            const auto* first = static_cast<const From*>(from);
            std::transform(first, first + count, static_cast<To*>(to), Convert<To, From>);
        });
    });
}

}  // namespace CNTK
