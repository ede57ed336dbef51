#include "data/image/decoders/decoders.h"

#include <algorithm>

#include "core/error.h"
#include "data/image/image.h"

namespace CNTK::data {

Pixels::Pixels(size_t columns, size_t rows, size_t levelsPerPixel, std::string_view file, size_t maxPixelsPerByte)
    : width(columns), height(rows), channels(levelsPerPixel) {
    CheckImageSize(columns, rows);
    if (columns * rows > file.size() * maxPixelsPerByte)
        detail::Fail("its {} bytes cannot hold {} x {} pixels.", file.size(), columns, rows);
    levels.resize(columns * rows * levelsPerPixel);
}

void Pixels::Deepen() {
    isDeep = true;
    levels.resize(2 * width * height * channels);
}

void Pixels::SetLevel(size_t index, std::uint64_t sample, std::uint64_t white) {
    const std::uint64_t level = (sample * (isDeep ? UINT16_MAX : UINT8_MAX) + white / 2) / white;
    if (isDeep) {
        levels[2 * index] = level >> 8;
        levels[2 * index + 1] = level & UINT8_MAX;
    } else {
        levels[index] = level;
    }
}

void CheckImageSize(size_t columns, size_t rows) {
    if (std::min(columns, rows) == 0 || std::max(columns, rows) > kMaxImageSide || columns * rows > kMaxImagePixels)
        detail::Fail("it has {} x {} pixels, but the limits are {} a side and {} in all.", columns, rows, kMaxImageSide,
                     kMaxImagePixels);
}

void FailAsCutShort() { detail::Fail("it is cut short."); }
void FailAsDamaged(std::string_view cause) { detail::Fail("it is damaged, or of an unusual kind: {}.", cause); }

}  // namespace CNTK::data
