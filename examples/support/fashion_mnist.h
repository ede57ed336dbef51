// Reads the Fashion-MNIST files.
#pragma once

#include <array>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "cntk/value.h"

namespace examples {

constexpr size_t kSide = 28, kClasses = 10;
constexpr const char* kFashionMnistFolder = "/usr/share/datasets/fashion-mnist";

struct Image {
    std::array<unsigned char, kSide * kSide> pixels;
    unsigned char label;
};

/// `part` is "train" or "t10k".
std::vector<Image> ReadImages(const std::filesystem::path& folder, const std::string& part);

/// A minibatch of [28 x 28 x 1] pictures, from 0 for black to 1.
CNTK::ValuePtr Pixels(std::span<const Image> images);

}  // namespace examples
