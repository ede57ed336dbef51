// Small networks of the usual kinds, with data for them.
#pragma once

#include "support/testing.h"

namespace CNTK::test {

/// Each has one argument and four scores, and starts from the same weights every time.
struct Network {
    const char* name;
    FunctionPtr (*build)();
};

/// A dense one, a convolutional one with batch normalization, and a recurrent one on sparse words.
const std::vector<Network>& Networks();

/// Random data for a variable: dense samples, or one-hot sequences if it is sparse. The seed also picks the number of
/// sequences and their lengths.
ValuePtr RandomValue(const Variable& variable, unsigned seed);

/// The output of a network on its RandomValue.
ValuePtr Scores(const FunctionPtr& network, unsigned seed);

}  // namespace CNTK::test
