// Seeded random graphs over ragged sequences, for tests that compare two ways of running one.
#pragma once

#include "support/testing.h"

namespace CNTK::test {

/// Every operation in it treats each sequence on its own.
struct RandomGraph {
    explicit RandomGraph(unsigned seed, DataType type = DataType::Double);

    /// The outputs' and the input's gradients by sequence, then the gradient of each parameter.
    struct Results {
        Sequences outputs, inputGradients, parameterGradients;
    };
    /// Runs `function`, which is `output` or a Combine of it, on some of the sequences.
    Results Run(const FunctionPtr& function, const Sequences& batch) const;

    Bench bench;
    Variable input, output;
    Sequences sequences;
};

void ExpectNear(const RandomGraph::Results& actual, const RandomGraph::Results& expected, double tolerance);

}  // namespace CNTK::test
