// Sun's raster files, for which Debian has no small library.
#include <string>

#include "data/image/decoders/byte_reader.h"
#include "data/image/decoders/decoders.h"

namespace CNTK::data {
namespace {

// One bit a pixel, and 256 bytes in a run of three.
constexpr size_t kSunPixelsPerByte = 8 * 86;
constexpr std::uint32_t kSunRuns = 2, kSunRedFirst = 3;

/// An escape is followed by 0 if it stands for itself, or else by a count less 1 and a byte.
std::string ExpandSunRuns(ByteReader& bytes, size_t size) {
    constexpr char kEscape = '\x80';
    std::string expanded;
    while (expanded.size() < size) {
        const char byte = bytes.Bytes(1)[0];
        const size_t repeats = byte == kEscape ? bytes.Take(1) : 0;
        expanded.append(repeats + 1, repeats > 0 ? bytes.Bytes(1)[0] : byte);
    }
    return expanded;
}

struct SunFormat {
    std::uint8_t Level(const char* row, size_t x, size_t channel) const {
        // Of four bytes, the first is spare.
        if (depth >= 24) return row[(x + 1) * (depth / 8) - 3 + (isRedFirst ? channel : 2 - channel)];
        const std::uint8_t byte = row[x * depth / 8];
        const size_t index = depth == 1 ? byte >> (7 - x % 8) & 1 : byte;
        if (palette.empty()) return depth == 1 ? (1 - index) * UINT8_MAX : index;
        if (index >= palette.size() / 3) FailAsDamaged("a colour is not in its palette");
        return palette[channel * (palette.size() / 3) + index];
    }

    size_t depth;
    bool isRedFirst;
    std::string_view palette;  ///< All the reds, then the greens, then the blues.
};

}  // namespace

Pixels DecodeSunRaster(std::string_view file) {
    ByteReader bytes(file, std::endian::big);
    bytes.Seek(4);
    const size_t width = bytes.Take(4), height = bytes.Take(4), depth = bytes.Take(4);
    bytes.Bytes(4);  // The data's length, which old files leave out.
    const std::uint32_t type = bytes.Take(4), paletteType = bytes.Take(4);
    if ((depth != 1 && depth != 8 && depth != 24 && depth != 32) || type > kSunRedFirst || paletteType > 1)
        FailAsDamaged("its depth or type is unknown");
    const SunFormat format{depth, type == kSunRedFirst, bytes.Bytes(bytes.Take(4))};

    Pixels pixels(width, height, 3, file, kSunPixelsPerByte);
    const size_t rowBytes = (width * depth + 15) / 16 * 2, size = rowBytes * height;
    const std::string data = type == kSunRuns ? ExpandSunRuns(bytes, size) : std::string(bytes.Bytes(size));
    for (size_t y = 0; y < height; ++y)
        for (size_t i = 0; i < 3 * width; ++i) pixels.Row(y)[i] = format.Level(&data[y * rowBytes], i / 3, i % 3);
    return pixels;
}

}  // namespace CNTK::data
