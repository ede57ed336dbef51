// The pieces of a row of CNTK text. Every row is followed by a newline, so a cursor needs no other bound.
#pragma once

#include <string>
#include <string_view>

#include "data/io/words.h"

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
/// What a spreadsheet saves between its cells, in place of tabs, and around them.
inline bool IsCellSeparator(char c) { return c == ',' || c == ';' || c == '"'; }
/// What may stand around an id, and before a bar.
inline bool IsPadding(char c) { return (IsBlank(c) && c != '\n') || IsCellSeparator(c); }
inline bool IsInWord(char c) { return !IsBlank(c) && c != '|'; }
inline bool IsInField(char c) { return c != '|' && c != '\n'; }

/// Moves past the characters that belong, and returns them.
template <bool (*Belongs)(char)>
std::string_view Skip(const char*& next) {
    const char *const begin = next, *end = next;
    while (Belongs(*end)) ++end;
    next = end;
    return {begin, end};
}

/// Moves from the start of a row to what follows its id. Returns the id, which may be empty or misspelled.
inline std::string_view TakeId(const char*& next) {
    Skip<IsPadding>(next);
    if (!IsDigit(*next)) return {};
    std::string_view id = Skip<IsInWord>(next);
    while (IsCellSeparator(id.back())) id.remove_suffix(1);
    Skip<IsPadding>(next);
    return id;
}

/// Whether nothing follows the bar before `next`, up to another bar or the end of the row.
inline bool IsEmptyField(const char* next) {
    Skip<IsPadding>(next);
    return !IsInField(*next);
}

/// Whether the rest of the row, after its id, is empty or all comment.
inline bool HasOnlyComments(const char* next) {
    if (*next == '#') {
        // Before a sample, "#N/A" is rather a spreadsheet's failure to give the id.
        const bool standsAlone = IsBlank(next[1]);
        Skip<IsInField>(next);
        if (standsAlone) return true;
    }
    while (next[0] == '|' && (next[1] == '#' || IsEmptyField(next + 1))) Skip<IsInField>(++next);
    return *next == '\n';
}

/// A comma before a digit is not one, since it may be a decimal comma.
inline bool IsBetweenCells(const char* next) { return *next == ';' || (IsCellSeparator(*next) && !IsDigit(next[1])); }

inline bool BeginsWithWord(const char* next, std::string_view word) {
    for (const char c : word)
        if (*next++ != c) return false;
    return !IsInWord(*next) || IsCellSeparator(*next);
}

inline std::string QuoteWord(const char* next) { return Quote(Skip<IsInWord>(next)); }

}  // namespace CNTK::data
