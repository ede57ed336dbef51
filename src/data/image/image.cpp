#include "data/image/image.h"

#include "core/error.h"
#include "data/image/decoders/decoders.h"

namespace CNTK::data {
namespace {

using detail::Fail;

Pixels DecodePixels(std::string_view file, size_t channels) {
    if (file.starts_with("\xFF\xD8\xFF")) return DecodeJpeg(file, channels);
    if (file.starts_with("\x89PNG")) return DecodePng(file);
    if (file.starts_with("BM")) return DecodeBmp(file);
    // The number is 42, or 43 for BigTIFF, in the byte order that the letters give.
    for (const char* signature : {"II\x2A\0", "MM\0\x2A", "II\x2B\0", "MM\0\x2B"})
        if (file.starts_with({signature, 4})) return DecodeTiff(file);
    if (file.size() >= 12 && file.starts_with("RIFF") && file.substr(8, 4) == "WEBP") return DecodeWebp(file);
    if (file.size() >= 2 && file[0] == 'P' && file[1] >= '1' && file[1] <= '6') return DecodePnm(file);
    Fail("it is not a JPEG, PNG, BMP, TIFF, WebP or PNM file.");
}

/// BT.601's weights, in 256ths.
int Luma(const std::uint8_t* rgb) { return (77 * rgb[0] + 150 * rgb[1] + 29 * rgb[2]) >> 8; }

}  // namespace

void CheckImageFileSize(size_t bytes) {
    if (bytes > kMaxImageFileBytes)
        Fail("it has {} bytes, but an image may have {} at most.", bytes, kMaxImageFileBytes);
}

Image DecodeImage(std::string_view file, size_t channels) {
    const Pixels pixels = DecodePixels(file, channels);
    const size_t area = pixels.width * pixels.height;
    Image image(pixels.width, pixels.height, channels);
    if (channels < pixels.channels) {
        for (size_t i = 0; i < area; ++i) image.levels[i] = static_cast<float>(Luma(&pixels.levels[3 * i]));
        return image;
    }
    for (size_t channel = 0; channel < channels; ++channel) {
        const std::uint8_t* from = &pixels.levels[pixels.channels == 1 ? 0 : 2 - channel];
        float* plane = image.Row(0, channel);
        for (size_t i = 0; i < area; ++i) plane[i] = from[i * pixels.channels];
    }
    return image;
}

}  // namespace CNTK::data
