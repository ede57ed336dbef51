#include "graph/walk.h"

#include <algorithm>
#include <unordered_set>

#include "core/error.h"
#include "graph/op_def.h"

namespace CNTK::detail {
namespace {

class Walker {
public:
    explicit Walker(WalkOptions options) : m_options(options) {}

    void From(Function& root) {
        struct Visit {
            Function* node;
            std::vector<Variable> operands;
            size_t next = 0;
        };
        std::vector<Visit> path;
        const auto enter = [&](Function& node) {
            if (!m_seen.insert(&node).second) return;
            walk.preorder.push_back(&node);
            if (m_options.intoBlocks && node.IsBlock()) From(RootOf(*node.State().block->body));
            path.push_back({&node, OperandsOf(node, m_options.pythonOrder)});
        };
        enter(root);
        while (!path.empty()) {
            Visit& visit = path.back();
            if (visit.next == visit.operands.size()) {
                walk.postorder.push_back(visit.node);
                path.pop_back();
            } else if (const Variable& operand = visit.operands[visit.next++];
                       Function* producer = ProducerOf(operand)) {
                if (!m_options.skipsSettled || !producer->State().isSettled) enter(*producer);
            } else if (m_seen.insert(operand.Identity().get()).second) {
                walk.leaves.push_back(operand);
            }
        }
    }

