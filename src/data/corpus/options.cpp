#include "data/corpus/options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/error.h"
#include "data/io/words.h"

namespace CNTK::data {
namespace {

using detail::Reject;
using detail::Utf8;
using Type = DictionaryValue::Type;

const DictionaryValue& Required(const Dictionary& options, const std::wstring& key) {
    if (!options.Contains(key)) Reject("the key '{}' is missing.", Utf8(key));
    return options[key];
}

template <typename T>
const T& Typed(const Dictionary& options, const std::wstring& key, Type type) {
    const DictionaryValue& value = Required(options, key);
    if (value.ValueType() != type)
        Reject("'{}' must be a {}, not a {}.", Utf8(key), DictionaryValue::TypeName(type),
               DictionaryValue::TypeName(value.ValueType()));
    return value.Value<T>();
}

std::string Spelling(const DictionaryValue& value) {
    switch (value.ValueType()) {
        case Type::Bool: return value.Value<bool>() ? "1" : "0";
        case Type::Int: return fmt::format("{}", value.Value<int>());
        case Type::SizeT: return fmt::format("{}", value.Value<size_t>());
        case Type::Float: return fmt::format("{:.20g}", value.Value<float>());
        case Type::Double: return fmt::format("{:.20g}", value.Value<double>());
        case Type::String: return Utf8(value.Value<std::wstring>());
        default: return DictionaryValue::TypeName(value.ValueType());
    }
}

double ParseNumber(std::string_view text, const std::wstring& key, Range allowed) {
    double number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || end != text.end() || std::isnan(number) || number < allowed.first ||
        number > allowed.second)
        Reject("'{}' takes numbers from {} to {}, not '{}'.", Utf8(key), allowed.first, allowed.second, text);
    return number;
}

bool IsSameWord(std::string_view text, std::string_view word) {
    return std::ranges::equal(text, word, {}, AsciiLowerCase, AsciiLowerCase);
}

}  // namespace

const std::wstring& TextOption(const Dictionary& options, const std::wstring& key) {
    return Typed<std::wstring>(options, key, Type::String);
}

const Dictionary& NestedOptions(const Dictionary& options, const std::wstring& key) {
    return Typed<Dictionary>(options, key, Type::Dictionary);
}

std::vector<Dictionary> ListOption(const Dictionary& options, const std::wstring& key) {
    std::vector<Dictionary> list;
    for (const DictionaryValue& item : Typed<std::vector<DictionaryValue>>(options, key, Type::Vector)) {
        if (item.ValueType() != Type::Dictionary) Reject("'{}' must list dictionaries.", Utf8(key));
        list.push_back(item.Value<Dictionary>());
    }
    return list;
}

size_t CountOption(const Dictionary& options, const std::wstring& key) {
    const std::string text = Spelling(Required(options, key));
    size_t count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    if (error != std::errc() || end != text.data() + text.size())
        Reject("'{}' must be a whole number from 0 up, not '{}'.", Utf8(key), text);
    return count;
}

size_t CountOption(const Dictionary& options, const std::wstring& key, size_t fallback) {
    return options.Contains(key) ? CountOption(options, key) : fallback;
}

bool FlagOption(const Dictionary& options, const std::wstring& key) {
    if (!options.Contains(key)) return false;
    const std::string text = Spelling(options[key]);
    if (text == "1" || IsSameWord(text, "true")) return true;
    if (text == "0" || IsSameWord(text, "false")) return false;
    Reject("'{}' must be true or false, not '{}'.", Utf8(key), text);
}

double NumberOption(const Dictionary& options, const std::wstring& key, double fallback, Range allowed) {
    return options.Contains(key) ? ParseNumber(Spelling(options[key]), key, allowed) : fallback;
}

Range RangeOption(const Dictionary& options, const std::wstring& key, double fallback, double largest) {
    if (!options.Contains(key)) return {fallback, fallback};
    const std::string text = Spelling(options[key]);
    const size_t colon = text.find(':');
    const double first = ParseNumber(text.substr(0, colon), key, {0, largest});
    return {first, colon == std::string::npos ? first : ParseNumber(text.substr(colon + 1), key, {0, largest})};
}

size_t WordOption(const Dictionary& options, const std::wstring& key, const std::vector<std::string_view>& words) {
    if (!options.Contains(key)) return 0;
    const std::string text = Utf8(TextOption(options, key));
    for (size_t i = 0; i < words.size(); ++i)
        if (IsSameWord(text, words[i])) return i;
    Reject("'{}' must be one of {}; not '{}'.", Utf8(key), fmt::join(words, ", "), text);
}

}  // namespace CNTK::data
