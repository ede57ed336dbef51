#include "data/pictures.h"

#include <stb/stb_image_write.h>

#include <numeric>

namespace CNTK::test {

std::string Encode(int width, int height, const Numbers& levels, Encoding encoding) {
    const std::vector<unsigned char> pixels(levels.begin(), levels.end());
    const int channels = static_cast<int>(levels.size()) / (width * height);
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
