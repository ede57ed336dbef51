#include "train/checkpoint/random_streams.h"

#include <map>

#include "graph/function_state.h"
#include "serialize/model/records.h"
#include "train/checkpoint/uids.h"

namespace CNTK::train {

using namespace detail;

namespace {

struct ByCreation {
    bool operator()(const std::wstring& a, const std::wstring& b) const { return CreationOrder(a) < CreationOrder(b); }
};

template <typename T>
using ByUid = std::map<std::wstring, T, ByCreation>;

ByUid<FunctionPtr> RandomNodes(const Function& graph) {
    ByUid<FunctionPtr> nodes;
    const auto collect = [&](const FunctionPtr& node) {
        if (node->State().def == nullptr || !node->Attributes().Contains(key::kRandomSeed)) return;
        // Nodes of two loaded models may share a uid.
        std::wstring uid = node->Uid();
        while (!nodes.try_emplace(uid, node).second) uid.insert(0, L"_");
    };
    graph.PreorderTraverse(collect, /*intoBlocks=*/true);
    return nodes;
}

void CopyStream(const Dictionary& from, Dictionary& to) {
    to[key::kRandomSeed] = Record(from).Get<size_t>(key::kRandomSeed);
    to[key::kRandomOffset] = from.GetOrElse(key::kRandomOffset, size_t{0});
}

}  // namespace

Dictionary RandomStreamsOf(const Function& graph) {
    Dictionary streams;
    for (const auto& [uid, node] : RandomNodes(graph)) {
        const std::scoped_lock lock(node->State().mutex);
        CopyStream(node->Attributes(), (streams[uid] = Dictionary()).Value<Dictionary>());
    }
    return streams;
}

void RestoreRandomStreams(const Function& graph, const Dictionary& streams) {
    const ByUid<DictionaryValue> ordered(streams.begin(), streams.end());
    const ByUid<FunctionPtr> nodes = RandomNodes(graph);
    if (ordered.size() != nodes.size())
        Fail("it has {} random streams, but the graph has {}.", ordered.size(), nodes.size());

    auto stream = ordered.begin();
    for (const auto& [uid, node] : nodes) {
        const std::scoped_lock lock(node->State().mutex);
        CopyStream((stream++)->second.Value<Dictionary>(), node->State().attributes);
    }
}

}  // namespace CNTK::train
