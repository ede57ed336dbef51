// The transforms that change an image's levels: subtracting a mean, and jittering colours.
#include <algorithm>
#include <iterator>
#include <numeric>
#include <pugixml.hpp>
#include <sstream>

#include "core/error.h"
#include "data/corpus/options.h"
#include "data/image/image_transforms.h"
#include "data/io/data_file.h"

namespace CNTK::data {
namespace {

using detail::Fail;

/// The file lists each pixel's channels together.
Image ReadMean(const DataFile& file) {
    CheckImageFileSize(file.Size());
    std::string text = file.Read(0, file.Size());
    pugi::xml_document document;
    if (const auto parsed = document.load_buffer_inplace(text.data(), text.size()); !parsed)
        Fail("it is not XML: {} at byte {}.", parsed.description(), parsed.offset);
    const pugi::xml_node storage = document.child("opencv_storage");
    const auto side = [&](const char* name) {
        const size_t count = storage.child(name).text().as_uint();
        if (count == 0 || count > kMaxImageSide)
            Fail("it needs a <{}> from 1 to {} in <opencv_storage>.", name, kMaxImageSide);
        return count;
    };
    const size_t channels = side("Channel"), height = side("Row"), width = side("Col");

    std::istringstream numbers(storage.child("MeanImg").child_value("data"));
    numbers.imbue(std::locale::classic());
    const std::vector<float> levels(std::istream_iterator<float>(numbers), {});
    if (!numbers.eof() || levels.size() != width * height * channels)
        Fail("<MeanImg> has {} numbers, but must have {} x {} x {} and nothing else.", levels.size(), width, height,
             channels);
    Image mean(width, height, channels);
    for (size_t i = 0; i < levels.size(); ++i) mean.Row(0, i % channels)[i / channels] = levels[i];
    return mean;
}

/// Scales the saturation of HSV, up to 1. The hue and the value, which is the highest channel, stay.
void Saturate(Image& image, float factor) {
    float *blue = image.Row(0, 0), *green = image.Row(0, 1), *red = image.Row(0, 2);
    for (size_t i = 0; i < image.width * image.height; ++i) {
        const auto [low, high] = std::minmax({blue[i], green[i], red[i]});
        if (low == high || high <= 0) continue;
        const float spread = std::min(factor, high / (high - low));
        for (float* plane : {blue, green, red}) plane[i] = high - (high - plane[i]) * spread;
    }
}

}  // namespace

Transform MakeMean(const ImageTransform& options) {
    const std::string path = detail::Utf8(TextOption(options, L"meanFile"));
    if (path.empty()) return [](Image image, Variation&) { return image; };
    const DataFile file(path);
    return [path, mean = detail::WithContext([&] { return ReadMean(file); },
                                             [&] { return fmt::format("'{}'", path); })](Image image, Variation&) {
        if (image.width != mean.width || image.height != mean.height || image.channels != mean.channels)
            Fail("it is {} x {} x {}, but the mean in '{}' is {} x {} x {}. Scale it first.", image.width, image.height,
                 image.channels, path, mean.width, mean.height, mean.channels);
        std::ranges::transform(image.levels, mean.levels, image.levels.begin(), std::minus());
        image.isEightBit = false;
        return image;
    };
}

Transform MakeColor(const ImageTransform& options) {
    const double brightness = NumberOption(options, L"brightnessRadius", 0, {0, 1});
    const double contrast = NumberOption(options, L"contrastRadius", 0, {0, 1});
    const double saturation = NumberOption(options, L"saturationRadius", 0, {0, 1});
    return [=](Image image, Variation& variation) {
        if (brightness > 0 || contrast > 0) {
            const double mean =
                std::reduce(image.levels.begin(), image.levels.end(), 0.0) / static_cast<double>(image.levels.size());
            const auto shift = static_cast<float>(mean * variation.Between(-brightness, brightness));
            const auto gain = static_cast<float>(1 + variation.Between(-contrast, contrast));
            for (float& level : image.levels) level = std::clamp(gain * level + shift, 0.0F, kWhite);
        }
        if (saturation > 0 && image.channels == 3)
            Saturate(image, static_cast<float>(1 + variation.Between(-saturation, saturation)));
        image.isEightBit &= brightness + contrast + saturation == 0;
        return image;
    };
}

}  // namespace CNTK::data
