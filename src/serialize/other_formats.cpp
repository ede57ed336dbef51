#include "serialize/other_formats.h"

#include <istream>
#include <string_view>

#include "core/error.h"

namespace CNTK::detail {
namespace {

struct OtherFormat {
    size_t offset;
    std::string_view magic;
    const char* name;
    std::string_view nextByteIn = {};  // Any, if empty.
};

constexpr const char* kWebPage = "an HTML page, perhaps from a download that failed";

// The first that fits. Safetensors leads, since it begins with a length, which may look like anything.
constexpr OtherFormat kOtherFormats[] = {
    {8, "{\"", kSafetensors.data()},
    {4, "TFL3", "a TensorFlow Lite model"},
    {257, "ustar", "a tar archive, which must be unpacked first"},
    // CNTK's files start in the same way, but with the version 1 or 2.
    {0, "\x08", kOnnx.data(), "\3\4\5\6\7\10\11\12\13\14\15\16\17\20"},
    {0, "PK\3\4", "a zip archive, such as PyTorch and Keras save"},
    {0, "\x80", "a Python pickle, such as PyTorch once saved", "\2\3\4\5"},
    {0, "\x89HDF", "an HDF5 file, such as Keras saves"},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "GGUF", "a GGUF model"},
    {0, "\x1f\x8b", "compressed with gzip, and must be unpacked first"},
    {0, "BZh", "compressed with bzip2, and must be unpacked first"},
    {0, "\xfd\x37zXZ", "compressed with xz, and must be unpacked first"},
    {0, "nib_ktnc", "data in CNTK's binary format"},
    {0, "version https://git-lfs", "a Git LFS pointer, which `git lfs pull` replaces with the real file"},
    {0, "<!DOCTYPE html", kWebPage},
    {0, "<!DOCTYPE HTML", kWebPage},
    {0, "<!doctype html", kWebPage},
    {0, "<html", kWebPage},
    {0, "{", "JSON text", "\" \r\n"},
};

bool Fits(const OtherFormat& format, std::string_view bytes) {
    // Text may begin with blank lines.
    const size_t start = format.offset > 0 ? format.offset : bytes.find_first_not_of(" \t\r\n");
    const size_t end = start + format.magic.size();
    if (start >= bytes.size() || bytes.substr(start, format.magic.size()) != format.magic) return false;
    return format.nextByteIn.empty() || bytes.find_first_of(format.nextByteIn, end) == end;
}

void RefuseOtherFormats(std::istream& stream, std::streampos start, std::string_view expected) {
    if (start == std::streampos(-1) || stream.rdbuf()->pubseekpos(start, std::ios::in) != start) return;
    std::string bytes(512, '\0');
    bytes.resize(stream.rdbuf()->sgetn(bytes.data(), std::ssize(bytes)));
    for (const OtherFormat& format : kOtherFormats) {
        if (!Fits(format, bytes)) continue;
        if (format.name == expected) return;
        Fail("it is {}.", format.name);
    }
}

}  // namespace

void ReadOrNameFormat(std::istream& stream, const std::function<bool()>& read, std::string_view expected) {
    const std::streampos start = stream.tellg();
    try {
        if (read()) return;
    } catch (const std::exception& error) {
        if (IsLibraryError(error)) RefuseOtherFormats(stream, start, expected);
        throw;
    }
    RefuseOtherFormats(stream, start, expected);
}

}  // namespace CNTK::detail
