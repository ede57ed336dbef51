// The pieces of a row of CNTK text, which the indexer and the parser share.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace CNTK::data {

/// A declared stream, as the file spells it.
struct CtfStream {
    std::string name;
    size_t dimension;
    bool isSparse;
    bool definesLength;
};

inline bool IsDigit(char c) { return c >= '0' && c <= '9'; }
inline bool IsSeparator(char c) { return c == ' ' || c == '\t'; }
/// A space or a control character.
inline bool IsBlank(char c) { return static_cast<unsigned char>(c) <= ' '; }

/// Removes the leading characters that satisfy `belongs` from `text`, and returns them.
template <typename Predicate>
std::string_view TakeWhile(std::string_view& text, Predicate belongs) {
    const std::string_view taken(text.begin(), std::ranges::find_if_not(text, belongs));
    text.remove_prefix(taken.size());
    return taken;
}

/// Removes what precedes the first `delimiter`, and that too, from `text`. Returns what preceded it.
inline std::string_view TakeThrough(std::string_view& text, char delimiter) {
    const std::string_view taken = text.substr(0, text.find(delimiter));
    text.remove_prefix(std::min(taken.size() + 1, text.size()));
    return taken;
}

inline std::string_view TakeWord(std::string_view& text) {
    return TakeWhile(text, [](char c) { return !IsBlank(c); });
}

inline bool IsBlankText(std::string_view text) { return std::ranges::all_of(text, IsBlank); }

/// Removes the row's sequence id, which may be empty, and returns it.
inline std::string_view TakeId(std::string_view& row) {
    TakeWhile(row, IsBlank);
    return TakeWhile(row, IsDigit);
}

/// Calls `visit(name, values)` for what follows each bar of a row. A comment's name begins with `#`.
template <typename Visit>
void ForEachField(std::string_view row, const Visit& visit) {
    for (size_t bar = row.find('|'); bar != std::string_view::npos;) {
        const size_t first = bar + 1;
        bar = row.find('|', first);
        std::string_view field = row.substr(first, bar - first);
        const std::string_view name = TakeWord(field);
        visit(name, field);
    }
}

}  // namespace CNTK::data
