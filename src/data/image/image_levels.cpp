// The transforms that change an image's levels: subtracting a mean, and jittering colours and lighting.
#include <algorithm>
#include <array>
#include <numeric>
#include <pugixml.hpp>

#include "core/error.h"
#include "data/corpus/options.h"
#include "data/image/image_transforms.h"
#include "data/io/data_file.h"
#include "data/io/numbers.h"
#include "data/io/words.h"

namespace CNTK::data {
namespace {

using detail::Fail;

/// Returns what `read` makes of the root of an OpenCV XML file.
template <typename Read>
auto ReadStorage(const std::string& path, const Read& read) {
    const DataFile file(path);
    const auto parse = [&] {
        CheckImageFileSize(file.Size());
        std::string text = file.Read(0, file.Size());
        pugi::xml_document document;
        if (const auto parsed = document.load_buffer_inplace(text.data(), text.size()); !parsed)
            Fail("it is not XML: {} at byte {}.", parsed.description(), parsed.offset);
        return read(document.child("opencv_storage"));
    };
    return detail::WithContext(parse, [&] { return fmt::format("'{}'", path); });
}

/// Row by row.
std::vector<float> ReadMatrix(pugi::xml_node storage, const char* name, size_t count) {
    std::vector<float> numbers;
    for (std::string_view rest = storage.child(name).child_value("data"); !(rest = WithoutOuterBlanks(rest)).empty();) {
        const std::string_view word(rest.begin(), std::ranges::find_if(rest, IsBlank));
        double number = 0;
        if (ParseFinite(word.begin(), word.end(), number) != word.end())
            Fail("<{}> has {}, which is not a number.", name, Quote(word));
        numbers.push_back(static_cast<float>(number));
        rest.remove_prefix(word.size());
    }
    if (numbers.size() != count) Fail("<{}> has {} numbers, but must have {}.", name, numbers.size(), count);
    return numbers;
}

/// The file lists each pixel's channels together.
Image ReadMean(pugi::xml_node storage) {
    const auto side = [&](const char* name) {
        const size_t count = ParseWholeNumber(WithoutOuterBlanks(storage.child_value(name))).value_or(0);
        if (count == 0 || count > kMaxImageSide)
            Fail("it needs a <{}> from 1 to {} in <opencv_storage>.", name, kMaxImageSide);
        return count;
    };
    const size_t channels = side("Channel"), height = side("Row"), width = side("Col");
    const std::vector<float> levels = ReadMatrix(storage, "MeanImg", width * height * channels);
    Image mean(width, height, channels);
    for (size_t i = 0; i < levels.size(); ++i) mean.Row(0, i % channels)[i / channels] = levels[i];
    return mean;
}

/// The principal components of the colours in a data set. The vectors are the columns, from red down to blue.
struct Lighting {
    std::vector<float> values, vectors;
};

Lighting ReadLighting(pugi::xml_node storage) {
    return {ReadMatrix(storage, "EigVal", 3), ReadMatrix(storage, "EigVec", 9)};
}

Image Unchanged(Image image, Variation&) { return image; }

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
    if (path.empty()) return Unchanged;
    return [path, mean = ReadStorage(path, ReadMean)](Image image, Variation&) {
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

Transform MakeIntensity(const ImageTransform& options) {
    const double deviation = NumberOption(options, L"intensityStdDev", 0, {0, kWhite});
    const std::string path =
        options.Contains(L"intensityFile") ? detail::Utf8(TextOption(options, L"intensityFile")) : "";
    if (deviation == 0) return Unchanged;
    if (path.empty()) detail::Reject("'intensityStdDev' needs an 'intensityFile'.");
    return [deviation, lighting = ReadStorage(path, ReadLighting)](Image image, Variation& variation) {
        std::array<double, 3> weights{};
        for (size_t i = 0; i < 3; ++i) weights[i] = deviation * variation.random.Normal() * lighting.values[i];
        for (size_t channel = 0; channel < image.channels; ++channel) {
            // Grey takes the first row, as in CNTK.
            const float* row = &lighting.vectors[3 * (image.channels - 1 - channel)];
            const auto shift = static_cast<float>(std::inner_product(weights.begin(), weights.end(), row, 0.0));
            for (float& level : std::span(image.Row(0, channel), image.width * image.height))
                level = std::clamp(level + shift, 0.0F, kWhite);
        }
        image.isEightBit = false;
        return image;
    };
}

// The levels are floats already, but from here on they are not rounded.
Transform MakeCast(const ImageTransform&) {
    return [](Image image, Variation&) {
        image.isEightBit = false;
        return image;
    };
}

}  // namespace CNTK::data
