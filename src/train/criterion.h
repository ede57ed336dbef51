// What Evaluator and Trainer share: losses and metrics, and the Values that go in and out.
#pragma once

#include <unordered_map>
#include <vector>

#include "cntk/function.h"
#include "cntk/minibatch.h"
#include "graph/value_map.h"

namespace CNTK::train {

/// A loss or a metric, with its sum over a minibatch and the variable whose samples count as its own.
class Criterion {
public:
    static Criterion ForLoss(const FunctionPtr& loss);
    static Criterion ForMetric(const FunctionPtr& metric);

    /// In Float or Double, since a sum of halves soon overflows.
    const Variable& Sum() const { return m_sum; }
    const Variable& Counted() const { return m_counted; }
    /// What a graph must combine in order to compute both.
    std::vector<Variable> Roots() const { return {m_output, m_sum}; }
    const Variable& Output() const { return m_output; }

    /// Read the results of a Forward that was asked for Sum(), and for Counted().
    double SumIn(const ValueMap& outputs) const { return outputs.at(m_sum)->AsScalar<double>(); }
    size_t SamplesIn(const ValueMap& outputs) const;

private:
    Criterion(const Variable& output, Variable counted);

    Variable m_output, m_sum, m_counted;
};

/// The outputs to ask Forward for: the user's, and ours.
ValueMap Request(ValueMap fetched, const std::vector<Variable>& ours);
/// Hands the user's outputs back.
void Deliver(const ValueMap& outputs, ValueMap& fetched);

ValueMap ValuesOf(const std::unordered_map<Variable, MinibatchData>& minibatch);

/// Whether there is anything to run on.
bool HasData(const ValueMap& arguments);

/// Adds to a running sum. One that overflows, or becomes NaN, does not trip the host's floating-point traps.
void Accumulate(double& sum, double term);

/// A sum in the forms that distributed learners and progress writers take.
NDArrayViewPtr ScalarArray(double sum);
ValuePtr ScalarValue(double sum);

}  // namespace CNTK::train
