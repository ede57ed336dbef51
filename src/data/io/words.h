// Takes a row of text apart.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace CNTK::data {

/// A space or a control character.
inline bool IsBlank(char c) { return static_cast<unsigned char>(c) <= ' '; }

inline bool IsBlankText(std::string_view text) {
    return std::ranges::all_of(text, [](char c) { return IsBlank(c); });
}

inline std::string_view WithoutOuterBlanks(std::string_view text) {
    while (!text.empty() && IsBlank(text.front())) text.remove_prefix(1);
    while (!text.empty() && IsBlank(text.back())) text.remove_suffix(1);
    return text;
}

/// Unlike `std::tolower`, it ignores the host's locale: in Turkish, the lower case of I is not i.
inline char AsciiLowerCase(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

/// Removes what precedes the first `delimiter`, and that too, from `text`. Returns what preceded it.
inline std::string_view TakeThrough(std::string_view& text, char delimiter) {
    const std::string_view taken = text.substr(0, text.find(delimiter));
    text.remove_prefix(std::min(taken.size() + 1, text.size()));
    return taken;
}

/// `word`, fit for a message.
inline std::string Quote(std::string_view word) {
    constexpr size_t kLongest = 32;
    std::string shown(word.substr(0, kLongest));
    std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
    return '\'' + shown + (word.size() > kLongest ? "...'" : "'");
}

}  // namespace CNTK::data
