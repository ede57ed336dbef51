#include "data/image/image.h"

#include <algorithm>
#include <cmath>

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
    if (file.starts_with({"\0\0\0\x0CjP  ", 8}) || file.starts_with("\xFF\x4F\xFF\x51")) return DecodeJpeg2000(file);
    if (file.starts_with("\x59\xA6\x6A\x95")) return DecodeSunRaster(file);
    if (file.starts_with("#?RADIANCE") || file.starts_with("#?RGBE")) return DecodeRadiance(file);
    if (file.starts_with("GIF8")) Fail("it is a GIF file. Convert it to PNG.");
    if (file.starts_with("\x76\x2F\x31\x01")) Fail("it is an OpenEXR file. Convert it to PNG.");
    if (file.empty()) Fail("it is empty.");
    Fail("it is not a JPEG, PNG, BMP, TIFF, WebP, PNM, JPEG 2000, Sun raster or Radiance file.");
}

/// The image as it is stored, with the file's channels.
Image PlanesOf(const Pixels& pixels) {
    Image image(pixels.width, pixels.height, pixels.channels);
    image.isEightBit = !pixels.isDeep;
    const size_t area = pixels.width * pixels.height;
    for (size_t channel = 0; channel < pixels.channels; ++channel) {
        const size_t first = pixels.channels - 1 - channel;
        float* plane = image.Row(0, channel);
        if (pixels.isDeep)
            for (size_t i = 0; i < area; ++i) plane[i] = pixels.DeepLevel(first + i * pixels.channels);
        else
            for (size_t i = 0; i < area; ++i) plane[i] = pixels.levels[first + i * pixels.channels];
    }
    return image;
}

/// Grey is BT.601's luma.
Image WithChannels(Image image, size_t channels) {
    if (image.channels == channels) return image;
    Image result(image.width, image.height, channels);
    result.isEightBit = image.isEightBit;
    if (channels == 3) {
        for (size_t channel = 0; channel < 3; ++channel) std::ranges::copy(image.levels, result.Row(0, channel));
        return result;
    }
    const float *blue = image.Row(0, 0), *green = image.Row(0, 1), *red = image.Row(0, 2);
    for (size_t i = 0; i < result.levels.size(); ++i) {
        const double luma = 0.299 * red[i] + 0.587 * green[i] + 0.114 * blue[i];
        result.levels[i] = static_cast<float>(image.isEightBit ? std::rint(luma) : luma);
    }
    return result;
}

/// Of the orientations of TIFF and EXIF, 2 to 4 are mirrored, and 5 to 8 are 1 to 4 with rows and columns swapped.
Image Upright(Image image, unsigned orientation) {
    if (orientation < 2 || orientation > 8) return image;
    const bool transposes = orientation > 4;
    const unsigned corner = (orientation - 1) % 4;  // Where the first pixel belongs, clockwise from the top left.
    Image result(transposes ? image.height : image.width, transposes ? image.width : image.height, image.channels);
    result.isEightBit = image.isEightBit;
    for (size_t y = 0; y < result.height; ++y) {
        const size_t down = corner >= 2 ? result.height - 1 - y : y;
        for (size_t x = 0; x < result.width; ++x) {
            const size_t across = corner == 1 || corner == 2 ? result.width - 1 - x : x;
            const size_t from = transposes ? across * image.width + down : down * image.width + across;
            for (size_t channel = 0; channel < image.channels; ++channel)
                result.Row(y, channel)[x] = image.Row(0, channel)[from];
        }
    }
    return result;
}

}  // namespace

void CheckImageFileSize(size_t bytes) {
    if (bytes > kMaxImageFileBytes)
        Fail("it has {} bytes, but an image may have {} at most.", bytes, kMaxImageFileBytes);
}

Image DecodeImage(std::string_view file, size_t channels) {
    const Pixels pixels = DecodePixels(file, channels);
    return Upright(WithChannels(PlanesOf(pixels), channels), pixels.orientation);
}

}  // namespace CNTK::data
