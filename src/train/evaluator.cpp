#include "cntk/evaluator.h"

#include "cntk/ops/structure.h"
#include "core/error.h"
#include "train/criterion.h"

namespace CNTK {

using namespace detail;
using namespace train;

namespace {

struct MetricSum {
    double sum = 0;
    size_t samples = 0;
};

MetricSum SumOverWorkers(const MetricSum& mine, DistributedCommunicator& communicator) {
    const NDArrayViewPtr sum = ScalarArray(mine.sum), samples = ScalarArray(static_cast<double>(mine.samples));
    communicator.AggregateInPlace({sum, samples}, communicator.Workers());
    return {sum->AsScalar<double>(), static_cast<size_t>(samples->AsScalar<double>())};
}

}  // namespace

Evaluator::Evaluator(const FunctionPtr& metric, const std::vector<ProgressWriterPtr>& writers, bool makeGraph)
    : m_evaluationFunction(metric), m_progressWriters(writers.begin(), writers.end()) {
    if (m_progressWriters.contains(nullptr)) Reject("A progress writer is null.");
    if (metric || makeGraph) m_metric = std::make_unique<Criterion>(Criterion::ForMetric(metric));
    if (makeGraph) m_graph = Combine(m_metric->Roots());
}

Evaluator::~Evaluator() = default;

double Evaluator::TestMinibatch(const ValueMap& arguments, ValueMap& fetched, const DeviceDescriptor& device,
                                bool distributed) {
    if (!m_metric || !m_graph) Reject("TestMinibatch: there is no metric to test. Give one to CreateTrainer.");
    MetricSum measured;
    if (!distributed || HasData(arguments)) {
        ValueMap outputs = Request(fetched, {m_metric->Sum(), m_metric->Counted()});
        m_graph->Evaluate(arguments, outputs, device);
        measured = {m_metric->SumIn(outputs), m_metric->SamplesIn(outputs)};
        if (measured.samples == 0 && !distributed) Reject("TestMinibatch: the minibatch has no samples.");
        Deliver(outputs, fetched);
    }
    if (distributed) {
        if (!m_communicator) m_communicator = MPICommunicator();
        measured = SumOverWorkers(measured, *m_communicator);
    }

    m_previousTestSamples = measured.samples;
    if (measured.samples == 0) return 0;
    Accumulate(m_testedMetric, measured.sum);
    for (const ProgressWriterPtr& writer : m_progressWriters)
        writer->UpdateTest(measured.samples, ScalarValue(m_testedMetric));
    return measured.sum / static_cast<double>(measured.samples);
}

double Evaluator::TestMinibatch(const ValueMap& arguments, const DeviceDescriptor& device, bool distributed) {
    ValueMap nothing;
    return TestMinibatch(arguments, nothing, device, distributed);
}

double Evaluator::TestMinibatch(const std::unordered_map<Variable, MinibatchData>& arguments, ValueMap& fetched,
                                const DeviceDescriptor& device, bool distributed) {
    return TestMinibatch(ValuesOf(arguments), fetched, device, distributed);
}

double Evaluator::TestMinibatch(const std::unordered_map<Variable, MinibatchData>& arguments,
                                const DeviceDescriptor& device, bool distributed) {
    return TestMinibatch(ValuesOf(arguments), device, distributed);
}

void Evaluator::PrintNodeTiming() {
    if (m_graph) m_graph->PrintNodeTiming();
}

void Evaluator::SummarizeTestProgress() {
    const ValuePtr metric = ScalarValue(std::exchange(m_testedMetric, 0));
    for (const ProgressWriterPtr& writer : m_progressWriters) writer->WriteTestSummary(metric);
}

EvaluatorPtr CreateEvaluator(const FunctionPtr& metric, const std::vector<ProgressWriterPtr>& writers) {
    struct Constructible final : Evaluator {
        Constructible(const FunctionPtr& metric, const std::vector<ProgressWriterPtr>& writers)
            : Evaluator(metric, writers) {}
    };
    return std::make_shared<Constructible>(metric, writers);
}

}  // namespace CNTK
