#include "train/checkpoint/worker_state.h"

#include "serialize/model/records.h"
#include "train/checkpoint/carried_steps.h"
#include "train/checkpoint/random_streams.h"

namespace CNTK::train {

using namespace detail;

namespace {

constexpr const wchar_t* kInternal = L"internal_worker_state";
constexpr const wchar_t* kExternal = L"external_worker_state";

}  // namespace

Dictionary GatherWorkerStates(DistributedCommunicator& communicator, const Function& graph,
                              const Dictionary& externalState) {
    Dictionary mine, byRank;
    mine.Add(kInternal, RandomStreamsOf(graph), kExternal, externalState);
    SaveCarriedSteps(graph, mine);
    std::vector<DictionaryPtr> all;
    communicator.Gather(mine, all, communicator.Workers());
    for (size_t rank = 0; rank < all.size(); ++rank)
        if (all[rank]) byRank[std::to_wstring(rank)] = *all[rank];
    return byRank;
}

Dictionary RestoreWorkerState(const Dictionary& workerState, const Function& graph) {
    const Record record(workerState);
    const auto& external = record.Get<Dictionary>(kExternal);
    RestoreRandomStreams(graph, record.Get<Dictionary>(kInternal));
    RestoreCarriedSteps(graph, workerState);
    return external;
}

}  // namespace CNTK::train
