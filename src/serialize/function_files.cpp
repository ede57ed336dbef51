// The members of Function that save and load.
#include <exception>
#include <functional>
#include <istream>
#include <sstream>

#include "cntk/bindings.h"
#include "graph/function_state.h"
#include "graph/user_code.h"
#include "serialize/files.h"
#include "serialize/legacy/network.h"
#include "serialize/model/model.h"
#include "serialize/model/records.h"
#include "serialize/model/wire.h"
#include "serialize/onnx/export.h"
#include "serialize/onnx_import/model.h"
#include "serialize/other_formats.h"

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

    pos_type seekoff(off_type offset, std::ios::seekdir from, std::ios::openmode /*which*/) override {
        char* origin = from == std::ios::beg ? eback() : from == std::ios::cur ? gptr() : egptr();
        if (offset < eback() - origin || offset > egptr() - origin) return -1;
        setg(eback(), origin + offset, egptr());
        return gptr() - eback();
    }
    pos_type seekpos(pos_type position, std::ios::openmode which) override {
        return seekoff(position, std::ios::beg, which);
    }
};

// The content decides, unless the format is ONNX.
FunctionPtr ReadAnyFormat(std::istream& stream, const DeviceDescriptor& device, ModelFormat format,
                          const imported::Origin& origin) {
    if (format == ModelFormat::ONNX || imported::BeginsOnnx(stream))
        return Import(imported::ReadFile(stream, origin), device);
    if (legacy::BeginsNetwork(stream)) return legacy::Convert(legacy::ReadNetwork(stream), device);
    Dictionary stored = DecodeDictionary(stream);
    if (stored.Contains(L"Learners")) Fail("it is a checkpoint's state. The model is in the file without '.ckp'.");
    return ReadModel(std::move(stored), device);
}

// `open` reports whatever its Reading throws as damage, so an exception from the user's code is carried past it.
FunctionPtr LoadModel(const DeviceDescriptor& device, const std::function<void(const Reading&)>& open,
                      ModelFormat format = ModelFormat::CNTKv2, const imported::Origin& file = std::nullopt) {
    FunctionPtr model;
    std::exception_ptr usersException;
    open([&](std::istream& stream) {
        const ExceptionOrigin origin;
        try {
            ReadOrNameFormat(
                stream, [&] { return (model = ReadAnyFormat(stream, device, format, file)) != nullptr; }, kOnnx);
        } catch (const std::exception&) {
            if (!origin.IsUserCode()) throw;
            usersException = std::current_exception();
        }
    });
    if (usersException) std::rethrow_exception(usersException);
    return model;
}

}  // namespace

void Function::Save(const std::wstring& path, ModelFormat format, bool externalParameterFiles) const {
    if (format == ModelFormat::ONNX) return onnx::Export(*this, path, externalParameterFiles);
    const Dictionary model = WithContextOnOurErrors([&] { return WriteModel(*this); },
                                                    [&] { return fmt::format("Cannot save '{}'", Utf8(path)); });
    StagedFile(path, [&](std::ostream& file) { Encode(file, model); }).Commit();
}

void Function::Save(std::vector<unsigned char>& bytes) const {
    std::ostringstream stream;
    if (!(stream << WriteModel(*this))) Fail("Cannot save {} to a buffer: out of memory.", Describe(*this));
    bytes.assign(stream.view().begin(), stream.view().end());
}

FunctionPtr Function::Load(const std::wstring& path, const DeviceDescriptor& device, ModelFormat format) {
    return LoadModel(device, [&](const Reading& read) { ReadFile(path, read); }, format, Utf8(path));
}

FunctionPtr Function::Load(const char* bytes, size_t count, const DeviceDescriptor& device) {
    if (bytes == nullptr || count == 0) Reject("Cannot load from the buffer: it is null or empty.");
    if (std::string_view(bytes, count).starts_with(kLegacyMagic))
        Reject("Cannot load from the buffer: it holds a version 1 (BrainScript) model, which loads from a file.");
    MemoryBuffer buffer(bytes, count);
    std::istream stream(&buffer);
    return LoadModel(device, [&](const Reading& read) { ReadStream(stream, "from the buffer", read); });
}

FunctionPtr Function::Load(std::istream& stream, const DeviceDescriptor& device) {
    return LoadModel(device, [&](const Reading& read) { ReadStream(stream, "from the stream", read); });
}

void Internal::SaveAsLegacyModel(const FunctionPtr& /*model*/, const std::wstring& path) {
    Throw<std::logic_error>("Cannot save '{}': writing version 1 models is not supported. Use Function::Save.",
                            Utf8(path));
}

Dictionary Function::Serialize() const { return IsComposite() ? WriteModel(*this) : CopyOfAttributes(*this); }

FunctionPtr Function::Deserialize(const Dictionary& model, const DeviceDescriptor& device) {
    return WithContextOnOurErrors([&] { return ReadModel(Dictionary(model), device); },
                                  [] { return "Cannot deserialize the dictionary"; });
}

size_t Function::CurrentVersion() const {
    Throw<std::logic_error>("{} has no version: it does not override CurrentVersion.", Describe(*this));
}

size_t BuiltInFunction::CurrentVersion() const { return (IsComposite() ? kCompositeRecord : kPrimitiveRecord).version; }

}  // namespace CNTK
