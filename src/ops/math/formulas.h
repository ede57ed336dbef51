// Formulas that several families use. The guarded ones are CNTK's.
#pragma once

#include "ir/builder.h"

namespace CNTK::ops {

/// -85.1 below 1e-37, negative numbers included.
inline ir::Value GuardedLog(const ir::Value& x) {
    return WithGradient(Select(Less(x, 1e-37), -85.1, Log(x)), {x},
                        [](const ir::Value& dy, const ir::Value& y) { return std::vector{dy * Exp(-y)}; });
}

/// Labels times scores, where a class that has no label counts for nothing even if a mask has made its score infinite.
inline ir::Value Labelled(const ir::Value& labels, const ir::Value& scores) {
    return WithGradient(Select(labels, labels * scores, 0), {labels, scores},
                        [=](const ir::Value& dy) { return std::vector{dy * scores, dy * labels}; });
}

/// Softmax along some axes.
inline ir::Value Softmax(const ir::Value& x, const ir::Axes& axes) {
    // Subtract the largest first: exp overflows float above 88, and untrained networks reach that within a few steps.
    const ir::Value powers = Exp(x - Reduce(ir::Reduction::Max, x, axes));
    return WithGradient(powers / Sum(powers, axes), {x}, [axes](const ir::Value& dy, const ir::Value& y) {
        return std::vector{y * (dy - Sum(dy * y, axes))};
    });
}

/// x times a gate: the normal distribution's cumulative probability, a tanh near to that, or the sigmoid.
enum class Gating { Normal, Tanh, Sigmoid };
ir::Value Gated(const ir::Value& x, Gating gating);

/// x, less its mean if it `centres`, over the root of the mean square plus epsilon.
ir::Value Normalized(const ir::Value& x, const ir::Axes& axes, double epsilon, bool centres);

/// Along axis 0.
ir::Value RunningSums(const ir::Value& x);

}  // namespace CNTK::ops
