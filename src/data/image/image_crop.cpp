// The transform that cuts a rectangle out of an image.
#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "data/corpus/options.h"
#include "data/image/image_transforms.h"

namespace CNTK::data {
namespace {

enum class Placement { Center, Random, Views };

struct Size {
    size_t width, height;
};

/// A range from 0 to 0 is not set.
Range RatioOption(const Dictionary& options, const std::wstring& key, double fallback, double largest) {
    const Range range = RangeOption(options, key, fallback, largest);
    if (range.first > range.second || (range.first == 0 && range.second != fallback))
        detail::Reject("'{}' must ascend from above 0, not from {} to {}.", detail::Utf8(key), range.first,
                       range.second);
    return range;
}

class Crop {
public:
    explicit Crop(const ImageTransform& options)
        : m_placement(ChoiceOption<Placement>(options, L"cropType",
                                              {{"center", Placement::Center},
                                               {"randomside", Placement::Random},
                                               {"randomarea", Placement::Random},
                                               {"multiview10", Placement::Views}})),
          m_jitters(ChoiceOption<bool>(options, L"jitterType", {{"none", false}, {"uniratio", true}})),
          m_flips(options.Contains(L"hflip") ? FlagOption(options, L"hflip") : m_placement == Placement::Random),
          m_side(RatioOption(options, L"sideRatio", 0, 1)),
          m_area(RatioOption(options, L"areaRatio", 0, 1)),
          m_aspect(RatioOption(options, L"aspectRatio", 1, kMaxImageSide)) {
        const auto [width, height] = RangeOption(options, L"cropSize", 0, kMaxImageSide);
        m_size = {static_cast<size_t>(width), static_cast<size_t>(height)};
        if ((m_size.width == 0) != (m_size.height == 0)) detail::Reject("'cropSize' needs both a width and a height.");
        if (m_side.first > 0 && m_area.first > 0) detail::Reject("'sideRatio' and 'areaRatio' cannot both be set.");
    }

    Image operator()(const Image& image, Variation& variation) const {
        const Size size = m_size.width > 0 ? m_size : DrawSize(image, variation);
        if (size.width > image.width || size.height > image.height)
            detail::Fail("it has {} x {} pixels, too few for a crop of {} x {}.", image.width, image.height, size.width,
                         size.height);
        const auto [left, top] = DrawCorner({image.width - size.width, image.height - size.height}, variation);
        const bool mirrors =
            m_placement == Placement::Views ? variation.view >= kViews / 2 : m_flips && variation.Between(0, 1) < 0.5;

        Image cropped(size.width, size.height, image.channels);
        cropped.isEightBit = image.isEightBit;
        for (size_t channel = 0; channel < image.channels; ++channel) {
            for (size_t y = 0; y < size.height; ++y) {
                const std::span row(image.Row(top + y, channel) + left, size.width);
                if (mirrors)
                    std::ranges::reverse_copy(row, cropped.Row(y, channel));
                else
                    std::ranges::copy(row, cropped.Row(y, channel));
            }
        }
        return cropped;
    }

private:
    /// If the ratios keep giving a rectangle that does not fit, this is the largest square.
    Size DrawSize(const Image& image, Variation& variation) const {
        constexpr int kAttempts = 10;
        const auto draw = [&](Range range) {
            return m_jitters ? variation.Between(range.first, range.second) : range.first;
        };
        const auto pixels = [](double length) {
            return static_cast<size_t>(std::clamp(std::round(length), 1.0, kMaxImageSide + 1.0));
        };
        const size_t shorter = std::min(image.width, image.height);
        for (int attempt = 0; attempt < kAttempts; ++attempt) {
            auto [width, height] = std::pair<double, double>(image.width, image.height);
            if (m_side.first > 0) width = height = std::round(std::min(width, height) * draw(m_side));
            if (m_area.first > 0) width = height = std::round(std::sqrt(width * height * draw(m_area)));
            if (const double aspect = draw(m_aspect); aspect != 1)
                std::tie(width, height) =
                    std::pair(std::sqrt(width * height * aspect), std::sqrt(width * height / aspect));
            if (pixels(width) <= image.width && pixels(height) <= image.height) return {pixels(width), pixels(height)};
        }
        return {shorter, shorter};
    }

    Size DrawCorner(Size slack, Variation& variation) const {
        const auto draw = [&](size_t most) {
            return std::min(most, static_cast<size_t>(variation.Between(0, static_cast<double>(most + 1))));
        };
        if (m_placement == Placement::Random) return {draw(slack.width), draw(slack.height)};
        const size_t corner = variation.view % (kViews / 2);
        if (m_placement == Placement::Views && corner < 4) return {corner % 2 * slack.width, corner / 2 * slack.height};
        return {slack.width / 2, slack.height / 2};
    }

    Placement m_placement;
    bool m_jitters, m_flips;
    Range m_side, m_area, m_aspect;
    Size m_size{};
};

}  // namespace

Transform MakeCrop(const ImageTransform& options) { return Crop(options); }

}  // namespace CNTK::data
