// Makes image files for the tests.
#pragma once

#include "data/reading.h"

namespace CNTK::test {

enum class Encoding { Png, Bmp, Jpeg };

/// Rows from the top. A pixel is one level of grey, or red, green and blue.
std::string Encode(int width, int height, const Numbers& levels, Encoding encoding = Encoding::Png);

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
