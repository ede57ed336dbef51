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

std::uint16_t TiffTag(TIFF* tiff, ttag_t tag) {
    std::uint16_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

/// The library's conversion to RGBA would drop the low bytes of these.
bool IsDeepTiff(TIFF* tiff) {
    const std::uint16_t colours = TiffTag(tiff, TIFFTAG_PHOTOMETRIC);
    return TiffTag(tiff, TIFFTAG_BITSPERSAMPLE) == 16 && TiffTag(tiff, TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_UINT &&
           (colours == PHOTOMETRIC_MINISWHITE || colours == PHOTOMETRIC_MINISBLACK ||
            (colours == PHOTOMETRIC_RGB && TiffTag(tiff, TIFFTAG_SAMPLESPERPIXEL) >= 3));
}

/// Reads samples of 16 bits in blocks: the file's tiles, or else its rows.
class DeepTiffReader {
public:
    DeepTiffReader(TIFF* tiff, const TiffSource& source, Pixels& pixels)
        : m_tiff(tiff), m_source(source), m_pixels(pixels), m_blockWidth(pixels.width) {
        if (m_isTiled) {
            TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &m_blockWidth);
            TIFFGetField(tiff, TIFFTAG_TILELENGTH, &m_blockHeight);
        }
        const tmsize_t bytes = m_isTiled ? TIFFTileSize(tiff) : TIFFScanlineSize(tiff);
        source.Check(bytes > 0 && bytes <= kMaxTiffAllocation);
        m_block.resize(bytes / 2);
    }

    void Read() {
        const auto planes = static_cast<std::uint16_t>(m_isPlanar ? m_pixels.channels : 1);
        for (std::uint16_t plane = 0; plane < planes; ++plane)
            for (size_t top = 0; top < m_pixels.height; top += m_blockHeight)
                for (size_t left = 0; left < m_pixels.width; left += m_blockWidth) ReadBlock(left, top, plane);
    }

private:
    void ReadBlock(size_t left, size_t top, std::uint16_t plane) {
        m_source.Check(m_isTiled ? TIFFReadTile(m_tiff, m_block.data(), left, top, 0, plane) >= 0
                                 : TIFFReadScanline(m_tiff, m_block.data(), top, plane) >= 0);
        const size_t stride = m_isPlanar ? 1 : TiffTag(m_tiff, TIFFTAG_SAMPLESPERPIXEL);
        const size_t channels = m_isPlanar ? 1 : m_pixels.channels;
        const unsigned inversion = TiffTag(m_tiff, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_MINISWHITE ? UINT16_MAX : 0;
        for (size_t y = top; y < std::min(top + m_blockHeight, m_pixels.height); ++y) {
            for (size_t x = left; x < std::min(left + m_blockWidth, m_pixels.width); ++x) {
                const size_t from = ((y - top) * m_blockWidth + x - left) * stride;
                const size_t to = (y * m_pixels.width + x) * m_pixels.channels + plane;
                for (size_t i = 0; i < channels; ++i)
                    m_pixels.SetLevel(to + i, m_block[from + i] ^ inversion, UINT16_MAX);
            }
        }
    }

    TIFF* m_tiff;
    const TiffSource& m_source;
    Pixels& m_pixels;
    bool m_isTiled = TIFFIsTiled(m_tiff) != 0;
    bool m_isPlanar = TiffTag(m_tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    std::uint32_t m_blockWidth, m_blockHeight = 1;
    std::vector<std::uint16_t> m_block;
};

void ReadTiffAsRgba(TIFF* tiff, const TiffSource& source, Pixels& pixels) {
    IgnoreTiffOpacity(tiff);
    std::vector<std::uint32_t> raster(pixels.width * pixels.height);
    // Asking for the file's own orientation gives the rows as they are stored. The 1 stops it at an error.
    source.Check(TIFFReadRGBAImageOriented(tiff, pixels.width, pixels.height, raster.data(),
                                           static_cast<int>(pixels.orientation), 1) != 0);
    std::uint8_t* level = pixels.Row(0);
    for (const std::uint32_t pixel : raster) {
        *level++ = TIFFGetR(pixel);
        *level++ = TIFFGetG(pixel);
        *level++ = TIFFGetB(pixel);
    }
}

}  // namespace

Pixels DecodeTiff(std::string_view file) {
    TiffSource source{file};
    const auto tiff = OpenTiff(source);
    source.Check(tiff != nullptr);

    std::uint32_t width = 0, height = 0;
    TIFFGetField(tiff.get(), TIFFTAG_IMAGEWIDTH, &width);
    TIFFGetField(tiff.get(), TIFFTAG_IMAGELENGTH, &height);
    const bool isDeep = IsDeepTiff(tiff.get());
    const bool isGrey = isDeep && TiffTag(tiff.get(), TIFFTAG_PHOTOMETRIC) != PHOTOMETRIC_RGB;
    // Some of its compressions pack a plain image into a few bytes.
    Pixels pixels(width, height, isGrey ? 1 : 3, file, kMaxImagePixels);
    pixels.orientation = TiffTag(tiff.get(), TIFFTAG_ORIENTATION);
    if (isDeep) {
        pixels.Deepen();
        DeepTiffReader(tiff.get(), source, pixels).Read();
    } else {
        ReadTiffAsRgba(tiff.get(), source, pixels);
    }
    return pixels;
}

}  // namespace CNTK::data
