// The transform that resizes an image. It samples as OpenCV does, on whose output CNTK's models were trained.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/error.h"
#include "data/corpus/options.h"
#include "data/image/image_transforms.h"

namespace CNTK::data {
namespace {

enum class Fit { Stretch, Crop, Pad };

struct Filter {
    int taps;
    double (*weigh)(double distance);
};

double Cubic(double x) {
    constexpr double kA = -0.75;
    return x <= 1 ? ((kA + 2) * x - (kA + 3)) * x * x + 1 : kA * (((x - 5) * x + 8) * x - 4);
}

double Sinc(double x) { return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x); }

constexpr Filter kNearest{1, [](double) { return 1.0; }};
constexpr Filter kLinear{2, [](double x) { return 1 - x; }};
constexpr Filter kCubic{4, Cubic};
constexpr Filter kLanczos{8, [](double x) { return Sinc(x) * Sinc(x / 4); }};

struct Tap {
    size_t source;
    float weight;
};

/// How one axis is resampled: from `source` pixels to `scaled`, of which the result shows the middle `shown`.
class Resampling {
public:
    Resampling(size_t source, std::int64_t scaled, size_t shown, const Filter& filter) : m_count(filter.taps) {
        const std::int64_t offset = (scaled - static_cast<std::int64_t>(shown)) / 2;
        const double step = 1 / (static_cast<double>(scaled) / static_cast<double>(source));
        for (std::int64_t i = offset; std::cmp_less(i - offset, shown); ++i) {
            m_isPadding.push_back(i < 0 || i >= scaled);
            const auto place = static_cast<double>(std::clamp<std::int64_t>(i, 0, scaled - 1));
            AddTaps(filter.taps == 1 ? place * step : (place + 0.5) * step - 0.5, static_cast<double>(source - 1),
                    filter);
        }
    }

    std::span<const Tap> TapsOf(size_t pixel) const { return std::span(m_taps).subspan(pixel * m_count, m_count); }
    bool IsPadding(size_t pixel) const { return m_isPadding[pixel]; }

private:
    void AddTaps(double center, double last, const Filter& filter) {
        const int before = (filter.taps - 1) / 2;
        float total = 0;
        for (int k = 0; k < filter.taps; ++k) {
            const double place = std::floor(center) + k - before;
            m_taps.push_back({static_cast<size_t>(std::clamp(place, 0.0, last)),
                              static_cast<float>(filter.weigh(std::abs(place - center)))});
            total += m_taps.back().weight;
        }
        for (Tap& tap : std::span(m_taps).last(m_count)) tap.weight /= total;
    }

    size_t m_count;
    std::vector<Tap> m_taps;
    std::vector<bool> m_isPadding;
};

size_t SideOption(const Dictionary& options, const std::wstring& key) {
    const size_t side = CountOption(options, key);
    if (side == 0 || side > kMaxImageSide)
        detail::Reject("'{}' must be from 1 to {}, not {}.", detail::Utf8(key), kMaxImageSide, side);
    return side;
}

class Scale {
public:
    explicit Scale(const ImageTransform& options)
        : m_width(SideOption(options, L"width")),
          m_height(SideOption(options, L"height")),
          m_channels(CountOption(options, L"channels")),
          m_filter(ChoiceOption<Filter>(
              options, L"interpolations",
              {{"linear", kLinear}, {"nearest", kNearest}, {"cubic", kCubic}, {"lanczos", kLanczos}})),
          m_fit(ChoiceOption<Fit>(options, L"scaleMode",
                                  {{"fill", Fit::Stretch}, {"crop", Fit::Crop}, {"pad", Fit::Pad}})),
          m_padding(static_cast<float>(NumberOption(options, L"padValue", -1, {-1, kWhite}))) {
        if (m_width * m_height > kMaxImagePixels) detail::Reject("an image has at most {} pixels.", kMaxImagePixels);
    }

    Image operator()(const Image& image, Variation&) const {
        if (image.channels != m_channels)
            detail::Reject(
                "Scale asks for {} channels, not {}. Images have 3, or 1 if the deserializer sets 'grayscale'.",
                m_channels, image.channels);
        const auto [across, down] = Factors(image);
        const auto scaled = [](size_t side, double factor) {
            return std::max(1L, std::lround(static_cast<double>(side) * factor));
        };
        const Resampling columns(image.width, scaled(image.width, across), m_width, m_filter);
        const Resampling rows(image.height, scaled(image.height, down), m_height, m_filter);

        Image result(m_width, m_height, m_channels);
        result.isEightBit = image.isEightBit;
        std::vector<float> blend(image.width);
        for (size_t channel = 0; channel < m_channels; ++channel) {
            for (size_t y = 0; y < m_height; ++y) {
                BlendRows(image, channel, rows.TapsOf(y), blend);
                float* row = result.Row(y, channel);
                for (size_t x = 0; x < m_width; ++x) {
                    const bool isPadded = m_padding >= 0 && (rows.IsPadding(y) || columns.IsPadding(x));
                    row[x] = isPadded ? m_padding : Sample(blend, columns.TapsOf(x), image.isEightBit);
                }
            }
        }
        return result;
    }

private:
    std::pair<double, double> Factors(const Image& image) const {
        const double across = static_cast<double>(m_width) / static_cast<double>(image.width);
        const double down = static_cast<double>(m_height) / static_cast<double>(image.height);
        if (m_fit == Fit::Stretch) return {across, down};
        const double both = m_fit == Fit::Crop ? std::max(across, down) : std::min(across, down);
        return {both, both};
    }

    static void BlendRows(const Image& image, size_t channel, std::span<const Tap> taps, std::vector<float>& blend) {
        std::ranges::fill(blend, 0);
        for (const Tap tap : taps) {
            const float* row = image.Row(tap.source, channel);
#pragma omp simd
            for (size_t x = 0; x < image.width; ++x) blend[x] += tap.weight * row[x];
        }
    }

    static float Sample(const std::vector<float>& row, std::span<const Tap> taps, bool rounds) {
        float level = 0;
        for (const Tap& tap : taps) level += tap.weight * row[tap.source];
        return rounds ? std::rint(std::clamp(level, 0.0F, kWhite)) : level;
    }

    size_t m_width, m_height, m_channels;
    Filter m_filter;
    Fit m_fit;
    float m_padding;
};

}  // namespace

Transform MakeScale(const ImageTransform& options) { return Scale(options); }

}  // namespace CNTK::data
