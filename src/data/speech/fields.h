// The parts of the rows in script files, label files and tables of contents.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace CNTK::data {

/// Removes the first column from `text`, and returns it. It is empty if there is none.
std::string_view TakeColumn(std::string_view& text);

/// Nothing, unless all of the text is such a number.
template <typename Number>
std::optional<Number> NumberIn(std::string_view text) {
    Number number{};
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

std::string_view WithoutExtension(std::string_view name);
/// The file that a row of the file `list` means by `path`. A leading `...` stands for the list's folder.
std::string ListedPath(std::string_view path, const std::string& list);

/// A row of the form `name=path[place]`.
struct Reference {
    explicit Reference(std::string_view row);

    std::optional<std::string_view> name;
    std::string_view path;
    std::optional<std::string_view> place;
};

}  // namespace CNTK::data
