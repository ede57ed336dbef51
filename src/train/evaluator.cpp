#include "cntk/evaluator.h"

#include "cntk/ops/structure.h"
#include "core/error.h"
#include "train/criterion.h"

namespace CNTK {

using namespace detail;
using namespace train;

Evaluator::Evaluator(const FunctionPtr& metric, const std::vector<ProgressWriterPtr>& writers, bool makeGraph)
    : m_evaluationFunction(metric), m_progressWriters(writers.begin(), writers.end()) {
    if (m_progressWriters.contains(nullptr)) Reject("A progress writer is null.");
    if (metric || makeGraph) m_metric = std::make_unique<Criterion>(Criterion::ForMetric(metric));
    if (makeGraph) m_graph = Combine(m_metric->Roots());
}

Evaluator::~Evaluator() = default;

double Evaluator::TestMinibatch(const Values& arguments, Values& fetched, const DeviceDescriptor& device) {
    if (!m_metric || !m_graph) Reject("TestMinibatch: there is no metric to test. Give one to CreateTrainer.");
    Values outputs = Request(fetched, {m_metric->Sum(), m_metric->Counted()});
    m_graph->Evaluate(arguments, outputs, device);
    const size_t samples = m_metric->SamplesIn(outputs);
    if (samples == 0) Reject("TestMinibatch: the minibatch has no samples.");
    Deliver(outputs, fetched);

    const double sum = m_metric->SumIn(outputs);
    m_testedMetric += sum;
    for (const ProgressWriterPtr& writer : m_progressWriters) writer->UpdateTest(samples, ScalarValue(m_testedMetric));
    return sum / static_cast<double>(samples);
}

double Evaluator::TestMinibatch(const Values& arguments, const DeviceDescriptor& device) {
    Values nothing;
    return TestMinibatch(arguments, nothing, device);
}

double Evaluator::TestMinibatch(const std::unordered_map<Variable, MinibatchData>& arguments, Values& fetched,
                                const DeviceDescriptor& device) {
    return TestMinibatch(ValuesOf(arguments), fetched, device);
}

double Evaluator::TestMinibatch(const std::unordered_map<Variable, MinibatchData>& arguments,
                                const DeviceDescriptor& device) {
    return TestMinibatch(ValuesOf(arguments), device);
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
