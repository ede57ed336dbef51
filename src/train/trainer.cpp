#include "cntk/trainer.h"

#include <algorithm>

#include "cntk/ops/structure.h"
#include "core/error.h"
#include "graph/variable_fields.h"
#include "train/criterion.h"

namespace CNTK {

using namespace detail;
using namespace train;

namespace {

FunctionPtr CombineAll(const FunctionPtr& model, const Criterion& loss, const Criterion* metric) {
    std::vector<Variable> roots = model ? model->Outputs() : std::vector<Variable>();
    std::ranges::copy(loss.Roots(), std::back_inserter(roots));
    if (metric != nullptr) std::ranges::copy(metric->Roots(), std::back_inserter(roots));
    return Combine(roots);
}

}  // namespace

Trainer::Trainer(const FunctionPtr& model, const FunctionPtr& loss, const FunctionPtr& metric,
                 const std::vector<LearnerPtr>& learners, const std::vector<ProgressWriterPtr>& writers)
    : Evaluator(metric, writers, false),
      m_model(model),
      m_lossFunction(loss),
      m_learners(learners),
      m_loss(std::make_unique<Criterion>(Criterion::ForLoss(loss))) {
    m_graph = CombineAll(model, *m_loss, m_metric.get());
    ClaimParameters();
    for (const LearnerPtr& learner : m_learners) learner->AddProgressWriters(writers);
}

Trainer::~Trainer() = default;

void Trainer::ClaimParameters() {
    if (m_learners.empty()) Reject("Trainer: it needs at least one learner.");
    const std::vector<Parameter> all = m_graph->Parameters();
    m_untrained.insert(all.begin(), all.end());
    for (const LearnerPtr& learner : m_learners) {
        if (!learner) Reject("Trainer: a learner is null.");
        for (const Parameter& parameter : learner->Parameters()) {
            if (!m_gradients.try_emplace(parameter).second)
                Reject("Trainer: {} has two learners.", Describe(parameter));
            if (m_untrained.erase(parameter) == 0)
                Reject("Trainer: {} has a learner, but is not part of the model.", Describe(parameter));
        }
    }
}

Trainer::Sums Trainer::ComputeGradients(const Values& arguments, Values& fetched, const DeviceDescriptor& device) {
    const Variable& objective = m_loss->Sum();
    Values outputs = Request(fetched, {objective, m_loss->Counted()});
    if (m_metric) outputs.try_emplace(m_metric->Sum());
    const BackPropStatePtr state = m_graph->Forward(arguments, outputs, device, {objective}, m_untrained);
    Deliver(outputs, fetched);

    // Dense gradients are overwritten from step to step. A sparse one changes size, so Backward makes it anew.
    for (auto& [parameter, gradient] : m_gradients)
        if (gradient && gradient->IsSparse()) gradient = nullptr;
    const auto one = std::make_shared<NDArrayView>(1.0, objective.GetDataType(), objective.Shape(), device);
    m_graph->Backward(state, {{objective, std::make_shared<Value>(one)}}, m_gradients);
    return {m_loss->SamplesIn(outputs), m_loss->SumIn(outputs), m_metric ? m_metric->SumIn(outputs) : 0};
}

bool Trainer::UpdateParameters(size_t samples, bool sweepEnd) {
    bool anyUpdated = false;
    for (const LearnerPtr& learner : m_learners) {
        std::unordered_map<Parameter, NDArrayViewPtr> gradients;
        for (const Parameter& parameter : learner->Parameters())
            gradients.emplace(parameter, m_gradients.at(parameter)->Data());
        anyUpdated |= learner->Update(gradients, samples, sweepEnd);
    }
    return anyUpdated;
}

bool Trainer::TrainMinibatch(const Values& arguments, bool sweepEnd, Values& fetched, const DeviceDescriptor& device) {
    const bool hasData =
        std::ranges::any_of(arguments, [](const auto& argument) { return argument.second != nullptr; });
    m_previous = hasData ? ComputeGradients(arguments, fetched, device) : Sums();
    if (m_previous.samples == 0) return false;
    const bool updated = UpdateParameters(m_previous.samples, sweepEnd);

    m_lossSinceSummary += m_previous.loss;
    m_metricSinceSummary += m_previous.metric;
    for (const ProgressWriterPtr& writer : ProgressWriters())
        writer->UpdateTraining(m_previous.samples, ScalarValue(m_lossSinceSummary), ScalarValue(m_metricSinceSummary));
    return updated;
}

bool Trainer::TrainMinibatch(const Values& arguments, bool sweepEnd, const DeviceDescriptor& device) {
    Values nothing;
    return TrainMinibatch(arguments, sweepEnd, nothing, device);
}

bool Trainer::TrainMinibatch(const std::unordered_map<Variable, MinibatchData>& arguments, Values& fetched,
                             const DeviceDescriptor& device) {
    const bool sweepEnd = std::ranges::any_of(arguments, [](const auto& stream) { return stream.second.sweepEnd; });
    return TrainMinibatch(ValuesOf(arguments), sweepEnd, fetched, device);
}

bool Trainer::TrainMinibatch(const std::unordered_map<Variable, MinibatchData>& arguments,
                             const DeviceDescriptor& device) {
    Values nothing;
    return TrainMinibatch(arguments, nothing, device);
}

double Trainer::PerPreviousSample(double sum) const {
    if (m_previous.samples == 0)
        Fail("Trainer: there is no average, since the last minibatch, if any, had no samples.");
    return sum / static_cast<double>(m_previous.samples);
}

double Trainer::PreviousMinibatchLossAverage() const { return PerPreviousSample(m_previous.loss); }

double Trainer::PreviousMinibatchEvaluationAverage() const {
    if (!m_metric) Reject("Trainer: there is no metric to average. Give one to CreateTrainer.");
    return PerPreviousSample(m_previous.metric);
}

size_t Trainer::TotalNumberOfUnitsSeen(DataUnit unit) const {
    const Learner& first = *m_learners[0];
    switch (unit) {
        case DataUnit::Sweep: return first.TotalNumberOfSweepsSeen();
        case DataUnit::Sample: return first.TotalNumberOfSamplesSeen();
        case DataUnit::Minibatch: return first.TotalNumberOfMinibatchesSeen();
    }
    Reject("Trainer: {} is not a DataUnit.", static_cast<unsigned>(unit));
}

void Trainer::SummarizeTrainingProgress() {
    const ValuePtr loss = ScalarValue(std::exchange(m_lossSinceSummary, 0));
    const ValuePtr metric = ScalarValue(std::exchange(m_metricSinceSummary, 0));
    for (const ProgressWriterPtr& writer : ProgressWriters()) writer->WriteTrainingSummary(loss, metric);
}

TrainerPtr CreateTrainer(const FunctionPtr& model, const FunctionPtr& loss, const FunctionPtr& metric,
                         const std::vector<LearnerPtr>& learners, const std::vector<ProgressWriterPtr>& writers) {
    struct Constructible final : Trainer {
        Constructible(const FunctionPtr& model, const FunctionPtr& loss, const FunctionPtr& metric,
                      const std::vector<LearnerPtr>& learners, const std::vector<ProgressWriterPtr>& writers)
            : Trainer(model, loss, metric, learners, writers) {}
    };
    return std::make_shared<Constructible>(model, loss, metric, learners, writers);
}

}  // namespace CNTK
