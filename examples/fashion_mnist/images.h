// Reads the Fashion-MNIST files.
#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <vector>

namespace examples {

constexpr size_t kSide = 28, kClasses = 10;

struct Image {
    std::array<unsigned char, kSide * kSide> pixels;
    unsigned char label;
};

/// `part` is "train" or "t10k".
std::vector<Image> ReadImages(const std::filesystem::path& folder, const std::string& part);

}  // namespace examples
