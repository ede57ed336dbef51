// BMP. stb does not read the kinds with runs, RLE4 and RLE8, and Debian has no small library that does.
#include "data/image/decoders/byte_reader.h"
#include "data/image/decoders/decoders.h"
#include "data/image/image.h"

namespace CNTK::data {
namespace {

constexpr size_t kBmpFileHeaderBytes = 14, kBmpInfoBytes = 40, kBmpCompressionOffset = 30;
constexpr std::uint32_t kBmpRle8 = 1, kBmpRle4 = 2;

/// Paints indices into the palette, from the bottom row up. What the file skips has the first colour.
class BmpRuns {
public:
    BmpRuns(Pixels& pixels, std::string_view palette, bool hasNibbles)
        : m_pixels(pixels), m_palette(palette), m_hasNibbles(hasNibbles) {
        for (size_t pixel = 0; pixel < pixels.width * pixels.height; ++pixel) Paint(pixel, 0);
    }

    void Read(ByteReader& bytes) {
        constexpr unsigned kEndOfRow = 0, kEndOfImage = 1, kJump = 2;
        while (m_y < m_pixels.height) {
            const unsigned count = bytes.Take(1), code = bytes.Take(1);
            if (count > 0) {
                for (size_t i = 0; i < count; ++i) Put(code, i);
            } else if (code == kEndOfRow) {
                m_x = 0;
                ++m_y;
            } else if (code == kEndOfImage) {
                return;
            } else if (code == kJump) {
                m_x += bytes.Take(1);
                m_y += bytes.Take(1);
            } else {
                ReadLiteral(bytes, code);
            }
        }
    }

private:
    /// It is padded to an even number of bytes.
    void ReadLiteral(ByteReader& bytes, size_t count) {
        const size_t perByte = m_hasNibbles ? 2 : 1;
        const std::string_view indices = bytes.Bytes((count + 2 * perByte - 1) / (2 * perByte) * 2);
        for (size_t i = 0; i < count; ++i) Put(indices[i / perByte], i);
    }

    /// Encoders run on into a row's padding, which is dropped.
    void Put(std::uint8_t byte, size_t place) {
        if (m_hasNibbles) byte = place % 2 == 0 ? byte >> 4 : byte & 0xF;
        if (m_x < m_pixels.width) Paint((m_pixels.height - 1 - m_y) * m_pixels.width + m_x++, byte);
    }

    /// A colour is blue, green, red and a spare byte.
    void Paint(size_t pixel, size_t index) {
        if (index >= m_palette.size() / 4) FailAsDamaged("a colour is not in its palette");
        for (size_t channel = 0; channel < 3; ++channel)
            m_pixels.levels[3 * pixel + channel] = m_palette[4 * index + 2 - channel];
    }

    Pixels& m_pixels;
    std::string_view m_palette;
    bool m_hasNibbles;
    size_t m_x = 0, m_y = 0;
};

}  // namespace

Pixels DecodeBmp(std::string_view file) {
    ByteReader bytes(file, std::endian::little);
    bytes.Seek(kBmpFileHeaderBytes - 4);
    const size_t dataOffset = bytes.Take(4), infoBytes = bytes.Take(4);
    if (infoBytes < kBmpInfoBytes) return DecodePlainBmp(file);
    const size_t width = bytes.Take(4), height = bytes.Take(4), paletteOffset = kBmpFileHeaderBytes + infoBytes;
    bytes.Seek(kBmpCompressionOffset);
    const std::uint32_t compression = bytes.Take(4);
    if (compression != kBmpRle8 && compression != kBmpRle4) return DecodePlainBmp(file);

    if (dataOffset < paletteOffset) FailAsDamaged("its pixels begin within its header");
    bytes.Seek(paletteOffset);
    const std::string_view palette = bytes.Bytes(dataOffset - paletteOffset);
    // Two bytes may skip all the rest.
    Pixels pixels(width, height, 3, file, kMaxImagePixels);
    BmpRuns(pixels, palette, compression == kBmpRle4).Read(bytes);
    return pixels;
}

}  // namespace CNTK::data
