// Numbers in text files, whatever the host's locale.
#pragma once

#include <fast_float/fast_float.h>

#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>

namespace CNTK::data {

/// Returns where the finite number at `next` ends, or null if there is none. `next` is before `end`.
inline const char* ParseFinite(const char* next, const char* end, double& number) {
    if (*next == '+' && end - next > 1 && next[1] != '-') ++next;
    const auto [after, error] = fast_float::from_chars(next, end, number);
    return error == std::errc() && std::isfinite(number) ? after : nullptr;
}

/// An index, id or class. Programs that keep them as floats write `7.0` or `7e+00`; a fraction is never cut off.
inline std::optional<std::uint64_t> ParseWholeNumber(std::string_view word) {
    constexpr double kFirstInexact = 0x1p53;
    if (word.empty()) return std::nullopt;
    std::uint64_t whole = 0;
    const auto [after, error] = std::from_chars(word.begin(), word.end(), whole);
    if (error == std::errc() && after == word.end()) return whole;
    double number = 0;
    if (ParseFinite(word.begin(), word.end(), number) != word.end() || number < 0 || number >= kFirstInexact ||
        number != std::floor(number))
        return std::nullopt;
    return static_cast<std::uint64_t>(number);
}

}  // namespace CNTK::data
