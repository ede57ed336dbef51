#include "train/worker_state.h"

#include <map>

#include "graph/function_state.h"
#include "serialize/records.h"
#include "train/carried_steps.h"
#include "train/uids.h"

namespace CNTK::train {

using namespace detail;

namespace {

constexpr const wchar_t* kInternal = L"internal_worker_state";
constexpr const wchar_t* kExternal = L"external_worker_state";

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
    for (const wchar_t* attribute : {key::kRandomSeed, key::kRandomOffset})
        to[attribute] = Record(from).Get<size_t>(attribute);
}

}  // namespace

Dictionary GatherWorkerStates(DistributedCommunicator& communicator, const Function& graph,
                              const Dictionary& externalState) {
    Dictionary streams;
    for (const auto& [uid, node] : RandomNodes(graph)) {
        const std::scoped_lock lock(node->State().mutex);
        CopyStream(node->Attributes(), (streams[uid] = Dictionary()).Value<Dictionary>());
    }
    Dictionary mine, byRank;
    mine.Add(kInternal, streams, kExternal, externalState);
    SaveCarriedSteps(graph, mine);
    std::vector<DictionaryPtr> all;
    communicator.Gather(mine, all, communicator.Workers());
    for (size_t rank = 0; rank < all.size(); ++rank)
        if (all[rank]) byRank[std::to_wstring(rank)] = *all[rank];
    return byRank;
}

Dictionary RestoreWorkerState(const Dictionary& workerState, const Function& graph) {
    const Record record(workerState);
    const auto& stored = record.Get<Dictionary>(kInternal);
    const ByUid<DictionaryValue> streams(stored.begin(), stored.end());
    const ByUid<FunctionPtr> nodes = RandomNodes(graph);
    if (streams.size() != nodes.size())
        Fail("it has {} random streams for this worker, but the graph has {}.", streams.size(), nodes.size());

    auto stream = streams.begin();
    for (const auto& [uid, node] : nodes) {
        const std::scoped_lock lock(node->State().mutex);
        CopyStream((stream++)->second.Value<Dictionary>(), node->State().attributes);
    }
    RestoreCarriedSteps(graph, workerState);
    return record.Get<Dictionary>(kExternal);
}

}  // namespace CNTK::train
