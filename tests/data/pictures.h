// Makes image files for the tests.
#pragma once

#include <tiffio.h>

#include <functional>

#include "data/reading.h"

namespace CNTK::test {

enum class Encoding { Png, Bmp, Jpeg, Tiff, Webp, Jpeg2000 };

/// Rows from the top. A pixel is one level of grey, or red, green, blue and perhaps opacity. All but JPEG are lossless.
std::string Encode(int width, int height, const Numbers& levels, Encoding encoding = Encoding::Png);

/// A TIFF file, written in this mode of `TIFFOpen`. `setTags` may change what it is.
std::string EncodeTiff(
    int width, int height, int channels, std::vector<unsigned char> samples, const char* mode = "w",
    const std::function<void(TIFF*)>& setTags = [](TIFF*) {});

/// A JPEG 2000 file or bare codestream, with samples of so many bits.
std::string EncodeJpeg2000(int width, int height, const Numbers& samples, int bits = 8, bool isBare = false);

/// Grey levels that count from 0.
std::string Ramp(int width, int height, Encoding encoding = Encoding::Png);

class Pictures : public Reading {
protected:
    /// The stream 'n' has the images and 'label' one of three classes.
    Deserializer Map(const std::string& text, const std::vector<ImageTransform>& transforms = {}, bool isGrey = true);
    /// A map of this image file alone.
    Deserializer Single(const std::string& file, const std::vector<ImageTransform>& transforms = {},
                        bool isGrey = true);
};

}  // namespace CNTK::test
