// The built-in learners, each as its formula.
#include <algorithm>
#include <unordered_set>

#include "cntk/adamw.h"
#include "core/error.h"
#include "graph/variable_fields.h"
#include "train/learners/update_rule.h"

namespace CNTK {

using namespace train;

namespace {

// A running sum, or with unit gain a running mean, that forgets as a schedule says.
class Momentum {
public:
    Momentum(const MomentumSchedule& schedule, bool unitGain) : m_schedule(schedule), m_unitGain(unitGain) {
        m_schedule.Transform([](double value) {
            if (!std::isnan(value) && value >= 0 && value <= 1) return value;
            detail::Reject(
                "Learner: a momentum must be from 0 to 1, not {}. For a time constant, use "
                "MomentumAsTimeConstantSchedule.",
                value);
        });
    }

    ir::Value Decay(Update& update) const {
        return update.Number([*this](const Iteration& iteration) { return iteration.Decay(m_schedule); });
    }

    ir::Value Advance(Update& update, const ir::Value& sum, const ir::Value& term) const {
        const auto gain = [*this](const Iteration& iteration) { return 1 - iteration.Decay(m_schedule); };
        const ir::Value gained = m_unitGain ? update.Number(gain) * term : term;
        return Decay(update) * sum + gained;
    }

    double Advance(const Iteration& iteration, double mean, double term) const {
        return std::lerp(term, mean, iteration.Decay(m_schedule));
    }