    Walk walk;

private:
    WalkOptions m_options;
    std::unordered_set<const void*> m_seen;
};

// Orders a cycle's nodes for one step of it.
std::vector<Function*> StepOrder(const std::vector<size_t>& cycle, const std::vector<Function*>& nodes,
                                 const std::vector<std::vector<Function*>>& producers) {
    std::unordered_map<const Function*, size_t> places;
    for (const size_t member : cycle) places.emplace(nodes[member], places.size());
    Edges edges(cycle.size());
    for (size_t place = 0; place < cycle.size(); ++place)
        for (const Function* producer :
             std::span(producers[cycle[place]]).subspan(IsDelay(*nodes[cycle[place]]) ? 1 : 0))
            if (places.contains(producer)) edges[place].push_back(places.at(producer));

    for (const std::vector<size_t>& component : StronglyConnected(edges))
        if (IsCycle(component, edges))
            Reject(
                "{}: it depends on its own output at the same step. A recurrence must pass through the operand of a "
                "PastValue or FutureValue.",
                Describe(*nodes[cycle[component[0]]]));
    std::vector<Function*> ordered;
    for (const size_t place : TopologicalOrder(edges)) ordered.push_back(nodes[cycle[place]]);
    return ordered;
}

}  // namespace

Walk WalkGraph(const Function& root, WalkOptions options) {
    Walker walker(options);
    walker.From(RootOf(root));
    return std::move(walker.walk);
}

std::vector<Variable> OperandsOf(const Function& node, bool pythonOrder) {
    std::vector<Variable> operands = node.State().operands;
    if (pythonOrder && node.State().def != nullptr && node.State().def->pythonSwapsOperands)
        std::swap(operands[0], operands[1]);
    return operands;
}

bool IsDelay(const Function& node) { return node.State().def != nullptr && node.State().def->isDelay; }

Edges OperandEdges(const std::vector<Function*>& nodes) {
    std::unordered_map<const Function*, size_t> numbers;
    for (const Function* node : nodes) numbers.emplace(node, numbers.size());
    Edges edges(nodes.size());
    for (size_t i = 0; i < nodes.size(); ++i)
        for (const Variable& operand : nodes[i]->State().operands)
            if (const auto found = numbers.find(ProducerOf(operand)); found != numbers.end())
                edges[i].push_back(found->second);
    return edges;
}

FlatGraph::FlatGraph(const Function& root, bool skipsSettled) {
    const Walk walk = WalkGraph(root, {.intoBlocks = true, .skipsSettled = skipsSettled});
    m_members.insert(walk.leaves.begin(), walk.leaves.end());
    for (Function* node : walk.preorder) {
        const std::vector<Variable>& outputs = OutputsOf(*node);
        m_members.insert(outputs.begin(), outputs.end());
        if (!node->IsBlock()) continue;
        for (const Function* member : WalkGraph(*node->State().block->body).preorder) m_blockAround[member] = node;
        const std::vector<Variable>& inner = OutputsOf(RootOf(*node->State().block->body));
        for (size_t i = 0; i < outputs.size(); ++i) m_standsFor.emplace(outputs[i], inner[i]);
        for (const auto& [placeholder, operand] : node->BlockArgumentsMapping())
            m_standsFor.emplace(placeholder, operand);
    }
}

Variable FlatGraph::Resolve(Variable variable) const {
    for (size_t hops = 0; m_standsFor.contains(variable); ++hops) {
        if (hops > m_standsFor.size()) Reject("{} is defined as itself.", detail::Describe(variable));
        variable = m_standsFor.at(variable);
    }
    return variable;
}

const Function* FlatGraph::BlockAround(const Function& node) const {
    const auto found = m_blockAround.find(&node);
    return found == m_blockAround.end() ? nullptr : found->second;
}

std::string FlatGraph::Describe(const Function& node) const {
    const Function* layer = nullptr;
    std::wstring path;
    for (const Function* block = BlockAround(node); block != nullptr; block = BlockAround(*block)) {
        const std::wstring own = PathOf(*block);
        if (path.empty()) layer = block;
        if (!own.empty()) path.insert(0, path.empty() ? own : own + L'.');
    }
    if (layer == nullptr) return detail::Describe(node);
    return fmt::format("{} in {}{}", detail::Describe(node), Utf8(layer->OpName()),
                       path.empty() ? "" : fmt::format(" '{}'", Utf8(path)));
}

FlatGraph::Part FlatGraph::Beneath(const std::vector<Variable>& variables) const {
    Part part;
    std::vector<Function*> nodes;
    std::unordered_map<const void*, size_t> numbers;
    const auto reach = [&](const Variable& variable) {
        const Variable resolved = Resolve(variable);
        Function* producer = Contains(resolved) ? ProducerOf(resolved) : nullptr;
        if (producer == nullptr && numbers.emplace(resolved.Identity().get(), 0).second)
            part.leaves.push_back(resolved);
        if (producer != nullptr && numbers.emplace(producer, nodes.size()).second) nodes.push_back(producer);
        return producer;
    };
    std::ranges::for_each(variables, reach);

    Edges edges;
    std::vector<std::vector<Function*>> producers;
    while (edges.size() < nodes.size()) {
        const Function& node = *nodes[edges.size()];
        edges.emplace_back();
        producers.emplace_back();
        for (const Variable& operand : node.State().operands) {
            producers.back().push_back(reach(operand));
            if (producers.back().back() != nullptr) edges.back().push_back(numbers.at(producers.back().back()));
        }
    }
    for (const std::vector<size_t>& component : StronglyConnected(edges)) {
        if (IsCycle(component, edges))
            part.groups.push_back({StepOrder(component, nodes, producers), true});
        else
            part.groups.push_back({{nodes[component[0]]}, false});
    }
    return part;
}

std::unordered_set<Variable> FlatGraph::UndelayedBeneath(std::vector<Variable> variables) const {
    std::unordered_set<Variable> found;
    while (!variables.empty()) {
        const Variable variable = Resolve(variables.back());
        variables.pop_back();
        const Function* producer = ProducerOf(variable);
        if (!found.insert(variable).second || producer == nullptr) continue;
        const std::vector<Variable>& operands = producer->State().operands;
        variables.insert(variables.end(), operands.begin() + (IsDelay(*producer) ? 1 : 0), operands.end());
    }
    return found;
}

}  // namespace CNTK::detail
