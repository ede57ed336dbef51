// Takes a row of an image map apart.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace CNTK::data {

/// Views of the row's text. The key may be empty, and the image is a path, perhaps in quotes, or base64.
struct MapRow {
    std::string_view key, image, label;
};

/// Nothing for a comment, a row of empty cells or, if `mayBeHeading`, a title or the columns' names. Throws
/// `std::runtime_error` if the row has too few or too many fields.
std::optional<MapRow> SplitMapRow(std::string_view row, bool isBase64, bool mayBeHeading);

/// A field's text, without the quotes that a spreadsheet puts around it.
std::string Unquoted(std::string_view field);

}  // namespace CNTK::data
