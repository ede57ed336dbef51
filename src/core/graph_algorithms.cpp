#include "core/graph_algorithms.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <queue>

namespace CNTK::detail {

// Tarjan's algorithm.
std::vector<std::vector<size_t>> StronglyConnected(const Edges& edges) {
    constexpr size_t kUnseen = 0, kDone = std::numeric_limits<size_t>::max();
    struct Visit {
        size_t node;
        size_t depth;  // The node's place in `open`, from 1.
        size_t nextEdge = 0;
    };
    std::vector<std::vector<size_t>> components;
    std::vector<size_t> lowest(edges.size(), kUnseen), open;
    std::vector<Visit> path;
    const auto enter = [&](size_t node) {
        open.push_back(node);
        lowest[node] = open.size();
        path.push_back({node, open.size()});
    };
    for (size_t start = 0; start < edges.size(); ++start) {
        if (lowest[start] == kUnseen) enter(start);
        while (!path.empty()) {
            Visit& visit = path.back();
            if (visit.nextEdge < edges[visit.node].size()) {
                const size_t target = edges[visit.node][visit.nextEdge];
                if (lowest[target] == kUnseen) {
                    enter(target);
                } else {
                    lowest[visit.node] = std::min(lowest[visit.node], lowest[target]);
                    ++visit.nextEdge;
                }
                continue;
            }
            if (lowest[visit.node] == visit.depth) {
                components.emplace_back(open.data() + visit.depth - 1, open.data() + open.size());
                open.resize(visit.depth - 1);
                for (const size_t member : components.back()) lowest[member] = kDone;
            }
            path.pop_back();
        }
    }
    return components;
}

bool IsCycle(const std::vector<size_t>& component, const Edges& edges) {
    return component.size() > 1 || std::ranges::count(edges[component[0]], component[0]) > 0;
}

std::vector<size_t> TopologicalOrder(const Edges& edges) {
    const Edges dependents = Reversed(edges);
    std::vector<size_t> waitingFor(edges.size()), order;
    std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
    for (size_t node = 0; node < edges.size(); ++node) {
        waitingFor[node] = edges[node].size();
        if (waitingFor[node] == 0) ready.push(node);
    }
    while (!ready.empty()) {
        order.push_back(ready.top());
        ready.pop();
        for (const size_t dependent : dependents[order.back()])
            if (--waitingFor[dependent] == 0) ready.push(dependent);
    }
    return order;
}

std::vector<bool> Reachable(const Edges& edges, std::vector<size_t> starts) {
    std::vector<bool> reached(edges.size());
    while (!starts.empty()) {
        const size_t node = starts.back();
        starts.pop_back();
        if (reached[node]) continue;
        reached[node] = true;
        starts.insert(starts.end(), edges[node].begin(), edges[node].end());
    }
    return reached;
}

Edges Reversed(const Edges& edges) {
    Edges reversed(edges.size());
    for (size_t node = 0; node < edges.size(); ++node)
        for (const size_t target : edges[node]) reversed[target].push_back(node);
    return reversed;
}

}  // namespace CNTK::detail
