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
        if (!node->State().running.Stream()) return;
        // Nodes of two loaded models may share a uid.
        std::wstring uid = node->Uid();
        while (!nodes.try_emplace(uid, node).second) uid.insert(0, L"_");
    };
    graph.PreorderTraverse(collect, /*intoBlocks=*/true);
    return nodes;
}

Dictionary StoredStream(const StreamPosition& position) {
    Dictionary stored;
    stored.Add(key::kRandomSeed, size_t{position.seed}, key::kRandomOffset, size_t{position.offset});
    return stored;
}

StreamPosition StreamFrom(const Dictionary& stored) {
    return {Record(stored).Get<size_t>(key::kRandomSeed), stored.GetOrElse(key::kRandomOffset, size_t{0})};
}

}  // namespace

Dictionary RandomStreamsOf(const Function& graph) {
    Dictionary streams;
    for (const auto& [uid, node] : RandomNodes(graph))
        streams[uid] = StoredStream(node->State().running.Stream().value());
    return streams;
}

void RestoreRandomStreams(const Function& graph, const Dictionary& streams) {
    const ByUid<DictionaryValue> ordered(streams.begin(), streams.end());
    const ByUid<FunctionPtr> nodes = RandomNodes(graph);
    if (ordered.size() != nodes.size())
        Fail("it has {} random streams, but the graph has {}.", ordered.size(), nodes.size());

    auto stream = ordered.begin();
    for (const auto& [uid, node] : nodes)
        node->State().running.SetStream(StreamFrom((stream++)->second.Value<Dictionary>()));
}

}  // namespace CNTK::train
