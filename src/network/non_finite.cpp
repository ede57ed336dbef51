#include "network/non_finite.h"

#include <algorithm>
#include <cmath>

#include "cntk/ops/structure.h"
#include "network/evaluation.h"

namespace CNTK::network {

using namespace detail;

void NonFiniteValues::Watch(const Variable& variable, const ops::Operand& lowered, bool inLoop) {
    const auto look = [this, variable = variable.Unowned(), inLoop](ir::HostCall& call) {
        const std::span<const double> numbers = call.In<double>(0);
        const auto first = std::ranges::find_if_not(numbers, [](double number) { return std::isfinite(number); });
        if (first == numbers.end()) return;
        const ir::Index rows = call.Operand(0).Sizes().back();
        m_found[variable] = {std::ranges::any_of(numbers, [](double number) { return std::isnan(number); }), inLoop,
                             (first - numbers.begin()) / (std::ssize(numbers) / rows)};
    };
    const ir::Value numbers = lowered.sparse ? lowered.sparse->weights : lowered.dense;
    numbers.Owner().Emit(ir::HostOp{"watch", look}, {Convert(numbers, ir::Element::Double)}, {});
}

Variable NonFiniteValues::Origin(const FlatGraph& graph, Variable variable) const {
    for (std::unordered_set<Variable> seen = {variable}; const Function* node = ProducerOf(variable);) {
        const Finding& own = m_found.at(variable);
        std::optional<Variable> cause;
        for (const Variable& given : node->State().operands) {
            const Variable operand = graph.Resolve(given);
            const auto found = m_found.find(operand);
            if (found == m_found.end() || seen.contains(operand)) continue;
            // All that is on a cycle ends up with them, so there it matters which had one first.
            if (own.inLoop && found->second.inLoop && found->second.firstRow > own.firstRow) continue;
            // An infinity may be a mask, so a NaN is the likelier cause.
            if (!cause || (found->second.hasNan && !m_found.at(*cause).hasNan)) cause = operand;
        }
        if (!cause) break;
        seen.insert(variable = *cause);
    }
    return variable;
}

std::string FindNonFinite(const Function& function, const Variable& output, const ValueMap& arguments,
                          const DeviceDescriptor& device) {
    // A Function of its own takes the program with it, and leaves the other's unfinished sequences alone.
    NonFiniteValues values;
    const FunctionPtr search = Combine({output});
    HistoryByNode carried;
    function.State().running.WithCarriedSteps([&](const CarriedSteps& steps) { carried = steps.Latest(); });
    search->State().running.WithCarriedSteps([&](CarriedSteps& steps) { steps.Restore(carried); });

    const Request request{.roots = {output.Unowned()}, .watcher = &values};
    ValueMap nothing;
    Evaluation(search, device, PrepareJob(*search, request, arguments, device)).Forward(nothing);

    const FlatGraph graph(*search);
    if (!values.Has(graph.Resolve(output)))
        return "It was finite when the minibatch ran again, with other random numbers.";
    const Variable origin = values.Origin(graph, graph.Resolve(output));
    if (const Function* node = ProducerOf(origin)) return fmt::format("It began at {}.", graph.Describe(*node));
    return fmt::format("It came from {}.{}", Describe(origin), origin.IsParameter() ? " Is the rate too high?" : "");
}

}  // namespace CNTK::network
