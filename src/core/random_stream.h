// The random numbers behind initializers, which follow CNTK's streams so that a seed gives the same model in both.
#pragma once

#include <cstdint>
#include <random>

namespace CNTK::detail {

/// `seed` itself, or the next automatic seed if it asks for one.
std::uint64_t ResolveSeed(std::uint64_t seed);

/// The standard library's distributions differ between vendors, so the two that we need are spelled out.
class RandomStream {
public:
    explicit RandomStream(std::uint64_t seed) : m_words(seed) {}

    /// From [0, 1).
    double Uniform() { return static_cast<double>(m_words()) * 0x1p-64; }

    /// With mean 0 and deviation 1, by Marsaglia and Tsang's ziggurat.
    double Normal();

private:
    double NormalTail();

    std::mt19937_64 m_words;
};

}  // namespace CNTK::detail
