#include "core/text.h"

#include <utf8cpp/utf8.h>

#include <algorithm>
#include <iterator>

#include "core/error.h"

namespace CNTK::detail {

std::string Utf8(std::wstring_view text) {
    std::string bytes;
    for (const wchar_t letter : text) {
        const auto point = static_cast<char32_t>(letter);
        const bool exists = point < 0xD800 || (point > 0xDFFF && point <= 0x10FFFF);
        utf8::append(exists ? point : U'\uFFFD', std::back_inserter(bytes));
    }
    return bytes;
}

std::wstring Wide(std::string_view text) {
    if (const auto bad = utf8::find_invalid(text.begin(), text.end()); bad != text.end())
        Reject("Text is not UTF-8 at its byte {}.", bad - text.begin());
    std::wstring letters;
    utf8::utf8to32(text.begin(), text.end(), std::back_inserter(letters));
    return letters;
}

std::string Text(const Axis& axis) {
    return axis.IsStaticAxis() ? std::to_string(axis.StaticAxisIndex()) : "'" + Utf8(axis.Name()) + "'";
}

std::string Text(const std::vector<Axis>& axes) {
    std::string text;
    for (const Axis& axis : axes) text += (text.empty() ? "" : ", ") + Text(axis);
    return "(" + text + ")";
}

std::string Text(DataType type) {
    if (type == DataType::Unknown) return "Unknown";
    return type == DataType::UChar ? "UChar" : DataTypeName(type);
}

}  // namespace CNTK::detail
