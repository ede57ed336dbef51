// Learners: the rules that turn gradients into new parameter values. docs/training.md has their formulas.
#pragma once

#include <functional>
#include <limits>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "cntk/dictionary.h"
#include "cntk/progress_writer.h"
#include "cntk/schedule.h"
#include "cntk/settings.h"
#include "cntk/variable.h"

namespace CNTK {

/// What a learner does around its rule. The weights and the threshold are per sample.
struct AdditionalLearningOptions {
    /// After the rule, each weight moves toward zero by this times the rate, and stops there.
    double l1RegularizationWeight = 0;
    /// After clipping, this times the weights is added to the gradient.
    double l2RegularizationWeight = 0;
    /// After the rule, normal noise of this deviation is added to the weights.
    TrainingParameterSchedule<double> gaussianNoiseInjectionStdDev = 0.0;
    /// The limit on the gradient.
    double gradientClippingThresholdPerSample = std::numeric_limits<double>::infinity();
    /// Whether that limits each element, or else the Euclidean length of each parameter's gradient.
    bool gradientClippingWithTruncation = true;
    /// Further settings, such as Learner::MinibatchSizeKey.
    Dictionary dictOptions;
};

/// The usual ways to steady the training of a large model. They work with any built-in learner, and what they keep is
/// part of its checkpoints. A step is one change of the parameters.
struct LearningRecipe {
    /// If the mean gradient of all the learner's parameters together is longer, it is scaled down to this length.
    double maxGradientNorm = std::numeric_limits<double>::infinity();
    /// A step takes so many minibatches, as if they were one.
    size_t accumulatedMinibatches = 1;
    /// Over so many steps, the rate rises evenly from zero to that of its schedule.
    size_t warmupSteps = 0;
    /// Unless it is zero, the rate then falls along half a cosine, until this step.
    size_t cosineSteps = 0;
    /// The share of the rate at which the cosine ends, and stays.
    double finalRateShare = 0;
    /// Unless it is zero, an average of the parameters follows them, and keeps this share of itself at each step.
    double averageDecay = 0;
};

/// Updates some parameters from their gradients. Derive from it for a rule of your own.
class CNTK_API Learner {
public:
    /// The option that SetMinibatchSize sets.
    static const std::wstring& MinibatchSizeKey;
    /// As the minibatch size, makes the rule work on mean gradients rather than sums.
    static const size_t IgnoredMinibatchSize;

    virtual ~Learner();

    /// Updates once. The gradients are sums over `samples` samples. False means that learning has ended, as it does
    /// when the rate and every later one are zero. Before that, a rate of zero only advances the counts.
    virtual bool Update(std::unordered_map<Parameter, NDArrayViewPtr>& gradients, size_t samples, bool sweepEnd) = 0;
    /// Forgets the rule's state, such as momentum.
    virtual void ResetSmoothedGradients() = 0;
    /// Makes the next update take its float copies of Float16 parameters afresh. The built-in learners do so
    /// anyway for a parameter that has been set. The base class throws `std::logic_error`.
    virtual void SetNeedToUpdateMasterParameter();

    /// Follows a recipe from now on. Steps count from the start of training. The base class throws
    /// `std::logic_error`, so give it to the learner within a distributed one.
    virtual void SetRecipe(const LearningRecipe& recipe);
    /// Exchanges the parameters with their averages, for a test or a save. Until it is called again, Update throws.
    virtual void SwapAverages();

    /// The counts, the rate's schedule and the rule's state. The base class stores nothing.
    virtual Dictionary CreateCheckpoint() { return {}; }
    /// Goes back to a checkpoint of a learner of the same kind, whose parameters had the same shapes in the same order.
    virtual void RestoreFromCheckpoint(const Dictionary& checkpoint);
    /// The version of a checkpoint's form. In the base class, these two throw `std::logic_error`.
    virtual size_t CurrentVersion() const;

    /// The parameters that it updates.
    virtual const std::vector<Parameter>& Parameters() const { return m_parameters; }

    /// The schedule's present value.
    virtual double LearningRate() const { return GetCurrentTrainingParameterValue(m_learningRateSchedule); }
    /// Follows a new schedule, which starts now.
    virtual void ResetLearningRate(const LearningRateSchedule& schedule);
    /// Follows a new schedule, as if it had done so from the start.
    void SetLearningRateSchedule(const LearningRateSchedule& schedule) { m_learningRateSchedule = schedule; }
    const LearningRateSchedule& GetLearningRateSchedule() const { return m_learningRateSchedule; }

    /// What the updates so far add up to.
    size_t TotalNumberOfSamplesSeen() const { return m_sampleCount; }
    size_t TotalNumberOfMinibatchesSeen() const { return m_minibatchCount; }
    size_t TotalNumberOfSweepsSeen() const { return m_sweepCount; }

    /// Adds writers to tell of changes in the rate. A Trainer adds its own.
    virtual void AddProgressWriters(const std::vector<ProgressWriterPtr>& writers);

    /// The `dictOptions`.
    Dictionary& GetOptions() { return m_additionalOptions.dictOptions; }
    const Dictionary& GetOptions() const { return m_additionalOptions.dictOptions; }
    /// The option under MinibatchSizeKey, which reads as 0 until it is set. Only IgnoredMinibatchSize has an effect.
    void SetMinibatchSize(size_t size) { GetOptions()[MinibatchSizeKey] = size; }
    size_t GetMinibatchSize() const { return GetOptions().GetOrElse(MinibatchSizeKey, IgnoredMinibatchSize); }
    /// Whether the rule works on mean gradients, as in other libraries.
    bool IsCompatibleMode() const;
    /// Whether the schedule's values apply to a minibatch of any size as they are.
    template <typename T>
    static bool IsCompatibleMode(const TrainingParameterSchedule<T>& schedule) {
        return schedule.GetMinibatchSize() == IgnoredMinibatchSize;
    }

protected:
    /// There must be at least one parameter, and none twice.
    Learner(const std::vector<Parameter>& parameters, const LearningRateSchedule& schedule,
            AdditionalLearningOptions options = AdditionalLearningOptions());

