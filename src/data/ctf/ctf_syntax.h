// The pieces of a row of CNTK text. Every row is followed by a newline, so a cursor needs no other bound.
#pragma once

#include <cstdint>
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
inline bool IsBlankInRow(char c) { return IsBlank(c) && c != '\n'; }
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

/// Moves past the digits, of which there may be none, and returns them. They are appended to those of `number`.
inline std::string_view TakeDigits(const char*& next, std::uint64_t& number) {
    const char *const begin = next, *end = next;
    for (; IsDigit(*end); ++end) number = 10 * number + (*end - '0');
    next = end;
    return {begin, end};
}

/// More digits than this may overflow 64 bits.
constexpr size_t kSafeDigits = 19;

inline bool BeginsWithWord(const char* next, std::string_view word) {
    for (const char c : word)
        if (*next++ != c) return false;
    return !IsInWord(*next);
}

inline std::string QuoteWord(const char* next) { return Quote(Skip<IsInWord>(next)); }

}  // namespace CNTK::data
