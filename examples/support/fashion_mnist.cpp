#include "support/fashion_mnist.h"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <stdexcept>

namespace examples {
namespace {

/// The bytes of a gzipped IDX file, without its header: a magic number and a size for each axis, of 4 bytes each.
std::string ReadIdx(const std::filesystem::path& path, char axes) {
    const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rb"), gzclose);
    if (!file) throw std::runtime_error(fmt::format("cannot open {}. Install dataset-fashion-mnist.", path.string()));

    std::string bytes;
    std::array<char, 1 << 16> block{};
    for (int count = 0; (count = gzread(file.get(), block.data(), block.size())) > 0;)
        bytes.append(block.data(), count);
    int status = Z_OK;
    const char* damage = gzerror(file.get(), &status);
    if (status != Z_OK) throw std::runtime_error(damage);

    if (!bytes.starts_with(std::string{0, 0, 8, axes}))
        throw std::runtime_error(fmt::format("{} is not an IDX file of bytes.", path.string()));
    return bytes.erase(0, 4 + 4 * axes);
}

}  // namespace

std::vector<Image> ReadImages(const std::filesystem::path& folder, const std::string& part) {
    const std::string pixels = ReadIdx(folder / (part + "-images-idx3-ubyte.gz"), 3);
    const std::string labels = ReadIdx(folder / (part + "-labels-idx1-ubyte.gz"), 1);
    if (labels.empty() || pixels.size() != labels.size() * kSide * kSide)
        throw std::runtime_error(
            fmt::format("{} does not have a 28 x 28 image for each label.", (folder / part).string()));

    std::vector<Image> images(labels.size());
    for (size_t i = 0; i < images.size(); ++i) {
        std::copy_n(&pixels[i * kSide * kSide], kSide * kSide, images[i].pixels.begin());
        images[i].label = labels[i];
    }
    return images;
}

CNTK::ValuePtr Pixels(std::span<const Image> images) {
    std::vector<float> pixels;
    for (const Image& image : images)
        for (const float pixel : image.pixels) pixels.push_back(pixel / 255);
    return CNTK::Value::CreateBatch({kSide, kSide, 1}, pixels, CNTK::DeviceDescriptor::UseDefaultDevice());
}

}  // namespace examples
