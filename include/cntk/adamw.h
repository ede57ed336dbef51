// AdamW.
#pragma once

#include "cntk/learner.h"

namespace CNTK {

struct AdamWOptions {
    double beta1 = 0.9, beta2 = 0.999;      ///< The shares of their old values that the mean and the mean square keep.
    double epsilon = 1e-8;                  ///< Added to the root of the corrected mean square.
    double weightDecay = 0.01;              ///< Each step takes this times the rate off the weights.
    std::vector<Parameter> undecayed = {};  ///< Those that it spares, such as biases.
};

/// Loshchilov and Hutter's Adam with decoupled weight decay. It works on mean gradients, and every setting means what
/// it does in PyTorch.
CNTK_API LearnerPtr AdamWLearner(const std::vector<Parameter>& parameters, const LearningRateSchedule& rate,
                                 const AdamWOptions& options = {});

}  // namespace CNTK
