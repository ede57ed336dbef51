// Map fusion. A fused map reads each operand once and keeps its intermediate terms in the cache, where separate maps
// would each make a trip through memory.
//
// The difficulty is that two neighbours may be joined only if no other path leads from one to the other: the fused map
// would have to run both before and after whatever is on that path. Levels rule this out without a search for paths.
// An edge is fusible if it goes from a map's unsummed result to a map in the same loop, with the same memory order.
// Every other edge must climb a level, and only neighbours on one level are joined. In softmax:
//
//     level 2       subtract ---> exp ---> sum           The two arrows are fusible, so these become one map
//                                  :        |            with two results.
//     level 1                      :    broadcast        `|` is not fusible.
//                                  :        |
//     level 0                      :....> divide         `:` is fusible too, but it spans levels, and stays.
//
// A path between two nodes of one level cannot climb, so all of it lies in their group.
//
// Levels are counted twice. Counted up from the last users, each map lies as late as it can, with its earliest user.
// Counted down from the inputs, each of those groups lies as early as it can, which brings in sums and side results.
#include <algorithm>
#include <numeric>
#include <optional>
#include <span>
#include <unordered_map>

#include "compiler/passes/passes.h"
#include "ir/scalar.h"

namespace CNTK::compiler {

using namespace ir;

namespace {

// Keeps a map's operands and intermediate terms within the cache.
constexpr size_t kMaxFusedMaps = 128;

struct Edge {
    size_t from, to;
    bool fusible;
};

class Groups {
public:
    explicit Groups(size_t count) : m_leaders(count) { std::iota(m_leaders.begin(), m_leaders.end(), 0); }

    size_t Leader(size_t node) {
        while (m_leaders[node] != node) node = m_leaders[node] = m_leaders[m_leaders[node]];
        return node;
    }

    // Puts each group on the lowest level that the edges leaving it allow, and joins fusible neighbours.
    void JoinByLevel(const std::vector<Edge>& edges) {
        detail::Edges targets(m_leaders.size()), climbs(m_leaders.size());
        for (const Edge& edge : edges) {
            if (Leader(edge.from) == Leader(edge.to)) continue;
            targets[Leader(edge.from)].push_back(Leader(edge.to));
            climbs[Leader(edge.from)].push_back(edge.fusible ? 0 : 1);
        }
        std::vector<size_t> levels(m_leaders.size());
        for (const size_t group : detail::TopologicalOrder(targets))
            for (size_t i = 0; i < targets[group].size(); ++i)
                levels[group] = std::max(levels[group], levels[targets[group][i]] + climbs[group][i]);
        for (size_t group = 0; group < targets.size(); ++group)
            for (const size_t target : targets[group])
                if (levels[group] == levels[target]) m_leaders[Leader(group)] = Leader(target);
    }

private:
    std::vector<size_t> m_leaders;
};

bool CanFuse(const Program& program, const Placements& placements, const Instruction& producer,
             const Instruction& user) {
    const auto *first = std::get_if<MapOp>(&producer.op), *second = std::get_if<MapOp>(&user.op);
    if (first == nullptr || second == nullptr || first->results[0].summed) return false;
    const auto order = [&](ValueId value) { return OrderOf(program.TypeOf(value).shape, placements[value]); };
    return producer.origin.loop == user.origin.loop &&
           (second->results[0].summed || order(producer.results[0]) == order(user.results[0]));
}

// From each producer to its users in the same phase. Between a loop and the outside, one extra node stands for the
// loop.
std::vector<Edge> DataFlow(const Program& program, const Placements& placements) {
    const size_t count = program.instructions.size();
    const detail::Edges dependencies = program.Dependencies(false);
    std::vector<Edge> edges;
    for (size_t to = 0; to < count; ++to) {
        for (const size_t from : dependencies[to]) {
            const Instruction &producer = program.instructions[from], &user = program.instructions[to];
            if (producer.origin.phase != user.origin.phase) continue;
            const auto outer = [&](size_t index, size_t loop) { return loop == kNone ? index : count + loop; };
            if (producer.origin.loop == user.origin.loop)
                edges.push_back({from, to, CanFuse(program, placements, producer, user)});
            else
                edges.push_back({outer(from, producer.origin.loop), outer(to, user.origin.loop), false});
        }
    }
    return edges;
}

// Merges maps, given in program order, into one whose results are those that something else reads.
Instruction Merge(const Program& program, std::span<const size_t> members, const detail::Edges& users) {
    const auto isMember = [&](size_t index) { return std::ranges::binary_search(members, index); };
    Instruction merged{.origin = program.instructions[members.back()].origin};
    std::unordered_map<ValueId, size_t> terms;
    for (const size_t member : members)
        for (const ValueId operand : program.instructions[member].operands)
            if (!isMember(program.ProducerIndex(operand)) && terms.emplace(operand, merged.operands.size()).second)
                merged.operands.push_back(operand);

    MapOp fused;
    for (const size_t member : members) {
        const Instruction& instruction = program.instructions[member];
        const auto& map = std::get<MapOp>(instruction.op);
        size_t term = terms.at(instruction.operands[0]);
        if (!map.nodes.empty()) {
            MapOp::Node call{map.nodes[0].function, {}};
            std::ranges::transform(instruction.operands, call.terms.begin(),
                                   [&](ValueId operand) { return terms.at(operand); });
            term = merged.operands.size() + fused.nodes.size();
            fused.nodes.push_back(call);
        }
        const ValueId result = instruction.results[0];
        terms[result] = term;
        if (std::ranges::all_of(users[result], isMember)) continue;
        merged.results.push_back(result);
        fused.results.push_back({term, map.results[0].summed});
    }
    merged.op = std::move(fused);
    return merged;
}

}  // namespace

void FuseMaps(Program& program, const Placements& placements) {
    const size_t count = program.instructions.size();
    std::vector<Edge> edges = DataFlow(program, placements);
    Groups groups(count + program.loops.size());
    groups.JoinByLevel(edges);
    for (Edge& edge : edges) std::swap(edge.from, edge.to);
    groups.JoinByLevel(edges);

    std::vector<std::vector<size_t>> members(count);
    for (size_t index = 0; index < count; ++index) members[groups.Leader(index)].push_back(index);

    const detail::Edges users = program.Users();
    std::vector<std::optional<Instruction>> replacements(count);
    for (std::span<const size_t> group : members) {
        while (!group.empty()) {
            const std::span<const size_t> part = group.first(std::min(group.size(), kMaxFusedMaps));
            replacements[part.back()] = part.size() == 1 ? program.instructions[part[0]] : Merge(program, part, users);
            group = group.subspan(part.size());
        }
    }
    program.TakeInstructions();
    for (std::optional<Instruction>& instruction : replacements)
        if (instruction) program.Append(std::move(*instruction));
}

}  // namespace CNTK::compiler
