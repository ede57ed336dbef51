// From dictionaries to bytes.
#include <algorithm>
#include <climits>
#include <map>
#include <ostream>

#include "core/error.h"
#include "serialize/model/wire.h"
#include "tensor/array_state.h"
#include "wire.pb.h"

namespace CNTK::detail {
namespace {

namespace wire = cntkcore::wire;
using Type = DictionaryValue::Type;

constexpr size_t kContainerVersion = 2;
constexpr size_t kMaxMessageBytes = INT_MAX - 1;

// Covers the tags and lengths that an array's elements add to the messages around them, however deep.
constexpr size_t kArrayOverhead = 512;

void Fill(wire::Shape& message, const NDShape& shape) {
    message.mutable_dimensions()->Add(shape.Dimensions().begin(), shape.Dimensions().end());
}

void Fill(wire::Axis& message, const Axis& axis) {
    message.set_index(axis.StaticAxisIndex(false));
    message.set_name(Utf8(axis.Name()));
    message.set_ordered(axis.IsOrdered());
}

NDArrayViewPtr AsStored(const NDArrayView& array) {
    const DataType type = StoredType(array.GetDataType());
    NDArrayViewPtr stored = array.Alias();
    stored->ChangeDevice(DeviceDescriptor::CPUDevice());
    return type == array.GetDataType() ? InFormat(*stored, StorageFormat::Dense) : ConvertedArray(*stored, type);
}

void FillElements(wire::Array& message, const NDArrayView& array) {
    const NDArrayViewPtr stored = AsStored(array);
    const size_t count = array.Shape().TotalSize();
    const auto append = [&](auto& list, const auto* first) { list.mutable_elements()->Add(first, first + count); };
    switch (stored->GetDataType()) {
        case DataType::Float: return append(*message.mutable_floats(), stored->DataBuffer<float>());
        case DataType::Double: return append(*message.mutable_doubles(), stored->DataBuffer<double>());
        case DataType::Int16: return append(*message.mutable_int16s(), stored->DataBuffer<std::int16_t>());
        default: return message.mutable_bytes()->set_elements(stored->State().Dense(), stored->State().DenseBytes());
    }
}

// Builds a message without its arrays' elements, and then writes whichever form has room for them.
class Encoder {
public:
    template <typename Message, typename Source>
    void Write(std::ostream& stream, const Source& source) {
        Message message;
        FillNested(message, source, 0);
        const size_t messageBytes = message.ByteSizeLong();
        if (messageBytes > kMaxMessageBytes) Fail("text, lists and Int16 arrays may take only 2 GB together.");
        if (messageBytes + m_elementBytes > kMaxMessageBytes) return WriteLarge(stream, message);
        for (const auto& [place, array] : m_arrays) FillElements(*place, *array);
        message.SerializeToOstream(&stream);
    }

private:
    void WriteLarge(std::ostream& stream, const google::protobuf::MessageLite& message) const {
        const auto length = static_cast<std::uint32_t>(message.ByteSizeLong());
        stream << kLargeFormMagic;
        stream.write(reinterpret_cast<const char*>(&length), sizeof length);
        message.SerializeToOstream(&stream);
        for (const auto& [place, array] : m_arrays) {
            const NDArrayViewPtr stored = AsStored(*array);
            stream.write(reinterpret_cast<const char*>(stored->State().Dense()),
                         static_cast<std::streamsize>(stored->State().DenseBytes()));
        }
    }

    void FillNested(wire::Dictionary& message, const Dictionary& dictionary, size_t depth) {
        const size_t inner = Deeper(depth);
        std::map<std::wstring_view, const DictionaryValue*> sorted;
        for (const auto& [key, value] : dictionary) sorted.emplace(key, &value);
        message.set_version(kContainerVersion);
        for (const auto& [key, value] : sorted) {
            wire::Dictionary::Entry& entry = *message.add_entries();
            entry.set_key(Utf8(key));
            FillNested(*entry.mutable_value(), *value, inner);
        }
    }

    void FillNested(wire::List& message, const std::vector<DictionaryValue>& items, size_t depth) {
        const size_t inner = Deeper(depth);
        for (const DictionaryValue& item : items) FillNested(*message.add_items(), item, inner);
    }

    void FillNested(wire::Value& message, const DictionaryValue& value, size_t depth) {
        message.set_version(kContainerVersion);
        message.set_type(static_cast<unsigned>(value.ValueType()));
        switch (value.ValueType()) {
            case Type::None: return;
            case Type::Bool: return message.set_flag(value.Value<bool>());
            case Type::Int: return message.set_integer(value.Value<int>());
            case Type::SizeT: return message.set_count(value.Value<size_t>());
            case Type::Float: return message.set_single_precision(value.Value<float>());
            case Type::Double: return message.set_double_precision(value.Value<double>());
            case Type::String: return message.set_text(Utf8(value.Value<std::wstring>()));
            case Type::NDShape: return Fill(*message.mutable_shape(), value.Value<NDShape>());
            case Type::Axis: return Fill(*message.mutable_axis(), value.Value<Axis>());
            case Type::Vector:
                return FillNested(*message.mutable_list(), value.Value<std::vector<DictionaryValue>>(), depth);
            case Type::Dictionary: return FillNested(*message.mutable_dictionary(), value.Value<Dictionary>(), depth);
            case Type::NDArrayView: return Announce(*message.mutable_array(), value.Value<NDArrayView>());
            case Type::TrainingParameterSchedule:
                Reject("files cannot hold a schedule. Store its Serialize() instead.");
        }
    }

    void Announce(wire::Array& message, const NDArrayView& array) {
        message.set_type(static_cast<unsigned>(array.GetDataType()));
        Fill(*message.mutable_shape(), array.Shape());
        // CNTK cannot read these back from behind the message.
        if (array.GetDataType() == DataType::Int16) return FillElements(message, array);
        m_arrays.emplace_back(&message, &array);
        m_elementBytes += array.Shape().TotalSize() * DataTypeSize(StoredType(array.GetDataType())) + kArrayOverhead;
    }

    std::vector<std::pair<wire::Array*, const NDArrayView*>> m_arrays;
    size_t m_elementBytes = 0;
};

}  // namespace

void Encode(std::ostream& stream, const Dictionary& dictionary) {
    Encoder().Write<wire::Dictionary>(stream, dictionary);
}

void Encode(std::ostream& stream, const DictionaryValue& value) { Encoder().Write<wire::Value>(stream, value); }

}  // namespace CNTK::detail
