#include "text.h"

#include <utf8cpp/utf8.h>

#include <algorithm>
#include <charconv>

namespace tool {

void Warn(const std::string& doubt) { fmt::print(stderr, "cntk: warning: {}\n", Printable(doubt)); }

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

std::string_view Trimmed(std::string_view text, std::string_view padding) {
    text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
    return text.substr(0, text.find_last_not_of(padding) + 1);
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
