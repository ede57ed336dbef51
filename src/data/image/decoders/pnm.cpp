// PBM, PGM and PPM: the digit after the P is 1, 2 or 3 if the samples are text, and 4, 5 or 6 if they are binary.
// Netpbm's library prints its errors and exits, and stb misreads 16 bits and takes neither text nor bitmaps.
#include <algorithm>
#include <charconv>

#include "data/image/decoders/decoders.h"

namespace CNTK::data {
namespace {

constexpr size_t kPnmPixelsPerByte = 8;

class PnmScanner {
public:
    explicit PnmScanner(std::string_view text) : m_rest(text) {}

    size_t Byte() {
        if (m_rest.empty()) FailAsCutShort();
        const std::uint8_t byte = m_rest.front();
        m_rest.remove_prefix(1);
        return byte;
    }

    size_t Number(size_t maxDigits = std::string_view::npos) {
        SkipBlanks();
        if (m_rest.empty()) FailAsCutShort();
        const std::string_view digits = m_rest.substr(0, maxDigits);
        size_t number = 0;
        const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
        if (error != std::errc()) FailAsDamaged("it has other text where a number belongs");
        m_rest.remove_prefix(end - digits.data());
        return number;
    }

private:
    void SkipBlanks() {
        const auto skipTo = [&](size_t place) { m_rest.remove_prefix(std::min(place, m_rest.size())); };
        for (;;) {
            skipTo(m_rest.find_first_not_of(" \t\r\n\v\f"));
            if (!m_rest.starts_with('#')) return;
            skipTo(m_rest.find_first_of("\r\n"));
        }
    }

    std::string_view m_rest;
};

/// A 1 is black. Binary rows are padded to whole bytes.
void ReadPnmBits(PnmScanner& scanner, bool isText, Pixels& pixels) {
    size_t byte = 0;
    for (size_t y = 0; y < pixels.height; ++y) {
        for (size_t x = 0; x < pixels.width; ++x) {
            if (!isText && x % 8 == 0) byte = scanner.Byte();
            const size_t bit = isText ? scanner.Number(1) : (byte >> (7 - x % 8)) & 1;
            if (bit > 1) FailAsDamaged("a sample is above the maximum");
            pixels.Row(y)[x] = bit == 1 ? 0 : 255;
        }
    }
}

void ReadPnmLevels(PnmScanner& scanner, bool isText, size_t white, Pixels& pixels) {
    if (white > UINT8_MAX) pixels.Deepen();
    for (size_t i = 0; i < pixels.width * pixels.height * pixels.channels; ++i) {
        size_t sample = isText ? scanner.Number() : scanner.Byte();
        if (!isText && white > UINT8_MAX) sample = sample << 8 | scanner.Byte();
        if (sample > white) FailAsDamaged("a sample is above the maximum");
        pixels.SetLevel(i, sample, white);
    }
}

}  // namespace

Pixels DecodePnm(std::string_view file) {
    const char kind = file[1];
    const bool isText = kind <= '3', isBitmap = kind == '1' || kind == '4', hasColour = kind == '3' || kind == '6';
    PnmScanner scanner(file.substr(2));
    const size_t width = scanner.Number(), height = scanner.Number(), white = isBitmap ? 1 : scanner.Number();
    if (white == 0 || white > UINT16_MAX) FailAsDamaged("its maximum is not from 1 to 65535");
    if (!isText) scanner.Byte();  // One blank ends the header.

    Pixels pixels(width, height, hasColour ? 3 : 1, file, kPnmPixelsPerByte);
    if (isBitmap)
        ReadPnmBits(scanner, isText, pixels);
    else
        ReadPnmLevels(scanner, isText, white, pixels);
    return pixels;
}

}  // namespace CNTK::data
