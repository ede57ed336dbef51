// The built-in learners, each as its formula.
#include "core/error.h"
#include "train/update_rule.h"

namespace CNTK {

using namespace train;

namespace {

// A running sum, or with unit gain a running mean, that forgets as a schedule says.
class Momentum {
public:
    Momentum(const MomentumSchedule& schedule, bool unitGain) : m_schedule(schedule), m_unitGain(unitGain) {
        m_schedule.Transform([](double value) {
            if (value >= 0 && value <= 1) return value;
            detail::Reject(
                "Learner: a momentum must be from 0 to 1, not {}. For a time constant, use "
                "MomentumAsTimeConstantSchedule.",
                value);
        });
    }

    ir::Value Decay(Update& update) const {
        return update.Number([*this](const Step& step) { return step.Decay(m_schedule); });
    }

    ir::Value Advance(Update& update, const ir::Value& sum, const ir::Value& term) const {
        const auto gain = [*this](const Step& step) { return 1 - step.Decay(m_schedule); };
        const ir::Value gained = m_unitGain ? update.Number(gain) * term : term;
        return Decay(update) * sum + gained;
    }

    // How far a mean that started at zero has come toward its terms.
    double Progress(const Step& step) const { return 1 - std::pow(step.Decay(m_schedule), step.number); }

private:
    MomentumSchedule m_schedule;
    bool m_unitGain;
};

UpdateRule::Formula Adam(const Momentum& first, const Momentum& second, double epsilon) {
    return [=](Update& update) {
        ir::Value &w = update.Weights(), &square = update.State(0), &mean = update.State(1), &g = update.gradient;
        square = second.Advance(update, square, g * g);
        mean = first.Advance(update, mean, g);
        const ir::Value rate = update.Number(
            [=](const Step& step) { return step.rate * std::sqrt(second.Progress(step)) / first.Progress(step); });
        w = w - rate * mean / (ir::Sqrt(square) + epsilon);
    };
}

UpdateRule::Formula Adamax(const Momentum& first, const Momentum& second, double epsilon) {
    return [=](Update& update) {
        ir::Value &w = update.Weights(), &peak = update.State(0), &mean = update.State(1), &g = update.gradient;
        peak = ir::Max(second.Decay(update) * peak, ir::Abs(g));
        mean = first.Advance(update, mean, g);
        const ir::Value rate = update.Number([=](const Step& step) { return step.rate / first.Progress(step); });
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
                       {.stateCount = 1, .formula = dense, .sparseFormula = sparse, .momentum = momentum});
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
                       {.stateCount = 1, .formula = lookAhead, .momentum = momentum});
}

LearnerPtr AdamLearner(const std::vector<Parameter>& parameters, const LearningRateSchedule& rate,
                       const MomentumSchedule& momentum, bool unitGain, const MomentumSchedule& varianceMomentum,
                       double epsilon, bool adamax, AdditionalLearningOptions options) {
    RequireNonNegative("epsilon", epsilon);
    const Momentum first(momentum, unitGain), second(varianceMomentum, true);
    return MakeLearner(parameters, rate, std::move(options),
                       {.stateCount = 2, .formula = (adamax ? Adamax : Adam)(first, second, epsilon)});
}

}  // namespace CNTK
