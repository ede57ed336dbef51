// The numbers of a tensor, in whichever of three ways the file has them.
#include <algorithm>
#include <charconv>
#include <cstring>
#include <fstream>

#include "core/data_type.h"
#include "onnx.pb.h"
#include "serialize/onnx_import/model.h"
#include "tensor/array_state.h"

namespace CNTK::imported {
namespace {

namespace fs = std::filesystem;
using detail::Fail;
using Message = ::onnx::TensorProto;

bool LiesIn(const fs::path& file, const fs::path& folder) {
    return std::ranges::mismatch(folder, file).in1 == folder.end();
}

// A cache of downloads links both the model and its data to files in one other folder, so that one counts too.
fs::path ExternalFile(const std::string& location, const Origin& origin) {
    if (!origin) Fail("its numbers are in the file '{}', so the model must be loaded from its own file.", location);
    std::error_code error;
    const fs::path folder = fs::canonical(fs::absolute(*origin, error).parent_path(), error);
    const bool staysInside =
        location.find('\0') == std::string::npos && LiesIn((folder / location).lexically_normal(), folder);
    const fs::path file = staysInside ? fs::canonical(folder / location, error) : fs::path();
    if (error) Fail("its numbers are in the file '{}': {}.", location, error.message());
    if (!staysInside || !(LiesIn(file, folder) || LiesIn(file, fs::canonical(*origin, error).parent_path())) || error)
        Fail("its numbers are in '{}', which is outside the model's folder.", location);
    if (!fs::is_regular_file(file, error)) Fail("its numbers are in '{}', which is not a file.", location);
    return file;
}

// At the tensor's first byte, once the file is seen to have them all.
std::ifstream OpenExternal(const Message& message, const Origin& origin, size_t bytes) {
    std::string location;
    std::uint64_t offset = 0, length = bytes;
    for (const ::onnx::StringStringEntryProto& entry : message.external_data()) {
        const std::string& text = entry.value();
        if (entry.key() == "location") location = text;
        if (entry.key() != "offset" && entry.key() != "length") continue;
        const auto [end, error] =
            std::from_chars(text.data(), text.data() + text.size(), entry.key() == "offset" ? offset : length);
        if (error != std::errc() || end != text.data() + text.size())
            Fail("its {} '{}' is not a number.", entry.key(), text);
    }
    std::ifstream file(ExternalFile(location, origin), std::ios::binary | std::ios::ate);
    if (!file) Fail("its numbers are in the file '{}', which cannot be read.", location);
    const auto size = static_cast<std::uint64_t>(file.tellg());
    if (length != bytes || offset > size || bytes > size - offset)
        Fail("it needs {} bytes, but is given {} from {} on in '{}', which has {}.", bytes, length, offset, location,
             size);
    file.seekg(static_cast<std::streamoff>(offset));
    return file;
}

// The narrow types are all in the list of int32, and Float16 as its bits.
template <typename T>
std::string BytesOfList(const Message& message) {
    const auto bytesAs = [](const auto& list, auto element) {
        const std::vector<decltype(element)> numbers(list.begin(), list.end());
        return numbers.empty()
                   ? ""
                   : std::string(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof element);
    };
    if (std::is_same_v<T, float>) return bytesAs(message.float_data(), float{});
    if (std::is_same_v<T, double>) return bytesAs(message.double_data(), double{});
    if (sizeof(T) == 8) return bytesAs(message.int64_data(), std::int64_t{});
    if (sizeof(T) == 4) return bytesAs(message.int32_data(), std::int32_t{});
    return sizeof(T) == 2 ? bytesAs(message.int32_data(), std::uint16_t{})
                          : bytesAs(message.int32_data(), std::uint8_t{});
}

}  // namespace

NDArrayViewPtr ReadTensor(Message& message, const Origin& origin) {
    const DataType type = TypeOfCode(message.data_type());
    if (std::cmp_greater(message.dims_size(), kMaxTensorRank) ||
        std::ranges::any_of(message.dims(), [](auto size) { return size < 0; }))
        Fail("it must have at most {} sizes, and none below 0.", kMaxTensorRank);
    const NDShape shape = std::vector<size_t>(message.dims().rbegin(), message.dims().rend());
    const size_t bytes = shape.TotalSize() * DataTypeSize(type);

    std::ifstream file;
    std::string own;
    if (message.data_location() == Message::EXTERNAL) {
        file = OpenExternal(message, origin, bytes);
    } else {
        own.swap(*message.mutable_raw_data());
        if (own.empty()) own = detail::WithElementType(type, [&]<typename T>(T) { return BytesOfList<T>(message); });
        if (own.size() != bytes) Fail("it has {} bytes, but its shape needs {}.", own.size(), bytes);
    }
    // Any byte but 0 is true.
    NDArrayViewPtr array = detail::UninitializedArray(type == DataType::Bool ? DataType::UInt8 : type, shape,
                                                      DeviceDescriptor::CPUDevice());
    auto* data = reinterpret_cast<char*>(array->State().WritableDense());
    std::ranges::copy(own, data);
    if (file.is_open() && !file.read(data, static_cast<std::streamsize>(bytes))) Fail("its file ends early.");
    return type == DataType::Bool ? detail::ConvertedArray(*array, type) : array;
}

}  // namespace CNTK::imported
