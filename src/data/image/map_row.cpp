#include "data/image/map_row.h"

#include <vector>

#include "core/error.h"
#include "data/io/numbers.h"
#include "data/io/words.h"

namespace CNTK::data {
namespace {

using Fields = std::vector<std::string_view>;

bool IsQuoted(std::string_view field) { return field.size() >= 2 && field.front() == '"' && field.back() == '"'; }

/// Where the first field ends. One that begins with a quote may hold the separator.
size_t EndOfField(std::string_view row, char separator) {
    size_t from = 0;
    while (row.substr(from).starts_with('"') && row.find('"', from + 1) != std::string_view::npos)
        from = row.find('"', from + 1) + 1;
    return std::min(row.find(separator, from), row.size());
}

/// Empty fields are dropped.
Fields SplitAt(char separator, std::string_view row) {
    constexpr size_t kTooMany = 256;
    Fields fields;
    while (!(row = WithoutOuterBlanks(row)).empty() && fields.size() < kTooMany) {
        const size_t end = EndOfField(row, separator);
        const std::string_view field = WithoutOuterBlanks(row.substr(0, end));
        if (!field.empty() && field != "\"\"") fields.push_back(field);
        row.remove_prefix(std::min(end + 1, row.size()));
    }
    return fields;
}

bool IsNumber(std::string_view field) { return ParseWholeNumber(Unquoted(field)).has_value(); }

/// Where spaces separate, a path may have them too. So only a number before it is a key.
void RejoinPath(Fields& words) {
    if (words.size() < 3) return;
    const auto first = words.begin() + (IsNumber(words.front()) ? 1 : 0), last = words.end() - 2;
    *first = {first->begin(), last->end()};
    words.erase(first + 1, last + 1);
}

std::optional<MapRow> SplitAs(char separator, std::string_view row, bool isBase64) {
    Fields fields = SplitAt(separator, row);
    if (separator == ' ' && !isBase64) RejoinPath(fields);
    if (fields.size() != 2 && fields.size() != 3) return std::nullopt;
    MapRow parts{fields.size() == 3 ? fields.front() : "", fields[fields.size() - 2], fields.back()};
    if (isBase64) std::swap(parts.image, parts.label);
    return parts;
}

/// A row with a tab is split at tabs alone, since the other separators may be part of a path. Otherwise the first
/// separator that yields a class is taken, or else the first that yields the right number of fields.
std::optional<MapRow> SplitAtBestSeparator(std::string_view row, bool isBase64) {
    if (row.find('\t') != std::string_view::npos) return SplitAs('\t', row, isBase64);
    std::optional<MapRow> first;
    for (const char separator : {';', ',', ' '}) {
        const std::optional<MapRow> parts = SplitAs(separator, row, isBase64);
        // A class with a decimal comma must be refused as one, not split again.
        if (parts &&
            (IsNumber(parts->label) || parts->label.find_first_not_of("0123456789,") == std::string_view::npos))
            return parts;
        if (!first) first = parts;
    }
    return first;
}

}  // namespace

std::optional<MapRow> SplitMapRow(std::string_view row, bool isBase64, bool mayBeHeading) {
    row = WithoutOuterBlanks(row);
    if (row.find_first_not_of(" \t,;\"") == std::string_view::npos) return std::nullopt;
    // A row with any trace of a path or a class is never passed over, since it may be a misspelled one.
    if (mayBeHeading && row.find_first_of("./\\0123456789") == std::string_view::npos) return std::nullopt;
    const std::optional<MapRow> parts = SplitAtBestSeparator(row, isBase64);
    // A file's name may begin with '#' too.
    if (row.front() == '#' && (!parts || IsBlank(row[1]) || !IsNumber(parts->label))) return std::nullopt;
    if (!parts)
        detail::Fail("a row has an optional key, {}, with tabs between them. If it is a title, put '# ' before it.",
                     isBase64 ? "a class and base64" : "a path and a class");
    return parts;
}

std::string Unquoted(std::string_view field) {
    if (!IsQuoted(field)) return std::string(field);
    std::string text;
    for (size_t i = 1; i + 1 < field.size(); i += field.substr(i, 2) == "\"\"" ? 2 : 1) text += field[i];
    return text;
}

}  // namespace CNTK::data
