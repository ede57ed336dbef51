// Algorithms on graphs whose nodes are numbers. None recurses, since real graphs are deeper than any stack.
#pragma once

#include <cstddef>
#include <vector>

namespace CNTK::detail {

/// For each node, the nodes that it points to.
using Edges = std::vector<std::vector<size_t>>;

/// The strongly connected components, each after all that it points to.
std::vector<std::vector<size_t>> StronglyConnected(const Edges& edges);

/// Whether a component holds a cycle, which a single node does only by pointing to itself.
bool IsCycle(const std::vector<size_t>& component, const Edges& edges);

/// The nodes, each after all that it points to and otherwise lowest first. Those on or behind a cycle are left out.
std::vector<size_t> TopologicalOrder(const Edges& edges);

/// For each node, whether a path leads to it from one of `starts`.
std::vector<bool> Reachable(const Edges& edges, std::vector<size_t> starts);

Edges Reversed(const Edges& edges);

}  // namespace CNTK::detail
