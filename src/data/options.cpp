#include "data/options.h"

#include <charconv>

#include "core/error.h"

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

}  // namespace

const std::wstring& TextOption(const Dictionary& options, const std::wstring& key) {
    return Typed<std::wstring>(options, key, Type::String);
}

const Dictionary& NestedOptions(const Dictionary& options, const std::wstring& key) {
    return Typed<Dictionary>(options, key, Type::Dictionary);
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
    if (text == "1" || text == "true" || text == "True") return true;
    if (text == "0" || text == "false" || text == "False") return false;
    Reject("'{}' must be true or false, not '{}'.", Utf8(key), text);
}

}  // namespace CNTK::data
