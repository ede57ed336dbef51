// How a learner's rule is written: as a formula over the values of a kernel program.
#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "cntk/learner.h"
#include "ir/builder.h"

namespace CNTK::train {

/// Where learning stands at one update.
struct Iteration {
    double count;            ///< The rule's own count, with this update included.
    double samples;          ///< In this minibatch.
    double gradientSamples;  ///< What the gradient that the rule sees is a sum over: `samples`, or 1 for a mean.
    double rate;             ///< For that gradient.
    std::function<double(const TrainingParameterSchedule<double>&)> current;  ///< Looks up a schedule.
    double clipping = 1;                   ///< The factor that brings the gradient within the recipe's norm.
    const Parameter* parameter = nullptr;  ///< The one that is being updated.

    /// A momentum for a minibatch of this size.
    double Decay(const MomentumSchedule& momentum) const {
        if (Learner::IsCompatibleMode(momentum)) return current(momentum);
        return std::pow(current(momentum), samples / static_cast<double>(momentum.GetMinibatchSize()));
    }
};

/// Works out, in double precision, a number that changes from update to update.
using Coefficient = std::function<double(const Iteration&)>;

/// One parameter's update. A formula reads the gradient, and replaces the weights and the state.
struct Update {
    ir::Value gradient;
    std::vector<ir::Value> arrays;  ///< The weights, then the state. All have the gradient's shape.
    std::vector<std::pair<size_t, Coefficient>> coefficients;  ///< Each with its input's number.

    ir::Value& Weights() { return arrays[0]; }
    ir::Value& State(size_t index) { return arrays[1 + index]; }

    /// The coefficient as an input of the program, so that a new value needs no new program.
    ir::Value Number(Coefficient coefficient) {
        coefficients.emplace_back(gradient.Owner().inputs.size(), std::move(coefficient));
        return gradient.Owner().AddInput({gradient.GetElement(), {}});
    }
    ir::Value Rate() { return Number(&Iteration::rate); }
};

/// When CNTK's form of a rule works in one more array per parameter. Checkpoints leave room for it.
enum class Scratch { Never, ForFloat16, OnGpu };

/// What tells one kind of learner from another.
struct UpdateRule {
    using Formula = std::function<void(Update&)>;

    size_t stateCount = 0;  ///< How many arrays it keeps per parameter. They start at zero.
    Formula formula;
    /// For a sparse gradient, on the columns that it has. Without this, the other columns get a gradient of zero.
    Formula sparseFormula;
    /// Advances a number that all the parameters share, and that starts at zero, if the rule needs one.
    std::function<double(double count, const Iteration&)> count;
    std::optional<MomentumSchedule> momentum;  ///< For progress writers.
    Scratch scratch = Scratch::Never;
};

/// Throws `std::invalid_argument`, naming the setting, for a negative number or NaN.
void RequireNonNegative(const char* setting, double value);

/// A learner that applies the rule between clipping and L2 before, and noise and L1 after.
LearnerPtr MakeLearner(const std::vector<Parameter>& parameters, const LearningRateSchedule& rate,
                       AdditionalLearningOptions options, UpdateRule rule);

}  // namespace CNTK::train
