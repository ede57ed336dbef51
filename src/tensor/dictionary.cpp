#include "cntk/dictionary.h"

#include <array>
#include <variant>

#include "cntk/schedule.h"
#include "core/error.h"
#include "tensor/array_state.h"

namespace CNTK {

using namespace detail;

namespace {

// Gives a view, which cannot be copied or compared, the manners of a value.
struct HeldArray {
    NDArrayViewPtr view;

    explicit HeldArray(const NDArrayView& array) : view(array.DeepClone()) {}
    HeldArray(const HeldArray& other) : HeldArray(*other.view) {}
    HeldArray& operator=(const HeldArray&) = delete;

    bool operator==(const HeldArray& other) const {
        return view->GetDataType() == other.view->GetDataType() && view->Shape() == other.view->Shape() &&
               ToDoubles(*view) == ToDoubles(*other.view);
    }
};

// In the order of DictionaryValue::Type.
using Held = std::variant<std::monostate, bool, int, size_t, float, double, std::wstring, NDShape, Axis,
                          std::vector<DictionaryValue>, Dictionary, HeldArray, TrainingParameterSchedule<double>>;

template <typename T, size_t Index = 0>
constexpr DictionaryValue::Type TypeOf() {
    if constexpr (std::is_same_v<T, std::variant_alternative_t<Index, Held>>)
        return static_cast<DictionaryValue::Type>(Index);
    else
        return TypeOf<T, Index + 1>();
}

}  // namespace

struct DictionaryValue::Payload {
    Held held;

    template <typename T, typename Source>
    static std::unique_ptr<Payload> Of(Source&& source) {
        return std::unique_ptr<Payload>(new Payload{Held(std::in_place_type<T>, std::forward<Source>(source))});
    }
};

DictionaryValue::DictionaryValue() = default;
DictionaryValue::DictionaryValue(bool value) : m_payload(Payload::Of<bool>(value)) {}
DictionaryValue::DictionaryValue(int value) : m_payload(Payload::Of<int>(value)) {}
DictionaryValue::DictionaryValue(size_t value) : m_payload(Payload::Of<size_t>(value)) {}
DictionaryValue::DictionaryValue(float value) : m_payload(Payload::Of<float>(value)) {}
DictionaryValue::DictionaryValue(double value) : m_payload(Payload::Of<double>(value)) {}
DictionaryValue::DictionaryValue(std::wstring value) : m_payload(Payload::Of<std::wstring>(std::move(value))) {}
DictionaryValue::DictionaryValue(NDShape value) : m_payload(Payload::Of<NDShape>(std::move(value))) {}
DictionaryValue::DictionaryValue(Axis value) : m_payload(Payload::Of<Axis>(std::move(value))) {}
DictionaryValue::DictionaryValue(Dictionary value) : m_payload(Payload::Of<Dictionary>(std::move(value))) {}
DictionaryValue::DictionaryValue(const NDArrayView& value) : m_payload(Payload::Of<HeldArray>(value)) {}

DictionaryValue::DictionaryValue(const wchar_t* value) {
    if (value == nullptr) Reject("DictionaryValue: the string is null.");
    m_payload = Payload::Of<std::wstring>(value);
}

DictionaryValue::DictionaryValue(std::vector<DictionaryValue> value)
    : m_payload(Payload::Of<std::vector<DictionaryValue>>(std::move(value))) {}

DictionaryValue::DictionaryValue(const TrainingParameterSchedule<double>& value)
    : m_payload(Payload::Of<TrainingParameterSchedule<double>>(value)) {}

DictionaryValue::DictionaryValue(const DictionaryValue& other)
    : m_payload(other.m_payload ? std::make_unique<Payload>(*other.m_payload) : nullptr) {}

DictionaryValue& DictionaryValue::operator=(const DictionaryValue& other) { return *this = DictionaryValue(other); }
DictionaryValue::DictionaryValue(DictionaryValue&& other) noexcept = default;
DictionaryValue& DictionaryValue::operator=(DictionaryValue&& other) noexcept = default;
DictionaryValue::~DictionaryValue() = default;

template <typename T>
const T& DictionaryValue::Value() const {
    using Stored = std::conditional_t<std::is_same_v<T, NDArrayView>, HeldArray, T>;
    if (ValueType() != TypeOf<Stored>())
        Fail("A DictionaryValue of type {} was read as {}.", TypeName(ValueType()), TypeName(TypeOf<Stored>()));
    if constexpr (std::is_same_v<T, NDArrayView>)
        return *std::get<HeldArray>(m_payload->held).view;
    else
        return std::get<T>(m_payload->held);
}

template CNTK_API const bool& DictionaryValue::Value() const;
template CNTK_API const int& DictionaryValue::Value() const;
template CNTK_API const size_t& DictionaryValue::Value() const;
template CNTK_API const float& DictionaryValue::Value() const;
template CNTK_API const double& DictionaryValue::Value() const;
template CNTK_API const std::wstring& DictionaryValue::Value() const;
template CNTK_API const NDShape& DictionaryValue::Value() const;
template CNTK_API const Axis& DictionaryValue::Value() const;
template CNTK_API const std::vector<DictionaryValue>& DictionaryValue::Value() const;
template CNTK_API const Dictionary& DictionaryValue::Value() const;
template CNTK_API const NDArrayView& DictionaryValue::Value() const;
template CNTK_API const TrainingParameterSchedule<double>& DictionaryValue::Value() const;

DictionaryValue::Type DictionaryValue::ValueType() const {
    return m_payload ? static_cast<Type>(m_payload->held.index()) : Type::None;
}

const char* DictionaryValue::TypeName(Type type) {
    static constexpr std::array kNames = {"None",
                                          "Bool",
                                          "Int",
                                          "SizeT",
                                          "Float",
                                          "Double",
                                          "String",
                                          "NDShape",
                                          "Axis",
                                          "Vector",
                                          "Dictionary",
                                          "NDArrayView",
                                          "TrainingParameterSchedule"};
    return kNames.at(static_cast<size_t>(type));
}

bool DictionaryValue::operator==(const DictionaryValue& other) const {
    return ValueType() == other.ValueType() && (!HasValue() || m_payload->held == other.m_payload->held);
}

const DictionaryValue& Dictionary::operator[](const std::wstring& key) const {
    const auto found = m_entries.find(key);
    if (found == m_entries.end()) Throw<std::out_of_range>("The key '{}' is missing.", Utf8(key));
    return found->second;
}

std::unordered_set<std::wstring> Dictionary::Keys() const {
    std::unordered_set<std::wstring> keys;
    for (const auto& [key, value] : m_entries) keys.insert(key);
    return keys;
}

void Dictionary::Add(const Dictionary& other) {
    for (const auto& [key, value] : other)
        if (Contains(key)) Reject("Dictionary::Add: both dictionaries have the key '{}'.", Utf8(key));
    m_entries.insert(other.begin(), other.end());
}

}  // namespace CNTK
