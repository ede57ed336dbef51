#include "core/random_stream.h"

#include <array>
#include <cmath>

#include "cntk/settings.h"
#include "core/immortal.h"
#include "core/platform/floating_point.h"

namespace CNTK::detail {
namespace {

constexpr size_t kLayers = 128;
constexpr double kTailStart = 3.4426198558966521;
constexpr double kLayerArea = 0.009912563035336457;

double Density(double x) { return std::exp(-x * x / 2); }

// The right edge of each layer, from the bottom up.
std::array<double, kLayers + 1> LayerEdges() {
    const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
    std::array<double, kLayers + 1> edges{kLayerArea / Density(kTailStart), kTailStart};
    for (size_t i = 1; i + 1 < kLayers; ++i)
        edges[i + 1] = std::sqrt(-2 * std::log(kLayerArea / edges[i] + Density(edges[i])));
    return edges;
}

}  // namespace

std::uint64_t ResolveSeed(std::uint64_t seed) {
    return seed == SentinelValueForAutoSelectRandomSeed ? Internal::GenerateRandomSeed() : seed;
}

double RandomStream::Normal() {
    const auto& edges = Immortal([] { return LayerEdges(); });
    while (true) {
        const std::uint64_t word = m_words();
        const double sign = (word & 1) != 0 ? 1 : -1;
        const size_t layer = (word >> 1) % kLayers;
        const double x = edges[layer] * static_cast<double>(word >> 11) * 0x1p-53;
        if (x < edges[layer + 1]) return sign * x;
        if (layer == 0) return sign * NormalTail();
        const double bottom = Density(edges[layer]), top = Density(edges[layer + 1]);
        if (bottom + Uniform() * (top - bottom) < Density(x)) return sign * x;
    }
}

double RandomStream::NormalTail() {
    while (true) {
        const double excess = -std::log(1 - Uniform()) / kTailStart;
        if (-2 * std::log(1 - Uniform()) > excess * excess) return kTailStart + excess;
    }
}

}  // namespace CNTK::detail
