// From bytes to dictionaries. No size in the input is trusted: memory grows only as bytes arrive.
#include <algorithm>
#include <cstring>
#include <istream>
#include <span>

#include "core/error.h"
#include "serialize/model/wire.h"
#include "tensor/array_state.h"
#include "wire.pb.h"

namespace CNTK::detail {
namespace {

namespace wire = cntkcore::wire;
using Type = DictionaryValue::Type;

constexpr const char* kNotOurs = "it is damaged, or is not in CNTK's format.";
constexpr size_t kBytesPerRead = size_t{1} << 20;

std::string ReadBytes(std::istream& stream, size_t count) {
    std::string bytes;
    while (bytes.size() < count) {
        const size_t done = bytes.size();
        bytes.resize(std::min(count, done + kBytesPerRead));
        if (!stream.read(&bytes[done], static_cast<std::streamsize>(bytes.size() - done)))
            Fail("it ends {} bytes early.", count - done - stream.gcount());
    }
    return bytes;
}

NDShape ShapeOf(const wire::Shape& message) {
    return std::vector<size_t>(message.dimensions().begin(), message.dimensions().end());
}

Axis AxisOf(const wire::Axis& message) {
    const Axis indexed(message.index());
    return indexed.IsDynamicAxis() ? Axis(Wide(message.name()), message.ordered()) : indexed;
}

DictionaryValue ArrayOf(DataType type, const NDShape& shape, std::span<const std::byte> elements) {
    // The view is only copied from, but a copy of a read-only one could not become a parameter.
    const NDArrayView stored(StoredType(type), shape, const_cast<std::byte*>(elements.data()), elements.size(),
                             DeviceDescriptor::CPUDevice(), false);
    return type == StoredType(type) ? DictionaryValue(stored) : DictionaryValue(*ConvertedArray(stored, type));
}

template <typename List>
std::span<const std::byte> BytesOf(const List& list) {
    return std::as_bytes(std::span(list.data(), list.size()));
}

class Decoder {
public:
    explicit Decoder(std::istream& stream) : m_stream(stream) {}

    template <typename Message>
    auto Read() {
        const int first = m_stream.peek();
        if (first == std::istream::traits_type::eof()) Fail("it is empty.");
        // No message starts with this byte, which would open a protobuf group.
        m_isLarge = first == kLargeFormMagic[0];
        Message message;
        if (!(m_isLarge ? message.ParseFromString(ReadLargeMessage()) : message.ParseFromIstream(&m_stream)))
            Fail(kNotOurs);
        return Convert(message, 0);
    }

private:
    std::string ReadLargeMessage() {
        if (ReadBytes(m_stream, kLargeFormMagic.size()) != kLargeFormMagic) Fail(kNotOurs);
        std::uint32_t length = 0;
        std::memcpy(&length, ReadBytes(m_stream, sizeof length).data(), sizeof length);
        return ReadBytes(m_stream, length);
    }

    Dictionary Convert(const wire::Dictionary& message, size_t depth) {
        const size_t inner = Deeper(depth);
        Dictionary dictionary;
        for (const wire::Dictionary::Entry& entry : message.entries())
            dictionary[Wide(entry.key())] = Convert(entry.value(), inner);
        return dictionary;
    }

    std::vector<DictionaryValue> Convert(const wire::List& message, size_t depth) {
        const size_t inner = Deeper(depth);
        std::vector<DictionaryValue> items;
        items.reserve(message.items_size());
        for (const wire::Value& item : message.items()) items.push_back(Convert(item, inner));
        return items;
    }

    DictionaryValue Convert(const wire::Value& message, size_t depth) {
        switch (static_cast<Type>(message.type())) {
            case Type::Bool: return message.flag();
            case Type::Int: return message.integer();
            case Type::SizeT: return size_t{message.count()};
            case Type::Float: return message.single_precision();
            case Type::Double: return message.double_precision();
            case Type::String: return Wide(message.text());
            case Type::NDShape: return ShapeOf(message.shape());
            case Type::Axis: return AxisOf(message.axis());
            case Type::Vector: return Convert(message.list(), depth);
            case Type::Dictionary: return Convert(message.dictionary(), depth);
            case Type::NDArrayView: return Convert(message.array());
            default: return {};
        }
    }

    DictionaryValue Convert(const wire::Array& message) {
        switch (static_cast<DataType>(message.type())) {
            case DataType::Float:
            case DataType::Float16: return WithElements(message, BytesOf(message.floats().elements()));
            case DataType::Double: return WithElements(message, BytesOf(message.doubles().elements()));
            case DataType::Int8:
            case DataType::Int32:
            case DataType::Int64:
            case DataType::UInt8:
            case DataType::Bool: return WithElements(message, BytesOf(message.bytes().elements()));
            case DataType::Int16: {
                const auto& wide = message.int16s().elements();
                return WithElements(message, BytesOf(std::vector<std::int16_t>(wide.begin(), wide.end())));
            }
            default: Fail("an array has the unknown data type {}.", message.type());
        }
    }

    DictionaryValue WithElements(const wire::Array& message, std::span<const std::byte> elements) {
        const auto type = static_cast<DataType>(message.type());
        const NDShape shape = ShapeOf(message.shape());
        const size_t elementBytes = DataTypeSize(StoredType(type)), bytes = shape.TotalSize() * elementBytes;
        if (elements.size() == bytes) return ArrayOf(type, shape, elements);
        if (!m_isLarge || type == DataType::Int16)
            Fail("an array of the shape {} has {} elements.", shape, elements.size() / elementBytes);
        return ArrayOf(type, shape, BytesOf(ReadBytes(m_stream, bytes)));
    }

    std::istream& m_stream;
    bool m_isLarge = false;
};

}  // namespace

Dictionary DecodeDictionary(std::istream& stream) { return Decoder(stream).Read<wire::Dictionary>(); }
DictionaryValue DecodeValue(std::istream& stream) { return Decoder(stream).Read<wire::Value>(); }

}  // namespace CNTK::detail
