// From a file's nodes to a graph. Each node is built after its inputs, except that a delay on a cycle starts from a
// placeholder.
#include <algorithm>
#include <deque>

#include "cntk/ops/structure.h"
#include "core/platform/floating_point.h"
#include "serialize/legacy/network.h"

namespace CNTK::legacy {

using detail::Edges;

namespace {

// A model that began in version 2 keeps its uids in its nodes' names.
Site SiteOf(const Node& node, const DeviceDescriptor& device) {
    constexpr std::wstring_view kUidMark = L"__v2libuid__", kNameMark = L"__v2libname__";
    const size_t split = node.name.find(kNameMark, kUidMark.size());
    if (!node.name.starts_with(kUidMark) || split == std::wstring::npos)
        return {node.name, L"", node.elementType, device};
    return {node.name.substr(split + kNameMark.size()), node.name.substr(kUidMark.size(), split - kUidMark.size()),
            node.elementType, device};
}

std::vector<size_t> BuildingOrder(const Network& network) {
    std::vector<size_t> componentOf(network.nodes.size());
    for (const std::vector<size_t>& component : detail::StronglyConnected(network.inputs))
        for (const size_t member : component) componentOf[member] = component[0];
    Edges needs = network.inputs;
    for (size_t node = 0; node < needs.size(); ++node)
        if (network.nodes[node].recipe.delayedShape && !needs[node].empty() &&
            componentOf[needs[node][0]] == componentOf[node])
            needs[node].erase(needs[node].begin());
    std::vector<size_t> order = detail::TopologicalOrder(needs);
    if (order.size() != needs.size()) Fail("it has a cycle without a PastValue or FutureValue.");
    return order;
}

std::vector<size_t> Roots(const Network& network) {
    const Edges consumers = detail::Reversed(network.inputs);
    std::vector<size_t> roots;
    for (size_t index = 0; index < network.nodes.size(); ++index) {
        const Node& node = network.nodes[index];
        const bool isStatistic = node.type == L"Mean" || node.type == L"InvStdDev";
        if (!network.inputs[index].empty() && (node.isResult || isStatistic || consumers[index].empty()))
            roots.push_back(index);
    }
    if (roots.empty()) Fail("it computes nothing.");
    std::ranges::sort(roots, {}, [&](size_t root) -> const std::wstring& { return network.nodes[root].name; });
    return roots;
}

class Converter {
public:
    Converter(const Network& network, const DeviceDescriptor& device)
        : m_network(network), m_device(device), m_built(network.nodes.size()) {}

    FunctionPtr Convert() {
        for (const size_t node : BuildingOrder(m_network))
            detail::WithContext([&] { Build(node); }, [&] { return m_network.nodes[node].Description(); });
        std::vector<Variable> results;
        for (const size_t root : Roots(m_network)) results.push_back(Result(root));
        if (!m_promises.empty()) CloseCycles(results);
        return Combine(results);
    }

private:
    struct Promise {
        size_t delay;
        Built placeholder;
    };

    void Build(size_t index) {
        const Node& node = m_network.nodes[index];
        if (!node.recipe.build) return;
        Site site = SiteOf(node, m_device);
        for (const size_t input : m_network.inputs[index]) {
            if (site.inputs.empty() && node.recipe.delayedShape && !m_built[input].variable.IsInitialized()) {
                m_promises.push_back({index, {PlaceholderVariable(*node.recipe.delayedShape, site.type, L"")}});
                site.inputs.push_back(&m_promises.back().placeholder);
                site.operands.push_back(site.inputs.back()->variable);
            } else {
                site.inputs.push_back(&m_built[input]);
                site.operands.push_back(Result(input));
            }
        }
        m_built[index].variable = node.recipe.build(site);
        for (Built* input : site.inputs) input->isUsed = true;
    }

    const Variable& Result(size_t node) const {
        if (!m_built[node].variable.IsInitialized()) Fail("{} has no value.", m_network.nodes[node].Description());
        return m_built[node].variable;
    }

    // Until then, one delay may be hidden from the results behind another.
    void CloseCycles(std::vector<Variable> ends) const {
        std::unordered_map<Variable, Variable> replacements;
        for (const auto& [delay, placeholder] : m_promises) {
            ends.push_back(Result(delay));
            replacements[placeholder.variable] = Result(m_network.inputs[delay][0]);
        }
        Combine(ends)->ReplacePlaceholders(replacements);
    }

    const Network& m_network;
    DeviceDescriptor m_device;
    std::vector<Built> m_built;
    std::deque<Promise> m_promises;
};

}  // namespace

FunctionPtr Convert(const Network& network, const DeviceDescriptor& device) {
    const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
    return Converter(network, device).Convert();
}

}  // namespace CNTK::legacy
