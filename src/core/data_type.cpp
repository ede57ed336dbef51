#include "core/data_type.h"

#include <algorithm>

#include "core/platform/floating_point.h"

namespace CNTK {

void detail::ConvertElements(DataType fromType, const void* from, DataType toType, void* to, size_t count) {
    const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
    WithElementType(fromType, [&]<typename From>(From) {
        WithElementType(toType, [&]<typename To>(To) {
            const auto* first = static_cast<const From*>(from);
            std::transform(first, first + count, static_cast<To*>(to), ConvertElement<To, From>);
        });
    });
}

}  // namespace CNTK
