// Evaluator.
#pragma once

#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <vector>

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
    double TestMinibatch(const std::unordered_map<Variable, ValuePtr>& arguments,
                         std::unordered_map<Variable, ValuePtr>& fetched,
                         const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice());
    double TestMinibatch(const std::unordered_map<Variable, ValuePtr>& arguments,
                         const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice());
    double TestMinibatch(const std::unordered_map<Variable, MinibatchData>& arguments,
                         std::unordered_map<Variable, ValuePtr>& fetched,
                         const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice());
    double TestMinibatch(const std::unordered_map<Variable, MinibatchData>& arguments,
                         const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice());

    /// Has the writers report all the tests since the last summary.
    void SummarizeTestProgress();

    /// The metric. It is null for a Trainer that was given none.
    FunctionPtr EvaluationFunction() const { return m_evaluationFunction; }
    /// The writers that it was made with.
    const std::unordered_set<ProgressWriterPtr>& ProgressWriters() const { return m_progressWriters; }

protected:
    /// A subclass that passes false sets `m_graph` itself, and may leave the metric null.
    Evaluator(const FunctionPtr& metric, const std::vector<ProgressWriterPtr>& writers = {}, bool makeGraph = true);

    std::unique_ptr<train::Criterion> m_metric;
    FunctionPtr m_graph;  ///< Everything that is computed or may be fetched.

private:
    FunctionPtr m_evaluationFunction;
    std::unordered_set<ProgressWriterPtr> m_progressWriters;
    double m_testedMetric = 0;  // Summed since the last summary.
};

/// An evaluator of a metric, which has one output.
CNTK_API EvaluatorPtr CreateEvaluator(const FunctionPtr& metric, const std::vector<ProgressWriterPtr>& writers = {});

}  // namespace CNTK
