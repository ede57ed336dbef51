// A decoded image.
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace CNTK::data {

constexpr size_t kMaxImageSide = size_t{1} << 16;
constexpr size_t kMaxImagePixels = size_t{1} << 26;
constexpr size_t kMaxImageFileBytes = size_t{1} << 28;
constexpr float kWhite = 255;

/// Planes of rows, with levels from 0 to 255. Three channels are blue, green and red.
struct Image {
    Image(size_t columns, size_t rows, size_t planes)
        : width(columns), height(rows), channels(planes), levels(columns * rows * planes) {}

    float* Row(size_t y, size_t channel) { return &levels[(channel * height + y) * width]; }
    const float* Row(size_t y, size_t channel) const { return &levels[(channel * height + y) * width]; }

    size_t width, height, channels;
    std::vector<float> levels;
    bool isEightBit = true;  ///< Until there are fractions, scaling rounds the levels, as OpenCV's does.
};

/// Throws `std::runtime_error` if a file of this size is too large to be read as an image.
void CheckImageFileSize(size_t bytes);

/// Decodes an image file to 1 or 3 channels, and turns it upright. Throws `std::runtime_error` with the cause.
Image DecodeImage(std::string_view file, size_t channels);

}  // namespace CNTK::data
