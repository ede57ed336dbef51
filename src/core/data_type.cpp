#include "core/data_type.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace CNTK {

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
