#include "train/criterion.h"

#include <algorithm>

#include "cntk/ops/reductions.h"
#include "cntk/ops/storage.h"
#include "cntk/ops/structure.h"
#include "core/error.h"
#include "core/platform/floating_point.h"
#include "graph/variable_fields.h"

namespace CNTK::train {

using namespace detail;

namespace {

Variable OnlyOutput(const FunctionPtr& function, const char* role) {
    if (!function) Reject("The {} is null.", role);
    const std::vector<Variable> outputs = function->Outputs();
    if (outputs.size() != 1)
        Reject("The {} must have one output, but {} has {}.", role, Utf8(function->AsString()), outputs.size());
    return outputs[0];
}

// Depth first, with operands from left to right.
Variable FirstWithDynamicAxes(const Variable& loss) {
    std::vector<Variable> pending = {loss};
    std::unordered_set<Variable> seen;
    while (!pending.empty()) {
        Variable variable = std::move(pending.back());
        pending.pop_back();
        if (!variable.DynamicAxes().empty()) return variable;
        if (!variable.IsOutput() || !seen.insert(variable).second) continue;
        const std::vector<Variable> operands = variable.Owner()->Inputs();
        pending.insert(pending.end(), operands.rbegin(), operands.rend());
    }
    // An imported model has its batch as a static axis, and then a minibatch counts as one sample.
    if (loss.IsOutput() && !AsComposite(loss.Owner())->Arguments().empty()) return loss;
    Reject("The loss, {}, depends on no input, so its samples cannot be counted.", Describe(loss));
}

Variable Widened(const Variable& output) {
    return output.GetDataType() == DataType::Float16 ? Cast(output, DataType::Float)->Output() : output;
}

}  // namespace

Criterion::Criterion(const Variable& output, Variable counted)
    : m_output(output), m_sum(ReduceSum(Widened(output), Axis::AllAxes())), m_counted(std::move(counted)) {}

Criterion Criterion::ForLoss(const FunctionPtr& loss) {
    const Variable output = OnlyOutput(loss, "loss");
    return {output, FirstWithDynamicAxes(output)};
}

Criterion Criterion::ForMetric(const FunctionPtr& metric) {
    const Variable output = OnlyOutput(metric, "metric");
    const std::vector<Variable> operands = metric->RootFunction()->Inputs();
    const bool countsOperand = output.DynamicAxes().empty() && !operands.empty();
    return {output, countsOperand ? operands[0] : output};
}

size_t Criterion::SamplesIn(const ValueMap& outputs) const {
    const Value& value = *outputs.at(m_counted);
    return value.Shape().SubShape(m_counted.Shape().Rank()).TotalSize() - value.MaskedCount();
}

ValueMap Request(ValueMap fetched, const std::vector<Variable>& ours) {
    for (const Variable& variable : ours) fetched.try_emplace(variable);
    return fetched;
}

void Deliver(const ValueMap& outputs, ValueMap& fetched) {
    for (auto& [variable, value] : fetched) value = outputs.at(variable);
}

ValueMap ValuesOf(const std::unordered_map<Variable, MinibatchData>& minibatch) {
    ValueMap values;
    for (const auto& [variable, stream] : minibatch) values.emplace(variable, stream.data);
    return values;
}

bool HasData(const ValueMap& arguments) {
    return std::ranges::any_of(arguments, [](const auto& argument) { return argument.second != nullptr; });
}

void Accumulate(double& sum, double term) {
    const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
    sum += term;
}

NDArrayViewPtr ScalarArray(double sum) {
    return std::make_shared<NDArrayView>(sum, DataType::Double, NDShape(), DeviceDescriptor::CPUDevice());
}

ValuePtr ScalarValue(double sum) { return std::make_shared<Value>(ScalarArray(sum)); }

}  // namespace CNTK::train
