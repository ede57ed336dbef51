// Convolutions of any geometry, with made-up numbers.
#pragma once

#include <ostream>

#include "support/testing.h"

namespace CNTK::test {

struct ConvolutionCase {
    std::vector<size_t> image, window, strides, dilations;
    size_t channels, maps, groups, samples;
    bool isPadded;
};

std::ostream& operator<<(std::ostream& stream, const ConvolutionCase& row);

/// Over one to three axes, with as many pointwise, depthwise and few-channel ones as real models have.
ConvolutionCase RandomConvolution(unsigned seed);

/// The output, and the gradients of the image and of the filter, each scaled down to a mean square of 1 at most.
Sequences ResultsOf(const ConvolutionCase& row, DataType type);

}  // namespace CNTK::test