    /// A schedule's value after the sweeps, or samples, seen so far.
    template <typename T>
    T GetCurrentTrainingParameterValue(const TrainingParameterSchedule<T>& schedule) const {
        return schedule[schedule.IsSweepBased() ? m_sweepCount : m_sampleCount];
    }

    std::vector<Parameter> m_parameters;
    LearningRateSchedule m_learningRateSchedule;
    size_t m_sampleCount = 0, m_minibatchCount = 0, m_sweepCount = 0;  ///< For a subclass's Update to advance.
    AdditionalLearningOptions m_additionalOptions;
    mutable std::unordered_set<ProgressWriterPtr> m_progressWriters;
};

/// A time constant of 720,000 samples.
CNTK_API extern const MomentumSchedule& DefaultVarianceMomentum;

/// Plain gradient descent.
CNTK_API LearnerPtr SGDLearner(const std::vector<Parameter>& parameters, const LearningRateSchedule& rate,
                               AdditionalLearningOptions options = AdditionalLearningOptions());

/// Descent with momentum. Unit gain scales the gradient by one minus the momentum. A sparse gradient moves only the
/// columns that it has.
CNTK_API LearnerPtr MomentumSGDLearner(const std::vector<Parameter>& parameters, const LearningRateSchedule& rate,
                                       const MomentumSchedule& momentum, bool unitGain = DefaultUnitGainValue(),
                                       AdditionalLearningOptions options = AdditionalLearningOptions());

/// Descent with Nesterov's momentum, which looks one step ahead.
CNTK_API LearnerPtr NesterovLearner(const std::vector<Parameter>& parameters, const LearningRateSchedule& rate,
                                    const MomentumSchedule& momentum, bool unitGain = DefaultUnitGainValue(),
                                    AdditionalLearningOptions options = AdditionalLearningOptions());

/// Kingma and Ba's Adam, or their Adamax. For the rates usual elsewhere, also call
/// `SetMinibatchSize(Learner::IgnoredMinibatchSize)`.
CNTK_API LearnerPtr AdamLearner(const std::vector<Parameter>& parameters, const LearningRateSchedule& rate,
                                const MomentumSchedule& momentum, bool unitGain = DefaultUnitGainValue(),
                                const MomentumSchedule& varianceMomentum = DefaultVarianceMomentum,
                                double epsilon = 1e-8, bool adamax = false,
                                AdditionalLearningOptions options = AdditionalLearningOptions());

/// Duchi's AdaGrad, which divides by the root of the summed squared gradients. `needAveMultiplier` rescales those
/// factors so that they average 1 over each parameter.
CNTK_API LearnerPtr AdaGradLearner(const std::vector<Parameter>& parameters, const LearningRateSchedule& rate,
                                   bool needAveMultiplier = true,
                                   AdditionalLearningOptions options = AdditionalLearningOptions());

/// Seide's variant of AdaGrad, which forgets old squares and has momentum.
CNTK_API LearnerPtr FSAdaGradLearner(const std::vector<Parameter>& parameters, const LearningRateSchedule& rate,
                                     const MomentumSchedule& momentum, bool unitGain = DefaultUnitGainValue(),
                                     const MomentumSchedule& varianceMomentum = DefaultVarianceMomentum,
                                     AdditionalLearningOptions options = AdditionalLearningOptions());

/// RMSProp, whose mean square decays by `gamma`. Each weight has its own step size, which is multiplied by `increase`
/// while its gradient keeps its sign and by `decrease` otherwise, within `max` and `min`.
CNTK_API LearnerPtr RMSPropLearner(const std::vector<Parameter>& parameters, const LearningRateSchedule& rate,
                                   double gamma, double increase, double decrease, double max, double min,
                                   bool needAveMultiplier = true,
                                   AdditionalLearningOptions options = AdditionalLearningOptions());

/// Zeiler's AdaDelta, whose mean squares decay by `rho`.
CNTK_API LearnerPtr AdaDeltaLearner(const std::vector<Parameter>& parameters, const LearningRateSchedule& rate,
                                    double rho = 0.95, double epsilon = 1e-8,
                                    AdditionalLearningOptions options = AdditionalLearningOptions());

/// Given a parameter and a variable that will hold its gradient, builds a graph whose Assigns update it.
using ParameterUpdateFunctor = std::function<FunctionPtr(Parameter, Variable)>;

/// A rule written as a graph. It gets summed gradients, and no rate or option applies.
CNTK_API LearnerPtr UniversalLearner(const std::vector<Parameter>& parameters, const ParameterUpdateFunctor& rule);
/// The same, from one graph for all the parameters. `gradients` has a Constant for each.
CNTK_API LearnerPtr UniversalLearner(const std::vector<Parameter>& parameters, const std::vector<Variable>& gradients,
                                     FunctionPtr update);

namespace Internal {

/// The same, from each parameter's gradient and graph.
CNTK_API LearnerPtr UniversalLearner(const std::vector<Parameter>& parameters,
                                     const std::vector<std::pair<Variable, FunctionPtr>>& updates);

}  // namespace Internal
}  // namespace CNTK
