#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <memory>
#include <new>

#include "data/image/decoders/decoders.h"
#include "data/image/image.h"

namespace CNTK::data {
namespace {

// The largest image as one strip, with four channels of 16 bits.
constexpr tmsize_t kMaxTiffAllocation = 8 * kMaxImagePixels;

/// The file as the library sees it, and what went wrong with it.
struct TiffSource {
    std::string_view file;
    toff_t position = 0;
    bool ranOut = false;
    std::array<char, 256> firstError{};

    static TiffSource& Of(void* source) { return *static_cast<TiffSource*>(source); }

    static tmsize_t Read(void* handle, void* bytes, tmsize_t size) {
        TiffSource& source = Of(handle);
        const size_t start = std::min<toff_t>(source.position, source.file.size());
        const auto count = static_cast<tmsize_t>(source.file.copy(static_cast<char*>(bytes), size, start));
        source.position += count;
        source.ranOut |= count < size;
        return count;
    }

    static toff_t Seek(void* handle, toff_t offset, int origin) {
        TiffSource& source = Of(handle);
        if (origin == SEEK_CUR) offset += source.position;
        if (origin == SEEK_END) offset += source.file.size();
        return source.position = offset;
    }

    static toff_t Size(void* handle) { return Of(handle).file.size(); }

    // Returning 1 keeps a message from the process-wide handlers, which print.
    static int OnWarning(TIFF*, void*, const char*, const char*, va_list) { return 1; }

    static int OnError(TIFF*, void* handle, const char* /*function*/, const char* format, va_list arguments) {
        auto& error = Of(handle).firstError;
        if (error[0] == '\0') std::vsnprintf(error.data(), error.size(), format, arguments);
        return 1;
    }

    void Check(bool succeeded) const {
        if (ranOut) FailAsCutShort();
        if (!succeeded) FailAsDamaged(firstError[0] != '\0' ? firstError.data() : "no cause is known");
    }
};

std::unique_ptr<TIFF, void (*)(TIFF*)> OpenTiff(TiffSource& source) {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                               TIFFOpenOptionsFree);
    if (!options) throw std::bad_alloc();
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), TiffSource::OnError, &source);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), TiffSource::OnWarning, &source);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), kMaxTiffAllocation);
    const auto write = [](void*, void*, tmsize_t) -> tmsize_t { return -1; };
    const auto close = [](void*) { return 0; };
    return {TIFFClientOpenExt("TIFF", "r", &source, TiffSource::Read, write, TiffSource::Seek, close, TiffSource::Size,
                              nullptr, nullptr, options.get()),
            TIFFClose};
}

/// The library multiplies colours by their opacity, unless it believes that they already are.
void IgnoreTiffOpacity(TIFF* tiff) {
    std::uint16_t count = 0, *kinds = nullptr;
    if (TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds) != 0 && count > 0) kinds[0] = EXTRASAMPLE_ASSOCALPHA;
}

}  // namespace

Pixels DecodeTiff(std::string_view file) {
    TiffSource source{file};
    const auto tiff = OpenTiff(source);
    source.Check(tiff != nullptr);

    std::uint32_t width = 0, height = 0;
    std::uint16_t orientation = 0;
    TIFFGetField(tiff.get(), TIFFTAG_IMAGEWIDTH, &width);
    TIFFGetField(tiff.get(), TIFFTAG_IMAGELENGTH, &height);
    TIFFGetFieldDefaulted(tiff.get(), TIFFTAG_ORIENTATION, &orientation);
    // Some of its compressions pack a plain image into a few bytes.
    Pixels pixels(width, height, 3, file, kMaxImagePixels);

    IgnoreTiffOpacity(tiff.get());
    std::vector<std::uint32_t> raster(pixels.width * pixels.height);
    // Asking for the file's own orientation gives the rows as they are stored. The 1 stops it at an error.
    source.Check(TIFFReadRGBAImageOriented(tiff.get(), width, height, raster.data(), orientation, 1) != 0);
    std::uint8_t* level = pixels.Row(0);
    for (const std::uint32_t pixel : raster) {
        *level++ = TIFFGetR(pixel);
        *level++ = TIFFGetG(pixel);
        *level++ = TIFFGetB(pixel);
    }
    return pixels;
}

}  // namespace CNTK::data
