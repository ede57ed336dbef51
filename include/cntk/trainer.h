// Trainer.
#pragma once

#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "cntk/evaluator.h"
#include "cntk/learner.h"

namespace CNTK {

/// What the length of training is counted in.
enum class DataUnit : unsigned { Sweep = 0, Sample = 1, Minibatch = 2 };

/// Lowers a loss, summed over all its axes, by handing its gradients to learners.
///
/// The samples of a minibatch are those of the loss: steps if it has a sequence axis, else sequences. A loss with no
/// dynamic axes counts those of the first variable beneath it that has some.
class CNTK_API Trainer : public Evaluator {
public:
    ~Trainer() override;

    /// Runs forward and backward, and updates the parameters. `fetched` names other variables of the graph to compute
    /// before the update. Returns false if the minibatch is empty or every learner has ended.
    bool TrainMinibatch(const std::unordered_map<Variable, ValuePtr>& arguments, bool sweepEnd,
                        std::unordered_map<Variable, ValuePtr>& fetched,
                        const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice());
    bool TrainMinibatch(const std::unordered_map<Variable, ValuePtr>& arguments, bool sweepEnd,
                        const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice());
    /// The same. The minibatch ends a sweep if any of its streams says so.
    bool TrainMinibatch(const std::unordered_map<Variable, MinibatchData>& arguments,
                        std::unordered_map<Variable, ValuePtr>& fetched,
                        const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice());
    bool TrainMinibatch(const std::unordered_map<Variable, MinibatchData>& arguments,
                        const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice());

    /// The last minibatch's loss, or metric, per sample of the loss and before its update. They throw
    /// `std::runtime_error` if it had no samples.
    double PreviousMinibatchLossAverage() const;
    double PreviousMinibatchEvaluationAverage() const;
    size_t PreviousMinibatchSampleCount() const { return m_previous.samples; }

    /// What the first learner has seen.
    size_t TotalNumberOfUnitsSeen(DataUnit unit = DataUnit::Sample) const;
    size_t TotalNumberOfSamplesSeen() const { return TotalNumberOfUnitsSeen(DataUnit::Sample); }

    /// Has the writers report all the training since the last summary.
    void SummarizeTrainingProgress();

    /// What it was made with.
    FunctionPtr Model() const { return m_model; }
    FunctionPtr LossFunction() const { return m_lossFunction; }
    const std::vector<LearnerPtr>& ParameterLearners() const { return m_learners; }

protected:
    Trainer(const FunctionPtr& model, const FunctionPtr& loss, const FunctionPtr& metric,
            const std::vector<LearnerPtr>& learners, const std::vector<ProgressWriterPtr>& writers);

private:
    struct Sums {
        size_t samples = 0;
        double loss = 0, metric = 0;
    };

    void ClaimParameters();
    Sums ComputeGradients(const std::unordered_map<Variable, ValuePtr>& arguments,
                          std::unordered_map<Variable, ValuePtr>& fetched, const DeviceDescriptor& device);
    bool UpdateParameters(size_t samples, bool sweepEnd);
    double PerPreviousSample(double sum) const;

    FunctionPtr m_model, m_lossFunction;
    std::vector<LearnerPtr> m_learners;
    std::unique_ptr<train::Criterion> m_loss;
    std::unordered_map<Variable, ValuePtr> m_gradients;
    std::unordered_set<Variable> m_untrained;
    Sums m_previous;
    double m_lossSinceSummary = 0, m_metricSinceSummary = 0;
};

/// A trainer. The loss and the metric have one output each; the model and the metric may be null. Each parameter may
/// have one learner, and those with none stay as they are.
CNTK_API TrainerPtr CreateTrainer(const FunctionPtr& model, const FunctionPtr& loss, const FunctionPtr& metric,
                                  const std::vector<LearnerPtr>& learners,
                                  const std::vector<ProgressWriterPtr>& writers = {});
inline TrainerPtr CreateTrainer(const FunctionPtr& model, const FunctionPtr& loss,
                                const std::vector<LearnerPtr>& learners,
                                const std::vector<ProgressWriterPtr>& writers = {}) {
    return CreateTrainer(model, loss, nullptr, learners, writers);
}

}  // namespace CNTK
