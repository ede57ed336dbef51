#include "text.h"

#include <utf8cpp/utf8.h>

#include <algorithm>
#include <charconv>

namespace tool {

std::wstring Wide(const std::string& text) {
    if (!utf8::is_valid(text)) Fail("'{}' is not UTF-8.", text);
    std::wstring letters;
    utf8::utf8to32(text.begin(), text.end(), std::back_inserter(letters));
    return letters;
}

std::string Utf8(std::wstring_view text) {
    std::string bytes;
    utf8::unchecked::utf32to8(text.begin(), text.end(), std::back_inserter(bytes));
    return utf8::replace_invalid(bytes);
}

std::string Printable(std::string_view text) {
    std::string printable = utf8::replace_invalid(std::string(text));
    std::ranges::replace_if(printable, [](unsigned char c) { return std::iscntrl(c) != 0 && c != '\n'; }, '?');
    return printable;
}

std::string Lowercase(std::string_view text) {
    std::string lowercase(text);
    for (char& c : lowercase) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return lowercase;
}

std::string_view Trimmed(std::string_view text) {
    const auto isBlank = [](char c) { return c == ' ' || c == '\t'; };
    while (!text.empty() && isBlank(text.front())) text.remove_prefix(1);
    while (!text.empty() && isBlank(text.back())) text.remove_suffix(1);
    return text;
}

std::string Listed(const std::vector<std::string>& names) {
    constexpr size_t kMostShown = 12;
    std::string list;
    for (size_t i = 0; i < std::min(names.size(), kMostShown); ++i)
        list += fmt::format("{}'{}'", i == 0 ? "" : ", ", names[i]);
    return names.size() > kMostShown ? fmt::format("{} and {} more", list, names.size() - kMostShown) : list;
}

std::pair<std::string, std::string> SplitAssignment(const std::string& text) {
    const size_t equals = text.rfind('=');
    if (equals == std::string::npos) Fail("'{}' should be an input's name, then '=' and a value.", text);
    return {text.substr(0, equals), text.substr(equals + 1)};
}

size_t CountIn(std::string_view text) {
    size_t count = 0;
    const char* end = text.data() + text.size();
    return std::from_chars(text.data(), end, count).ptr == end ? count : 0;
}

}  // namespace tool
