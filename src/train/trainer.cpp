#include "cntk/trainer.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "cntk/ops/structure.h"
#include "core/error.h"
#include "network/non_finite.h"
#include "train/checkpoint/carried_steps.h"
#include "train/criterion.h"
#include "train/learners/learner_group.h"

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

double SumOrZero(const NDArrayViewPtr& sum) { return sum ? sum->AsScalar<double>() : 0; }

}  // namespace

Trainer::Trainer(const FunctionPtr& model, const FunctionPtr& loss, const FunctionPtr& metric,
                 const std::vector<LearnerPtr>& learners, const std::vector<ProgressWriterPtr>& writers)
    : Evaluator(metric, writers, false),
      m_model(model),
      m_lossFunction(loss),
      m_loss(std::make_unique<Criterion>(Criterion::ForLoss(loss))) {
    m_graph = CombineAll(model, *m_loss, m_metric.get());
    m_trainingGraph = CombineAll(model, *m_loss, m_metric.get());
    CarryStepsAcrossThreads(*m_trainingGraph);
    m_learners = std::make_unique<LearnerGroup>(learners, *m_graph);
    m_communicator = m_learners->Communicator();
    for (const LearnerPtr& learner : learners) learner->AddProgressWriters(writers);
}

Trainer::~Trainer() = default;

const std::vector<LearnerPtr>& Trainer::ParameterLearners() const { return m_learners->All(); }

void Trainer::ReportLoss(double loss, const ValueMap& arguments, const DeviceDescriptor& device) const {
    const std::string cause = GetCheckedMode()
                                  ? network::FindNonFinite(*m_trainingGraph, m_loss->Sum(), arguments, device)
                                  : "In checked mode, this message names the node that made it.";
    const size_t number = ParameterLearners()[0]->TotalNumberOfMinibatchesSeen() + 1;
    std::fputs(fmt::format("Warning: the loss of minibatch {} is {}. {}\n", number,
                           std::isnan(loss) ? "NaN" : "infinite", cause)
                   .c_str(),
               stderr);
}

Trainer::Sums Trainer::ComputeGradients(const ValueMap& arguments, ValueMap& fetched, const DeviceDescriptor& device) {
    const Variable& objective = m_loss->Sum();
    ValueMap outputs = Request(fetched, {objective, m_loss->Counted()});
    if (m_metric) outputs.try_emplace(m_metric->Sum());
    const BackPropStatePtr state =
        m_trainingGraph->Forward(arguments, outputs, device, {objective}, m_learners->Untrained());
    Deliver(outputs, fetched);
    if (!std::isfinite(m_loss->SumIn(outputs)) && !std::exchange(m_hasReportedLoss, true))
        ReportLoss(m_loss->SumIn(outputs), arguments, device);

    const auto one = std::make_shared<NDArrayView>(1.0, objective.GetDataType(), objective.Shape(), device);
    m_trainingGraph->Backward(state, {{objective, std::make_shared<Value>(one)}}, m_learners->GradientsFor(arguments));
    return {m_loss->SamplesIn(outputs), m_loss->SumIn(outputs), m_metric ? m_metric->SumIn(outputs) : 0};
}

bool Trainer::UpdateWithOtherWorkers(bool hasData, bool sweepEnd) {
    MinibatchInfo minibatch = {.atEndOfData = !hasData,
                               .atEndOfSweep = sweepEnd,
                               .numberOfSamples = m_previous.samples,
                               .trainingLossValue = ScalarArray(m_previous.loss),
                               .evalCriterionValue = ScalarArray(m_previous.metric)};
    const bool updated = m_learners->Update(minibatch);
    m_previous = {minibatch.numberOfSamples, SumOrZero(minibatch.trainingLossValue),
                  SumOrZero(minibatch.evalCriterionValue)};
    return updated;
}

bool Trainer::TrainMinibatch(const ValueMap& arguments, bool sweepEnd, ValueMap& fetched,
                             const DeviceDescriptor& device) {
    if (m_learners->AreDistributed()) m_learners->AlignWorkers(*m_trainingGraph);
    const bool hasData = HasData(arguments);
    m_previous = hasData ? ComputeGradients(arguments, fetched, device) : Sums();
    const bool updated = m_learners->AreDistributed() ? UpdateWithOtherWorkers(hasData, sweepEnd)
                                                      : m_learners->Update(m_previous.samples, sweepEnd);
    if (m_previous.samples == 0) return updated;

    Accumulate(m_lossSinceSummary, m_previous.loss);
    Accumulate(m_metricSinceSummary, m_previous.metric);
    for (const ProgressWriterPtr& writer : ProgressWriters())
        writer->UpdateTraining(m_previous.samples, ScalarValue(m_lossSinceSummary), ScalarValue(m_metricSinceSummary));
    return updated;
}

bool Trainer::TrainMinibatch(const ValueMap& arguments, bool sweepEnd, const DeviceDescriptor& device) {
    ValueMap nothing;
    return TrainMinibatch(arguments, sweepEnd, nothing, device);
}

bool Trainer::TrainMinibatch(const std::unordered_map<Variable, MinibatchData>& arguments, ValueMap& fetched,
                             const DeviceDescriptor& device) {
    const bool sweepEnd = std::ranges::any_of(arguments, [](const auto& stream) { return stream.second.sweepEnd; });
    return TrainMinibatch(ValuesOf(arguments), sweepEnd, fetched, device);
}

bool Trainer::TrainMinibatch(const std::unordered_map<Variable, MinibatchData>& arguments,
                             const DeviceDescriptor& device) {
    ValueMap nothing;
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

size_t Trainer::TotalNumberOfUnitsSeen(DataUnit unit) const { return UnitsSeen(*ParameterLearners()[0], unit); }

void Trainer::SummarizeTrainingProgress() {
    NDArrayViewPtr loss = ScalarArray(std::exchange(m_lossSinceSummary, 0));
    NDArrayViewPtr metric = ScalarArray(std::exchange(m_metricSinceSummary, 0));
    if (m_learners->AreDistributed()) m_learners->MetricAggregator().DoAggregateMetricsIfNeeded(loss, metric);
    for (const ProgressWriterPtr& writer : ProgressWriters())
        writer->WriteTrainingSummary(ScalarValue(SumOrZero(loss)), ScalarValue(SumOrZero(metric)));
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
