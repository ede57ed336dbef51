// UTF-8 and wide text, and how the library's types appear in messages.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <vector>

#include "cntk/axis.h"
#include "cntk/data_type.h"
#include "cntk/shape.h"

namespace CNTK::detail {

/// Code points that Unicode lacks become U+FFFD, so that a message can always be made.
std::string Utf8(std::wstring_view text);

/// Throws `std::invalid_argument` if `text` is not UTF-8.
std::wstring Wide(std::string_view text);

inline std::string Text(const NDShape& shape) { return Utf8(shape.AsString()); }
std::string Text(const Axis& axis);
std::string Text(const std::vector<Axis>& axes);
std::string Text(DataType type);

/// The types that `fmt` prints through their `Text` overload.
template <typename T>
concept HasText = std::is_same_v<T, NDShape> || std::is_same_v<T, Axis> || std::is_same_v<T, std::vector<Axis>> ||
                  std::is_same_v<T, DataType>;

}  // namespace CNTK::detail

template <CNTK::detail::HasText T>
struct fmt::formatter<T> : fmt::formatter<fmt::string_view> {
    auto format(const T& value, fmt::format_context& context) const {  // NOLINT(readability-identifier-naming)
        // Not format_to, which would need the heavy <fmt/format.h>.
        auto out = context.out();
        for (const char letter : CNTK::detail::Text(value)) *out++ = letter;
        return out;
    }
};
