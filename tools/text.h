// Text on its way between the user and the library.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"

namespace tool {

using CNTK::detail::Fail, CNTK::detail::Utf8, CNTK::detail::Wide;

/// Tells of a doubt, on standard error.
void Warn(const std::string& doubt);

/// The text with a `?` for each control character but the line feed, so that a file cannot steer the terminal.
std::string Printable(std::string_view text);
std::string Lowercase(std::string_view text);
std::string_view Trimmed(std::string_view text, std::string_view padding = " \t");

/// As in `'a', 'b', 'c'`. A long list is cut short.
std::string Listed(const std::vector<std::string>& names);

/// The two sides of an option's value `NAME=VALUE`.
std::pair<std::string, std::string> SplitAssignment(const std::string& text);

/// The whole text as a count, or 0.
size_t CountIn(std::string_view text);

}  // namespace tool
