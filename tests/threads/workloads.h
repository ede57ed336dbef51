// Models that are just large enough for their kernels to share out pieces among four threads.
#pragma once

#include "support/testing.h"

namespace CNTK::test {

/// The bytes of each of a call's results.
using Bits = std::vector<std::string>;

struct Workload {
    const char* name;
    /// It has one argument, and the same weights every time. A node within it is named `hidden`.
    FunctionPtr (*build)(DataType type);
    NDShape dynamicSizes;  ///< The samples of a minibatch, or its steps and sequences.

    /// A minibatch for the model's argument.
    ValuePtr Minibatch(const FunctionPtr& model, unsigned seed) const;
};

/// Between them they reach products, maps with sums, convolutions, pooling, scatters and both ways to share a loop.
const std::vector<Workload>& Workloads();
/// One with batch normalization after convolutions, for inference alone: training would change its statistics.
const Workload& NormalizedWorkload();

/// Some of a Function's variables in inference mode: by default, its outputs.
Bits Evaluated(const FunctionPtr& function, const ValuePtr& minibatch, const std::vector<Variable>& wanted);
inline Bits Evaluated(const FunctionPtr& function, const ValuePtr& minibatch) {
    return Evaluated(function, minibatch, function->Outputs());
}
/// Its output in training mode, and all its gradients.
Bits Differentiated(const FunctionPtr& function, const ValuePtr& minibatch);

}  // namespace CNTK::test
