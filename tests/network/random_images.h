// Seeded random networks on images [width x height x channels].
#pragma once

#include <functional>

#include "support/testing.h"

namespace CNTK::test {

/// What a random network must suit.
struct ImageLimits {
    size_t maxSide, maxChannels;
    bool takesAnySize = false;  ///< Whether it also applies to larger images, and to free widths and heights.
};

/// Convolutions, pooling and normalization, which keep images channels-last, among operators that want them otherwise.
/// In float it has no kinks, where rounding could send a gradient another way.
class RandomImageNetwork {
public:
    RandomImageNetwork(unsigned seed, DataType type, const ImageLimits& limits);

    /// The network's result, with the same weights every time.
    Variable Apply(const Variable& images) const;
    /// An input, whose sizes may be free. For some seeds it has a sequence axis.
    Variable NewInput(const NDShape& sample) const;
    /// A few images, or a few ragged sequences of them.
    ValuePtr RandomImages(const NDShape& sample);

    Bench bench;
    /// The network on the smallest images that it takes, which the bench holds.
    Variable input, output;

private:
    bool m_hasSequences;
    std::vector<std::function<Variable(const Variable&)>> m_layers;
};

}  // namespace CNTK::test
