// Evaluator.
#pragma once

#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "cntk/distributed.h"
#include "cntk/function.h"
#include "cntk/minibatch.h"
#include "cntk/progress_writer.h"

namespace CNTK {
namespace train {
class Criterion;
}

/// Measures a metric on minibatches, and tells progress writers of it. It serves one thread at a time.
class CNTK_API Evaluator : public std::enable_shared_from_this<Evaluator> {
public:
    Evaluator(const Evaluator&) = delete;
    Evaluator& operator=(const Evaluator&) = delete;
    virtual ~Evaluator();

    /// The metric's mean per sample, in inference mode. `fetched` names other variables of the graph to compute, as
    /// the outputs of Function::Forward do.
    ///
    /// If `distributed`, every worker must call it, with no arguments if it has no data, and the mean is over all their
    /// samples. It is 0 if there are none.
    double TestMinibatch(const std::unordered_map<Variable, ValuePtr>& arguments,
                         std::unordered_map<Variable, ValuePtr>& fetched,
                         const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice(),
                         bool distributed = false);
    double TestMinibatch(const std::unordered_map<Variable, ValuePtr>& arguments,
                         const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice(),
                         bool distributed = false);
    double TestMinibatch(const std::unordered_map<Variable, MinibatchData>& arguments,
                         std::unordered_map<Variable, ValuePtr>& fetched,
                         const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice(),
                         bool distributed = false);
    double TestMinibatch(const std::unordered_map<Variable, MinibatchData>& arguments,
                         const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice(),
                         bool distributed = false);

    /// The number of samples that the last test's mean was over.
    size_t PreviousTestSampleCount() const { return m_previousTestSamples; }

    /// Has the writers report all the tests since the last summary.
    void SummarizeTestProgress();
    /// Calls the Function::PrintNodeTiming of the graph that it runs.
    virtual void PrintNodeTiming();

    /// The metric. It is null for a Trainer that was given none.
    FunctionPtr EvaluationFunction() const { return m_evaluationFunction; }
    /// The writers that it was made with.
    const std::unordered_set<ProgressWriterPtr>& ProgressWriters() const { return m_progressWriters; }

protected:
    /// A subclass that passes false sets `m_graph` itself, and may leave the metric null.
    Evaluator(const FunctionPtr& metric, const std::vector<ProgressWriterPtr>& writers = {}, bool makeGraph = true);

    std::unique_ptr<train::Criterion> m_metric;
    FunctionPtr m_graph;                        ///< Everything that is computed or may be fetched.
    DistributedCommunicatorPtr m_communicator;  ///< For distributed tests. If null, the first one opens MPI's.

private:
    FunctionPtr m_evaluationFunction;
    std::unordered_set<ProgressWriterPtr> m_progressWriters;
    size_t m_previousTestSamples = 0;
    double m_testedMetric = 0;  // Summed since the last summary.
};

/// An evaluator of a metric, which has one output.
CNTK_API EvaluatorPtr CreateEvaluator(const FunctionPtr& metric, const std::vector<ProgressWriterPtr>& writers = {});

}  // namespace CNTK
