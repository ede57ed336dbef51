#include "data/pictures.h"

#include <stb/stb_image_write.h>
#include <webp/encode.h>

#include <fstream>
#include <iterator>
#include <numeric>

namespace CNTK::test {
namespace {

std::string EncodeWebp(int width, int height, int channels, const std::vector<unsigned char>& pixels) {
    std::vector<unsigned char> rgba(size_t{4} * width * height, 255);
    for (size_t i = 0; i < rgba.size(); ++i)
        if (i % 4 < 3 || channels == 4) rgba[i] = pixels[i / 4 * channels + i % 4 % channels];
    std::uint8_t* bytes = nullptr;
    const size_t size = WebPEncodeLosslessRGBA(rgba.data(), width, height, 4 * width, &bytes);
    std::string file(bytes, bytes + size);
    WebPFree(bytes);
    return file;
}

}  // namespace

std::string EncodeTiff(int width, int height, int channels, std::vector<unsigned char> samples, const char* mode,
                       const std::function<void(TIFF*)>& setTags) {
    const ScratchFolder folder;
    TIFF* tiff = TIFFOpen((folder.path / "tiff").c_str(), mode);
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, width);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, height);
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, height);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, channels);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, channels == 1 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
    const std::uint16_t opacity = EXTRASAMPLE_UNASSALPHA;
    if (channels == 4) TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &opacity);
    setTags(tiff);
    TIFFWriteEncodedStrip(tiff, 0, samples.data(), std::ssize(samples));
    TIFFClose(tiff);
    std::ifstream file(folder.path / "tiff", std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

std::string Encode(int width, int height, const Numbers& levels, Encoding encoding) {
    const std::vector<unsigned char> pixels(levels.begin(), levels.end());
    const int channels = static_cast<int>(levels.size()) / (width * height);
    if (encoding == Encoding::Tiff) return EncodeTiff(width, height, channels, pixels);
    if (encoding == Encoding::Webp) return EncodeWebp(width, height, channels, pixels);
    const auto append = [](void* file, void* bytes, int size) {
        static_cast<std::string*>(file)->append(static_cast<char*>(bytes), size);
    };
    std::string file;
    if (encoding == Encoding::Png) stbi_write_png_to_func(append, &file, width, height, channels, pixels.data(), 0);
    if (encoding == Encoding::Bmp) stbi_write_bmp_to_func(append, &file, width, height, channels, pixels.data());
    if (encoding == Encoding::Jpeg) stbi_write_jpg_to_func(append, &file, width, height, channels, pixels.data(), 100);
    return file;
}

std::string Ramp(int width, int height, Encoding encoding) {
    Numbers levels(static_cast<size_t>(width) * height);
    std::iota(levels.begin(), levels.end(), 0);
    return Encode(width, height, levels, encoding);
}

Deserializer Pictures::Map(const std::string& text, const std::vector<ImageTransform>& transforms, bool isGrey) {
    Deserializer map = ImageDeserializer(Write("map.txt", text), L"label", 3, L"n", transforms);
    map[L"grayscale"] = isGrey;
    return map;
}

Deserializer Pictures::Single(const std::string& file, const std::vector<ImageTransform>& transforms, bool isGrey) {
    Write("picture", file);
    return Map(".../picture\t0\n", transforms, isGrey);
}

}  // namespace CNTK::test
