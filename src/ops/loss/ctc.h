// Connectionist temporal classification of one sequence (Graves and others, 2006).
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace CNTK::ops {

struct CtcLabel {
    size_t token;
    size_t firstFrame;
};

struct CtcProblem {
    std::span<const double> logProbabilities;  ///< [classes x frames]
    size_t classes, blank;
    std::vector<CtcLabel> labels;
    std::optional<size_t> delay;  ///< How many frames a label may last beyond the next one's first.
};

/// Returns -log P(labels), and adds its gradient with respect to the log probabilities to `gradient`.
/// If no alignment exists, the loss is infinite and nothing is added.
double CtcLoss(const CtcProblem& problem, std::span<double> gradient);

}  // namespace CNTK::ops
