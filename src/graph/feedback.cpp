#include "graph/feedback.h"

#include <algorithm>
#include <iterator>

#include "cntk/ops/structure.h"
#include "graph/walk.h"

namespace CNTK::detail {
namespace {

// The nodes beneath the root that depend on one of the variables.
std::unordered_set<const Function*> Dependents(const Function& root, const std::unordered_set<Variable>& variables) {
    const std::vector<Function*> nodes = WalkGraph(root).postorder;
    const auto isOne = [&](const Variable& operand) { return variables.contains(operand); };
    std::vector<size_t> users;
    for (size_t i = 0; i < nodes.size(); ++i)
        if (std::ranges::any_of(nodes[i]->State().operands, isOne)) users.push_back(i);
    if (users.empty()) return {};

    const std::vector<bool> depends = Reachable(Reversed(OperandEdges(nodes)), users);
    std::unordered_set<const Function*> dependents;
    for (size_t i = 0; i < nodes.size(); ++i)
        if (depends[i]) dependents.insert(nodes[i]);
    return dependents;
}

// Whether the replacement depends on the original through a copied node, all at one step.
bool LoopsWithoutDelay(const Variable& original, const Variable& replacement,
                       const std::unordered_set<Variable>& copied) {
    const FlatGraph graph(*Combine({replacement}));
    const std::unordered_set<Variable> beneath = graph.UndelayedBeneath({replacement});
    std::vector<Variable> between;
    std::ranges::copy_if(copied, std::back_inserter(between),
                         [&](const Variable& variable) { return beneath.contains(graph.Resolve(variable)); });
    return graph.UndelayedBeneath(std::move(between)).contains(graph.Resolve(original));
}

}  // namespace

std::unordered_map<Variable, Variable> FedBack(const std::unordered_map<Variable, Variable>& replacements,
                                               const std::unordered_set<Variable>& copied) {
    if (replacements.empty()) return {};
    std::vector<Variable> sources;
    sources.reserve(replacements.size());
    for (const auto& [original, replacement] : replacements) sources.push_back(replacement);
    const std::unordered_set<const Function*> dependents = Dependents(*Combine(sources), copied);

    std::unordered_map<Variable, Variable> fedBack;
    for (const auto& [original, replacement] : replacements)
        if ((copied.contains(replacement) || dependents.contains(ProducerOf(replacement))) &&
            !LoopsWithoutDelay(original, replacement, copied))
            fedBack.emplace(original, replacement);
    return fedBack;
}

}  // namespace CNTK::detail