    // How far a mean that started at zero has come toward its terms.
    double Progress(const Iteration& iteration) const {
        return 1 - std::pow(iteration.Decay(m_schedule), iteration.count);
    }

private:
    MomentumSchedule m_schedule;
    bool m_unitGain;
};

double CountUpdates(double count, const Iteration& /*iteration*/) { return count + 1; }

ir::Value Min(const ir::Value& x, double limit) { return ir::Select(ir::Less(limit, x), limit, x); }

// A descent in which each weight has a factor of its own.
void DescendBy(Update& update, const ir::Value& factors, bool divideByMean) {
    const ir::Value rate = divideByMean ? update.Rate() / ir::Mean(factors, {0, 1}) : update.Rate();
    update.Weights() = update.Weights() - rate * factors * update.gradient;
}

void RequireFraction(const char* setting, double value) {
    RequireNonNegative(setting, value);
    if (value > 1) detail::Reject("Learner: {} must be from 0 to 1, not {}.", setting, value);
}

UpdateRule::Formula Adam(const Momentum& first, const Momentum& second, double epsilon) {
    return [=](Update& update) {
        ir::Value &w = update.Weights(), &square = update.State(0), &mean = update.State(1), &g = update.gradient;
        square = second.Advance(update, square, g * g);
        mean = first.Advance(update, mean, g);
        const ir::Value rate = update.Number([=](const Iteration& iteration) {
            return iteration.rate * std::sqrt(second.Progress(iteration)) / first.Progress(iteration);
        });
        w = w - rate * mean / (ir::Sqrt(square) + epsilon);
    };
}

UpdateRule::Formula Adamax(const Momentum& first, const Momentum& second, double epsilon) {
    return [=](Update& update) {
        ir::Value &w = update.Weights(), &peak = update.State(0), &mean = update.State(1), &g = update.gradient;
        peak = ir::Max(second.Decay(update) * peak, ir::Abs(g));
        mean = first.Advance(update, mean, g);
        const ir::Value rate =
            update.Number([=](const Iteration& iteration) { return iteration.rate / first.Progress(iteration); });
        w = w - rate * mean / (peak + epsilon);
    };
}

}  // namespace

LearnerPtr SGDLearner(const std::vector<Parameter>& parameters, const LearningRateSchedule& rate,
                      AdditionalLearningOptions options) {
    const auto descend = [](Update& update) { update.Weights() = update.Weights() - update.Rate() * update.gradient; };
    return MakeLearner(parameters, rate, std::move(options), {.formula = descend, .sparseFormula = descend});
}

LearnerPtr MomentumSGDLearner(const std::vector<Parameter>& parameters, const LearningRateSchedule& rate,
                              const MomentumSchedule& momentum, bool unitGain, AdditionalLearningOptions options) {
    const Momentum velocity(momentum, unitGain);
    const auto dense = [=](Update& update) {
        ir::Value &w = update.Weights(), &v = update.State(0);
        v = velocity.Advance(update, v, update.Rate() * update.gradient);
        w = w - v;
    };
    // Here CNTK keeps the rate out of the velocity, which shows once the rate changes.
    const auto sparse = [=](Update& update) {
        ir::Value &w = update.Weights(), &v = update.State(0);
        v = velocity.Advance(update, v, update.gradient);
        w = w - update.Rate() * v;
    };
    return MakeLearner(parameters, rate, std::move(options),
                       {.stateCount = 1,
                        .formula = dense,
                        .sparseFormula = sparse,
                        .momentum = momentum,
                        .scratch = Scratch::ForFloat16});
}

LearnerPtr NesterovLearner(const std::vector<Parameter>& parameters, const LearningRateSchedule& rate,
                           const MomentumSchedule& momentum, bool unitGain, AdditionalLearningOptions options) {
    const auto lookAhead = [velocity = Momentum(momentum, unitGain)](Update& update) {
        ir::Value &w = update.Weights(), &v = update.State(0);
        const ir::Value push = update.Rate() * update.gradient;
        v = velocity.Advance(update, v, push);
        w = w - velocity.Advance(update, v, push);
    };
    return MakeLearner(parameters, rate, std::move(options),
                       {.stateCount = 1, .formula = lookAhead, .momentum = momentum, .scratch = Scratch::ForFloat16});
}

LearnerPtr AdamLearner(const std::vector<Parameter>& parameters, const LearningRateSchedule& rate,
                       const MomentumSchedule& momentum, bool unitGain, const MomentumSchedule& varianceMomentum,
                       double epsilon, bool adamax, AdditionalLearningOptions options) {
    RequireNonNegative("epsilon", epsilon);
    const Momentum first(momentum, unitGain), second(varianceMomentum, true);
    return MakeLearner(parameters, rate, std::move(options),
                       {.stateCount = 2,
                        .formula = (adamax ? Adamax : Adam)(first, second, epsilon),
                        .count = CountUpdates,
                        .scratch = Scratch::ForFloat16});
}

LearnerPtr AdamWLearner(const std::vector<Parameter>& parameters, const LearningRateSchedule& rate,
                        const AdamWOptions& options) {
    RequireNonNegative("epsilon", options.epsilon);
    RequireNonNegative("weightDecay", options.weightDecay);
    for (const double beta : {options.beta1, options.beta2})
        if (std::isnan(beta) || beta < 0 || beta >= 1)
            detail::Reject("AdamW: a beta must be at least 0 and below 1, not {}.", beta);
    const std::unordered_set<Parameter> undecayed(options.undecayed.begin(), options.undecayed.end());
    for (const Parameter& parameter : undecayed)
        if (std::ranges::count(parameters, parameter) == 0)
            detail::Reject("AdamW: {} is to have no decay, but is not among its parameters.",
                           detail::Describe(parameter));

    const auto adapt = [=, first = Momentum(options.beta1, true),
                        second = Momentum(options.beta2, true)](Update& update) {
        ir::Value &w = update.Weights(), &square = update.State(0), &mean = update.State(1), &g = update.gradient;
        square = second.Advance(update, square, g * g);
        mean = first.Advance(update, mean, g);
        const ir::Value kept = update.Number([=](const Iteration& iteration) {
            return undecayed.contains(*iteration.parameter) ? 1 : 1 - iteration.rate * options.weightDecay;
        });
        const ir::Value step =
            update.Number([=](const Iteration& iteration) { return iteration.rate / first.Progress(iteration); });
        const ir::Value unbias =
            update.Number([=](const Iteration& iteration) { return 1 / second.Progress(iteration); });
        w = kept * w - step * mean / (ir::Sqrt(unbias * square) + options.epsilon);
    };
    LearnerPtr learner = MakeLearner(parameters, rate, {}, {.stateCount = 2, .formula = adapt, .count = CountUpdates});
    learner->SetMinibatchSize(Learner::IgnoredMinibatchSize);
    return learner;
}

LearnerPtr AdaGradLearner(const std::vector<Parameter>& parameters, const LearningRateSchedule& rate,
                          bool needAveMultiplier, AdditionalLearningOptions options) {
    const auto adapt = [=](Update& update) {
        ir::Value &squares = update.State(0), &g = update.gradient;
        squares = squares + g * g;
        DescendBy(update, 1 / ir::Sqrt(squares + 1e-16), needAveMultiplier);
    };
    return MakeLearner(parameters, rate, std::move(options),
                       {.stateCount = 1,
                        .formula = adapt,
                        .sparseFormula = adapt,
                        .scratch = needAveMultiplier ? Scratch::OnGpu : Scratch::Never});
}

LearnerPtr FSAdaGradLearner(const std::vector<Parameter>& parameters, const LearningRateSchedule& rate,
                            const MomentumSchedule& momentum, bool unitGain, const MomentumSchedule& varianceMomentum,
                            AdditionalLearningOptions options) {
    const Momentum first(momentum, unitGain), second(varianceMomentum, true);
    const auto meanSamples = [=](double mean, const Iteration& iteration) {
        return second.Advance(iteration, mean, iteration.samples);
    };
    const auto adapt = [=](Update& update) {
        ir::Value &w = update.Weights(), &square = update.State(0), &v = update.State(1), &g = update.gradient;
        square = second.Advance(update, square, g * g);
        const ir::Value factor = Min(ir::Sqrt(update.Number(&Iteration::count) / square), 10);
        const ir::Value push = first.Advance(update, v, ir::Select(ir::Equal(square, 0), g, factor * g));
        v = ir::Select(first.Decay(update), push, v);
        w = w - update.Rate() * push;
    };
    return MakeLearner(parameters, rate, std::move(options),
                       {.stateCount = 2, .formula = adapt, .count = meanSamples, .scratch = Scratch::ForFloat16});
}

LearnerPtr RMSPropLearner(const std::vector<Parameter>& parameters, const LearningRateSchedule& rate, double gamma,
                          double increase, double decrease, double max, double min, bool needAveMultiplier,
                          AdditionalLearningOptions options) {
    RequireFraction("gamma", gamma);
    for (const auto& [setting, value] :
         {std::pair("increase", increase), {"decrease", decrease}, {"max", max}, {"min", min}})
        RequireNonNegative(setting, value);
    const auto adapt = [=](Update& update) {
        ir::Value &square = update.State(0), &sign = update.State(1), &size = update.State(2), &g = update.gradient;
        const ir::Value isFirst =
            update.Number([](const Iteration& iteration) { return iteration.count == 1 ? 1 : 0; });
        square = gamma * ir::Select(isFirst, g * g, square) + (1 - gamma) * (g * g);
        const ir::Value lastSize = ir::Select(isFirst, 0.02, size);
        size = ir::Select(ir::Less(0, sign * g), Min(lastSize * increase, max), ir::Max(lastSize * decrease, min));
        sign = ir::Less(0, g) - ir::Less(g, 0);
        DescendBy(update, size / ir::Sqrt(square + 1e-6), needAveMultiplier);
    };
    return MakeLearner(parameters, rate, std::move(options),
                       {.stateCount = 3,
                        .formula = adapt,
                        .count = CountUpdates,
                        .scratch = needAveMultiplier ? Scratch::OnGpu : Scratch::Never});
}

LearnerPtr AdaDeltaLearner(const std::vector<Parameter>& parameters, const LearningRateSchedule& rate, double rho,
                           double epsilon, AdditionalLearningOptions options) {
    RequireFraction("rho", rho);
    RequireNonNegative("epsilon", epsilon);
    const auto adapt = [=](Update& update) {
        ir::Value &w = update.Weights(), &square = update.State(0), &moved = update.State(1), &g = update.gradient;
        square = rho * square + (1 - rho) * (g * g);
        const ir::Value delta = g * ir::Sqrt((moved + epsilon) / (square + epsilon));
        moved = rho * moved + (1 - rho) * (delta * delta);
        w = w - update.Rate() * delta;
    };
    return MakeLearner(parameters, rate, std::move(options), {.stateCount = 2, .formula = adapt});
}

}  // namespace CNTK
