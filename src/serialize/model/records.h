// The vocabulary of a saved model, which is a Dictionary that lists a record for each leaf and each node.
#pragma once

#include <string>
#include <vector>

#include "core/error.h"
#include "tensor/dictionary_lists.h"

namespace CNTK::detail {

/// What a record describes, and the version of it that CNTK 2.7 writes.
struct RecordType {
    const wchar_t* name;
    size_t version;
};

constexpr RecordType kCompositeRecord{L"CompositeFunction", 3};
constexpr RecordType kVariableRecord{L"Variable", 1};
constexpr RecordType kPrimitiveRecord{L"PrimitiveFunction", 24};
constexpr RecordType kUserFunctionRecord{L"UserDefinedFunction", 0};

namespace key {

constexpr const wchar_t* kVersion = L"version";
constexpr const wchar_t* kType = L"type";
constexpr const wchar_t* kUid = L"uid";
constexpr const wchar_t* kName = L"name";
constexpr const wchar_t* kInputs = L"inputs";  ///< A composite's variable records, or the uids of a node's operands.

constexpr const wchar_t* kRoot = L"root";
constexpr const wchar_t* kNodes = L"primitive_functions";

constexpr const wchar_t* kKind = L"kind";
constexpr const wchar_t* kDataType = L"data_type";
constexpr const wchar_t* kShape = L"shape";
constexpr const wchar_t* kDynamicAxes = L"dynamic_axis";
constexpr const wchar_t* kIsSparse = L"is_sparse";
constexpr const wchar_t* kNeedsGradient = L"needs_gradient";
constexpr const wchar_t* kValue = L"value";
constexpr const wchar_t* kDimensionNames = L"dimension_names";  ///< Optional. CNTK ignores it.

constexpr const wchar_t* kOp = L"op";
constexpr const wchar_t* kAttributes = L"attributes";
constexpr const wchar_t* kBlockOpName = L"block_function_op_name";
constexpr const wchar_t* kBlockBody = L"block_function_composite";
constexpr const wchar_t* kBlockPlaceholders = L"block_function_composite_arguments_map_keys";
constexpr const wchar_t* kBlockArguments = L"block_function_composite_arguments_map_values";

// An attribute.
constexpr const wchar_t* kNewDynamicAxes = L"newDynamicAxes";

}  // namespace key

/// The entries with which every record begins.
inline Dictionary NewRecord(const RecordType& type, const std::wstring& uid, const std::wstring& name) {
    Dictionary record;
    record.Add(key::kVersion, type.version, key::kType, type.name, key::kUid, uid);
    if (!name.empty()) record[key::kName] = name;
    return record;
}

/// Reads a dictionary from a file, in which any entry may be missing or of the wrong type.
class Record {
    // This comes first because its result type is deduced.
    template <typename Convert>
    decltype(auto) Read(const std::wstring& key, const Convert& convert) const {
        if (!Has(key)) Fail("the entry '{}' is missing.", Utf8(key));
        return WithContext([&]() -> decltype(auto) { return convert((*m_entries)[key]); },
                           [&] { return fmt::format("the entry '{}'", Utf8(key)); });
    }

public:
    explicit Record(const Dictionary& entries) : m_entries(&entries) {}

    bool Has(const std::wstring& key) const { return m_entries->Contains(key); }
    template <typename T>
    const T& Get(const std::wstring& key) const {
        return Read(key, [](const DictionaryValue& value) -> const T& { return value.Value<T>(); });
    }
    template <typename T>
    std::vector<T> List(const std::wstring& key) const {
        return Read(key, FromList<T>);
    }
    Record Inner(const std::wstring& key) const { return Record(Get<Dictionary>(key)); }
    std::vector<Record> InnerList(const std::wstring& key) const {
        return Read(key, [](const DictionaryValue& list) {
            std::vector<Record> records;
            for (const DictionaryValue& item : list.Value<std::vector<DictionaryValue>>())
                records.emplace_back(item.Value<Dictionary>());
            return records;
        });
    }

    bool Is(const RecordType& type) const { return Has(key::kType) && Get<std::wstring>(key::kType) == type.name; }
    size_t Version() const { return Get<size_t>(key::kVersion); }
    const std::wstring& Uid() const { return Get<std::wstring>(key::kUid); }
    std::wstring Name() const { return Has(key::kName) ? Get<std::wstring>(key::kName) : L""; }

private:
    const Dictionary* m_entries;
};

}  // namespace CNTK::detail
