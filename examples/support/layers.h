// The layers that the examples share, written from the library's operators.
#pragma once

#include <functional>

#include "CNTKLibrary.h"

namespace examples {

/// A layer owns its parameters, so applying it twice shares them.
using Layer = std::function<CNTK::Variable(const CNTK::Variable&)>;

/// Weights times the input, which may have any shape, plus a bias.
Layer Dense(const CNTK::NDShape& input, size_t outputs);

/// A learned vector for each index of a one-hot input.
Layer Embedding(size_t indices, size_t outputs);

/// Gives each element mean 0 and deviation 1 over the minibatch, and then a learned scale and bias.
Layer BatchNorm(size_t size);

enum class Direction { Forward, Backward };

/// A long short-term memory that runs along a sequence.
class Lstm {
public:
    Lstm(size_t inputs, size_t outputs, Direction direction = Direction::Forward);

    /// The output at each step. `initial` stands for the output before the first step.
    CNTK::Variable operator()(const CNTK::Variable& sequence,
                              const CNTK::Variable& initial = CNTK::Constant::Scalar(0.0F)) const;

private:
    CNTK::Variable Previous(const CNTK::Variable& state, const CNTK::Variable& initial) const;

    size_t m_size;
    Direction m_direction;
    Layer m_fromInput;
    CNTK::Parameter m_recurrentWeights;
};

/// An Lstm in each direction, each with half of the outputs.
Layer BidirectionalLstm(size_t inputs, size_t outputs);

}  // namespace examples
