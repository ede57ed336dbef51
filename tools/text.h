// Text on its way between the user and the library.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tool {

template <typename... Arguments>
[[noreturn]] void Fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    throw std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

std::wstring Wide(const std::string& text);
/// Code points that Unicode lacks become U+FFFD.
std::string Utf8(std::wstring_view text);

/// The text with a `?` for each control character but the line feed, so that a file cannot steer the terminal.
std::string Printable(std::string_view text);
std::string Lowercase(std::string_view text);
std::string_view Trimmed(std::string_view text);

/// As in `'a', 'b', 'c'`. A long list is cut short.
std::string Listed(const std::vector<std::string>& names);

/// The two sides of an option's value `NAME=VALUE`.
std::pair<std::string, std::string> SplitAssignment(const std::string& text);

/// The whole text as a count, or 0.
size_t CountIn(std::string_view text);

}  // namespace tool
