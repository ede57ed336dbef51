// SplitMix64 as a function of the position, so that any thread can draw any part of the stream.
#pragma once

#include <cstdint>

#include "ir/tensor.h"

namespace CNTK::backend::cpu {

class RandomDraws {
public:
    RandomDraws() = default;
    /// The key holds the seed, and the position in its stream of draw 0.
    explicit RandomDraws(const ir::Tensor& key)
        : m_first(Mix(key.As<std::uint64_t>()[0] + kGoldenRatio) + key.As<std::uint64_t>()[1] * kGoldenRatio) {}

    /// 23 bits and a half: exact in float too, and never 0 or 1.
    float operator[](ir::Index position) const {
        return (static_cast<float>(static_cast<std::int32_t>(Mix(m_first + position * kGoldenRatio) >> 41)) + 0.5F) *
               0x1p-23F;
    }

    /// The same stream, from that position on.
    RandomDraws From(ir::Index position) const {
        RandomDraws later = *this;
        later.m_first += position * kGoldenRatio;
        return later;
    }

private:
    static constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

    static std::uint64_t Mix(std::uint64_t word) {
        word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
        word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
        return word ^ (word >> 31);
    }

    std::uint64_t m_first = 0;
};

}  // namespace CNTK::backend::cpu
