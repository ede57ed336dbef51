#include "data/image/decoders/decoders.h"

#include <algorithm>

#include "core/error.h"
#include "data/image/image.h"

namespace CNTK::data {

Pixels::Pixels(size_t columns, size_t rows, size_t levelsPerPixel, std::string_view file, size_t maxPixelsPerByte)
    : width(columns), height(rows), channels(levelsPerPixel) {
    if (std::min(columns, rows) == 0 || std::max(columns, rows) > kMaxImageSide || columns * rows > kMaxImagePixels)
        detail::Fail("it has {} x {} pixels, but the limits are {} a side and {} in all.", columns, rows, kMaxImageSide,
                     kMaxImagePixels);
    if (columns * rows > file.size() * maxPixelsPerByte)
        detail::Fail("its {} bytes cannot hold {} x {} pixels.", file.size(), columns, rows);
    levels.resize(columns * rows * levelsPerPixel);
}

void FailAsCutShort() { detail::Fail("it is cut short."); }
void FailAsDamaged(std::string_view cause) { detail::Fail("it is damaged, or of an unusual kind: {}.", cause); }

}  // namespace CNTK::data
