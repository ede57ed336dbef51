// The members of Function that save and load.
#include <istream>
#include <sstream>

#include "cntk/bindings.h"
#include "graph/function_state.h"
#include "serialize/files.h"
#include "serialize/legacy/network.h"
#include "serialize/model/model.h"
#include "serialize/model/records.h"
#include "serialize/model/wire.h"
#include "serialize/onnx/export.h"

namespace CNTK {

using namespace detail;
using namespace std::string_view_literals;

namespace {

// "BCN" in UTF-16.
constexpr std::string_view kLegacyMagic = "B\0C\0N\0\0\0"sv;

// Lets a stream read memory in place.
struct MemoryBuffer : std::streambuf {
    MemoryBuffer(const char* bytes, size_t count) {
        char* first = const_cast<char*>(bytes);
        setg(first, first, first + count);
    }
};

Reading ModelInto(FunctionPtr& model, const DeviceDescriptor& device) {
    return [&model, device](std::istream& stream) {
        model = legacy::BeginsNetwork(stream) ? legacy::Convert(legacy::ReadNetwork(stream), device)
                                              : ReadModel(DecodeDictionary(stream), device);
    };
}

}  // namespace

void Function::Save(const std::wstring& path, ModelFormat format, bool externalParameterFiles) const {
    if (format == ModelFormat::ONNX) return onnx::Export(*this, path, externalParameterFiles);
    StagedFile(path, [&](std::ostream& file) { Encode(file, WriteModel(*this)); }).Commit();
}

void Function::Save(std::vector<unsigned char>& bytes) const {
    std::ostringstream stream;
    if (!(stream << WriteModel(*this))) Fail("Cannot save {} to a buffer: out of memory.", Describe(*this));
    bytes.assign(stream.view().begin(), stream.view().end());
}

FunctionPtr Function::Load(const std::wstring& path, const DeviceDescriptor& device, ModelFormat format) {
    if (format != ModelFormat::CNTKv2) Reject("'{}': loading ONNX is not supported, only saving it.", Utf8(path));
    FunctionPtr model;
    ReadFile(path, ModelInto(model, device));
    return model;
}

FunctionPtr Function::Load(const char* bytes, size_t count, const DeviceDescriptor& device) {
    if (bytes == nullptr || count == 0) Reject("Cannot load from the buffer: it is null or empty.");
    if (std::string_view(bytes, count).starts_with(kLegacyMagic))
        Reject("Cannot load from the buffer: it holds a version 1 (BrainScript) model, which loads from a file.");
    MemoryBuffer buffer(bytes, count);
    std::istream stream(&buffer);
    FunctionPtr model;
    ReadStream(stream, "from the buffer", ModelInto(model, device));
    return model;
}

FunctionPtr Function::Load(std::istream& stream, const DeviceDescriptor& device) {
    FunctionPtr model;
    ReadStream(stream, "from the stream", ModelInto(model, device));
    return model;
}

void Internal::SaveAsLegacyModel(const FunctionPtr& /*model*/, const std::wstring& path) {
    Throw<std::logic_error>("Cannot save '{}': writing version 1 models is not supported. Use Function::Save.",
                            Utf8(path));
}

Dictionary Function::Serialize() const {
    if (IsComposite()) return WriteModel(*this);
    const std::scoped_lock lock(State().mutex);
    return Attributes();
}

FunctionPtr Function::Deserialize(const Dictionary& model, const DeviceDescriptor& device) {
    return WithContext([&] { return ReadModel(Dictionary(model), device); },
                       [] { return "Cannot deserialize the dictionary"; });
}

size_t Function::CurrentVersion() const {
    Throw<std::logic_error>("{} has no version: it does not override CurrentVersion.", Describe(*this));
}

size_t BuiltInFunction::CurrentVersion() const { return (IsComposite() ? kCompositeRecord : kPrimitiveRecord).version; }

}  // namespace CNTK
