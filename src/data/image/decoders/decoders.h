// One decoder for each format of image file. They throw `std::runtime_error` with the cause, and print nothing.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace CNTK::data {

/// Rows from the top. A pixel is one level of grey, or red, green and blue.
struct Pixels {
    /// Takes the size that a header announces. Throws if that is beyond the limits, or more than `file` could hold in a
    /// format that packs `maxPixelsPerByte` at best.
    Pixels(size_t columns, size_t rows, size_t levelsPerPixel, std::string_view file, size_t maxPixelsPerByte);

    /// Gives each level two bytes, the high one first.
    void Deepen();

    std::uint8_t* Row(size_t y) { return &levels[y * width * channels * (isDeep ? 2 : 1)]; }
    /// Stores a sample that counts from 0 to `white`.
    void SetLevel(size_t index, std::uint64_t sample, std::uint64_t white);
    /// From 0 to 255.
    float DeepLevel(size_t index) const {
        return static_cast<float>(levels[2 * index] << 8 | levels[2 * index + 1]) / 257;
    }

    size_t width, height, channels;
    std::vector<std::uint8_t> levels;
    bool isDeep = false;
    unsigned orientation = 1;  ///< As TIFF and EXIF number them.
};

/// Throws if the size is beyond the limits.
void CheckImageSize(size_t columns, size_t rows);
[[noreturn]] void FailAsCutShort();
[[noreturn]] void FailAsDamaged(std::string_view cause);

/// Most JPEG files store their grey, and give just that if one channel is wanted.
Pixels DecodeJpeg(std::string_view file, size_t wantedChannels);
Pixels DecodePng(std::string_view file);
Pixels DecodeBmp(std::string_view file);
Pixels DecodePlainBmp(std::string_view file);
Pixels DecodeTiff(std::string_view file);
Pixels DecodeWebp(std::string_view file);
Pixels DecodePnm(std::string_view file);
Pixels DecodeJpeg2000(std::string_view file);
Pixels DecodeSunRaster(std::string_view file);
Pixels DecodeRadiance(std::string_view file);

}  // namespace CNTK::data
