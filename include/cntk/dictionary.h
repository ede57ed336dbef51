// DictionaryValue and Dictionary.
#pragma once

#include <iosfwd>
#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "cntk/axis.h"
#include "cntk/common.h"
#include "cntk/shape.h"

namespace CNTK {

/// A value of one of a few types, or none. Copies are deep.
class CNTK_API DictionaryValue final {
public:
    /// The numbers are stored in files.
    enum class Type : unsigned {
        None,
        Bool,
        Int,
        SizeT,
        Float,
        Double,
        String,
        NDShape,
        Axis,
        Vector,
        Dictionary,
        NDArrayView,
        TrainingParameterSchedule,
    };

    DictionaryValue();
    DictionaryValue(bool value);
    DictionaryValue(int value);
    DictionaryValue(size_t value);
    DictionaryValue(float value);
    DictionaryValue(double value);
    DictionaryValue(std::wstring value);
    DictionaryValue(const wchar_t* value);
    DictionaryValue(NDShape value);
    DictionaryValue(Axis value);
    DictionaryValue(std::vector<DictionaryValue> value);
    DictionaryValue(Dictionary value);
    DictionaryValue(const NDArrayView& value);
    DictionaryValue(const TrainingParameterSchedule<double>& value);
    /// Other pointers, narrow strings among them, would otherwise be stored as `true`.
    DictionaryValue(const void*) = delete;

    DictionaryValue(const DictionaryValue& other);
    DictionaryValue(DictionaryValue&& other) noexcept;
    DictionaryValue& operator=(const DictionaryValue& other);
    DictionaryValue& operator=(DictionaryValue&& other) noexcept;
    ~DictionaryValue();

    /// The value. Throws `std::runtime_error` unless `T` is exactly its type.
    template <typename T>
    const T& Value() const;
    template <typename T>
    T& Value() {
        return const_cast<T&>(static_cast<const DictionaryValue&>(*this).Value<T>());
    }

    bool HasValue() const { return ValueType() != Type::None; }
    Type ValueType() const;
    /// The enumerator's name.
    static const char* TypeName(Type type);

    bool operator==(const DictionaryValue& other) const;
    bool operator!=(const DictionaryValue& other) const { return !(*this == other); }

    /// Writes CNTK's binary form. The file is replaced whole or not at all.
    void Save(const std::wstring& path) const;
    static DictionaryValue Load(const std::wstring& path);

private:
    struct Payload;
    std::unique_ptr<Payload> m_payload;
};

/// Values by name: the form of attributes, options, models and checkpoints. Copies are deep.
class CNTK_API Dictionary {
public:
    using DictionaryIterator = std::unordered_map<std::wstring, DictionaryValue>::iterator;
    using ConstDictionaryIterator = std::unordered_map<std::wstring, DictionaryValue>::const_iterator;

    Dictionary() {}  // NOLINT(modernize-use-equals-default): `const Dictionary empty;` needs it in C++14.

    /// Inserts an empty value if the key is absent.
    DictionaryValue& operator[](const std::wstring& key) { return m_entries[key]; }
    /// Throws `std::out_of_range` if the key is absent.
    const DictionaryValue& operator[](const std::wstring& key) const;

    bool Contains(const std::wstring& key) const { return m_entries.count(key) != 0; }
    size_t Size() const { return m_entries.size(); }
    std::unordered_set<std::wstring> Keys() const;

    /// The value under `key`, or `fallback` itself if there is none.
    template <typename T>
    const T& GetOrElse(const std::wstring& key, const T& fallback) const {
        return Contains(key) ? (*this)[key].Value<T>() : fallback;  // NOLINT(bugprone-return-const-ref-from-parameter)
    }

    /// Merges another dictionary in. A key that both have throws `std::invalid_argument`, and nothing changes.
    void Add(const Dictionary& other);
    /// Sets one or more keys, each followed by its value.
    void Add(const std::wstring& key, const DictionaryValue& value) { m_entries[key] = value; }
    template <typename... More>
    void Add(const std::wstring& key, const DictionaryValue& value, const std::wstring& nextKey, const More&... more) {
        Add(key, value);
        Add(nextKey, more...);
    }

    // NOLINTBEGIN(readability-identifier-naming)
    DictionaryIterator begin() const { return m_entries.begin(); }
    DictionaryIterator end() const { return m_entries.end(); }
    ConstDictionaryIterator cbegin() const { return m_entries.cbegin(); }
    ConstDictionaryIterator cend() const { return m_entries.cend(); }
    // NOLINTEND(readability-identifier-naming)

    bool operator==(const Dictionary& other) const { return m_entries == other.m_entries; }
    bool operator!=(const Dictionary& other) const { return !(*this == other); }

    /// Writes CNTK's binary form. The file is replaced whole or not at all.
    void Save(const std::wstring& path) const;
    static Dictionary Load(const std::wstring& path);

private:
    // Mutable because CNTK's `begin() const` gives a writable iterator.
    mutable std::unordered_map<std::wstring, DictionaryValue> m_entries;
};

/// Write the binary form, and read it from the rest of a stream.
CNTK_API std::ostream& operator<<(std::ostream& stream, const DictionaryValue& value);
CNTK_API std::istream& operator>>(std::istream& stream, DictionaryValue& value);
CNTK_API std::ostream& operator<<(std::ostream& stream, const Dictionary& dictionary);
CNTK_API std::istream& operator>>(std::istream& stream, Dictionary& dictionary);

}  // namespace CNTK
