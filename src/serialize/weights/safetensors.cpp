// A safetensors file has the length of its header in eight bytes, the header in JSON, and then the elements:
//
//     {"name": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}, "__metadata__": {...}}
#include <algorithm>
#include <bit>
#include <istream>
#include <nlohmann/json.hpp>
#include <ostream>
#include <set>

#include "cntk/weights.h"
#include "core/data_type.h"
#include "graph/variable_fields.h"
#include "serialize/files.h"
#include "serialize/other_formats.h"
#include "tensor/array_state.h"

namespace CNTK {

using namespace detail;
using Json = nlohmann::json;

namespace {

constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;
constexpr int kMaxHeaderDepth = 16;
constexpr std::string_view kMetadata = "__metadata__", kBFloat16 = "BF16";

using TypeName = std::pair<DataType, std::string_view>;
constexpr TypeName kTypeNames[] = {
    {DataType::Float, "F32"}, {DataType::Double, "F64"}, {DataType::Float16, "F16"},
    {DataType::Int8, "I8"},   {DataType::Int16, "I16"},  {DataType::Int32, "I32"},
    {DataType::Int64, "I64"}, {DataType::UInt8, "U8"},   {DataType::Bool, "BOOL"},
};

// ---- bfloat16, which is the upper half of a float. Here it travels as Int16. ----

NDArrayViewPtr FromBFloat16(const NDArrayView& halves) {
    NDArrayViewPtr floats = UninitializedArray(DataType::Float, halves.Shape(), DeviceDescriptor::CPUDevice());
    const auto* first = halves.DataBuffer<std::int16_t>();
    std::transform(first, first + halves.Shape().TotalSize(),
                   reinterpret_cast<std::uint32_t*>(floats->State().WritableDense()),
                   [](std::int16_t half) { return static_cast<std::uint32_t>(half) << 16; });
    return floats;
}

NDArrayViewPtr ToBFloat16(const NDArrayView& floats) {
    NDArrayViewPtr halves = UninitializedArray(DataType::Int16, floats.Shape(), DeviceDescriptor::CPUDevice());
    const auto* first = reinterpret_cast<const float*>(floats.State().Dense());
    std::transform(
        first, first + floats.Shape().TotalSize(), reinterpret_cast<std::uint16_t*>(halves->State().WritableDense()),
        [](float number) {
            // To nearest, and ties to even. A NaN could carry over into another number.
            const auto bits = std::bit_cast<std::uint32_t>(number);
            return static_cast<std::uint16_t>(std::isnan(number) ? 0x7FC0 : (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
        });
    return halves;
}

// ---- Reading ----

struct Entry {
    std::string name;
    DataType type;
    bool isBFloat16;
    NDShape shape;
    size_t begin, end;
};

std::vector<size_t> Counts(const Json& list) {
    if (!list.is_array() || !std::all_of(list.begin(), list.end(), std::mem_fn(&Json::is_number_unsigned)))
        Fail("its shape and its offsets must be lists of whole numbers from 0 on.");
    return list.get<std::vector<size_t>>();
}

Entry ReadEntry(const std::string& name, const Json& record) {
    const auto typeName = record.at("dtype").get<std::string>();
    const auto* known = std::ranges::find(kTypeNames, typeName == kBFloat16 ? "I16" : typeName, &TypeName::second);
    if (known == std::end(kTypeNames)) Fail("the library has no type for its elements, {}.", typeName);
    const std::vector<size_t> sizes = Counts(record.at("shape")), offsets = Counts(record.at("data_offsets"));
    const NDShape shape = std::vector(sizes.rbegin(), sizes.rend());
    const size_t bytes = shape.TotalSize() * DataTypeSize(known->first);
    if (offsets.size() != 2 || offsets[1] < offsets[0] || offsets[1] - offsets[0] != bytes)
        Fail("its offsets do not span the {} bytes that its shape needs.", bytes);
    return {name, known->first, typeName == kBFloat16, shape, offsets[0], offsets[1]};
}

std::vector<Entry> ReadHeader(const std::string& text) try {
    std::set<std::string> names;
    const Json header = Json::parse(text, [&](int depth, Json::parse_event_t event, const Json& parsed) {
        if (depth > kMaxHeaderDepth) Fail("its header nests more than {} deep.", kMaxHeaderDepth);
        if (depth == 1 && event == Json::parse_event_t::key && !names.insert(parsed.get<std::string>()).second)
            Fail("its header lists '{}' twice.", parsed.get<std::string>());
        return true;
    });
    if (!header.is_object()) Fail("its header is not a JSON object.");
    std::vector<Entry> entries;
    for (const auto& item : header.items())
        if (item.key() != kMetadata)
            entries.push_back(WithContext([&] { return ReadEntry(item.key(), item.value()); },
                                          [&] { return fmt::format("the array '{}'", item.key()); }));
    std::ranges::sort(entries, {}, [](const Entry& entry) { return std::pair(entry.begin, entry.end); });
    return entries;
} catch (const Json::exception& error) {
    Fail("its header is not that of a safetensors file: {}", error.what());
}

// No size is trusted until the file is seen to have that many bytes.
std::vector<Entry> ReadEntries(std::istream& stream) {
    const auto fileBytes = static_cast<std::uint64_t>(stream.seekg(0, std::ios::end).tellg());
    std::uint64_t headerBytes = 0;
    if (!stream.seekg(0).read(reinterpret_cast<char*>(&headerBytes), sizeof headerBytes) ||
        headerBytes > std::min(kMaxHeaderBytes, fileBytes - sizeof headerBytes))
        Fail("it is not a safetensors file, or is cut short: it has {} bytes, and claims a header of {}.", fileBytes,
             headerBytes);
    std::string text(headerBytes, '\0');
    stream.read(text.data(), std::ssize(text));
    std::vector<Entry> entries = ReadHeader(text);

    size_t end = 0;
    for (const Entry& entry : entries)
        if (std::exchange(end, entry.end) != entry.begin)
            Fail("the array '{}' overlaps another, or follows a gap.", entry.name);
    if (const std::uint64_t rest = fileBytes - sizeof headerBytes - headerBytes; end != rest)
        Fail("its arrays take {} bytes, but {} follow its header.", end, rest);
    return entries;
}

NDArrayViewPtr ReadArray(std::istream& stream, const Entry& entry) {
    const bool isBool = entry.type == DataType::Bool;
    NDArrayViewPtr array =
        UninitializedArray(isBool ? DataType::UInt8 : entry.type, entry.shape, DeviceDescriptor::CPUDevice());
    if (!stream.read(reinterpret_cast<char*>(array->State().WritableDense()),
                     static_cast<std::streamsize>(entry.end - entry.begin)))
        Fail("it ends within the array '{}'.", entry.name);
    if (isBool) return ConvertedArray(*array, DataType::Bool);
    return entry.isBFloat16 ? FromBFloat16(*array) : array;
}

// ---- Writing ----

struct Outgoing {
    std::string name;
    NDArrayViewPtr array;
    StoredPrecision precision;

    bool IsBFloat16() const { return precision == StoredPrecision::BFloat16; }
    DataType Type() const {
        if (precision == StoredPrecision::AsTheyAre) return array->GetDataType();
        return precision == StoredPrecision::Float16 ? DataType::Float16 : DataType::Float;
    }
    size_t ElementBytes() const { return IsBFloat16() ? 2 : DataTypeSize(Type()); }

    NDArrayViewPtr Elements() const {
        if (Type() == array->GetDataType() && !IsBFloat16()) return InFormat(*array, StorageFormat::Dense);
        const NDArrayViewPtr converted = ConvertedArray(*array, Type());
        return IsBFloat16() ? ToBFloat16(*converted) : converted;
    }
};

std::string HeaderFor(const std::vector<Outgoing>& arrays) {
    Json header = Json::object();
    size_t end = 0;
    for (const Outgoing& each : arrays) {
        const std::vector<size_t>& sizes = each.array->Shape().Dimensions();
        const size_t begin = std::exchange(end, end + each.array->Shape().TotalSize() * each.ElementBytes());
        header[each.name] = {
            {"dtype",
             each.IsBFloat16() ? kBFloat16 : std::ranges::find(kTypeNames, each.Type(), &TypeName::first)->second},
            {"shape", std::vector(sizes.rbegin(), sizes.rend())},
            {"data_offsets", {begin, end}}};
    }
    std::string text = header.dump();
    text.resize((text.size() + 7) / 8 * 8, ' ');
    return text;
}

}  // namespace

NamedArrays ReadSafetensors(const std::wstring& path) {
    NamedArrays arrays;
    ReadFile(path, [&](std::istream& stream) {
        std::vector<Entry> entries;
        ReadOrNameFormat(
            stream,
            [&] {
                entries = ReadEntries(stream);
                return true;
            },
            kSafetensors);
        for (const Entry& entry : entries) arrays[Wide(entry.name)] = ReadArray(stream, entry);
    });
    return arrays;
}

void WriteSafetensors(const std::wstring& path, const NamedArrays& arrays, StoredPrecision precision) {
    std::vector<Outgoing> all;
    for (const auto& [name, array] : arrays) {
        if (!array || Utf8(name) == kMetadata)
            Reject("WriteSafetensors: '{}' is null, or the format's own name.", Utf8(name));
        all.push_back({Utf8(name), array, IsReal(array->GetDataType()) ? precision : StoredPrecision::AsTheyAre});
    }
    // The widest go first, so that each is aligned for readers that map the file.
    std::ranges::stable_sort(all, std::greater(), &Outgoing::ElementBytes);
    const std::string header = HeaderFor(all);
    StagedFile(path, [&](std::ostream& stream) {
        const std::uint64_t headerBytes = header.size();
        stream.write(reinterpret_cast<const char*>(&headerBytes), sizeof headerBytes) << header;
        for (const Outgoing& each : all) {
            const NDArrayViewPtr elements = each.Elements();
            stream.write(reinterpret_cast<const char*>(elements->State().Dense()),
                         static_cast<std::streamsize>(elements->State().DenseBytes()));
        }
    }).Commit();
}

}  // namespace CNTK
