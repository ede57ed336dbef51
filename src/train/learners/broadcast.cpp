// A communicator, which may be the user's, has no broadcast. So the others add zeros to a sum, or nothing to a Gather.
#include "train/learners/broadcast.h"

#include <algorithm>

#include "core/error.h"
#include "graph/variable_fields.h"

namespace CNTK::train {

using namespace detail;

bool IsSender(const DistributedCommunicator& communicator) {
    return std::ranges::none_of(communicator.Workers(), [&](const DistributedWorkerDescriptor& worker) {
        return worker.m_globalRank < communicator.CurrentWorker().m_globalRank;
    });
}

void BroadcastValues(DistributedCommunicator& communicator, const std::vector<Variable>& stored) {
    const bool sends = IsSender(communicator);
    for (const Variable& variable : stored) {
        const NDArrayViewPtr value = variable.GetValue();
        if (value->IsReadOnly() || value->IsSparse()) continue;
        const auto term = std::make_shared<NDArrayView>(value->GetDataType(), value->Shape(), value->Device());
        if (sends) term->CopyFrom(*value);
        communicator.AggregateInPlace({term}, communicator.Workers());
        if (sends) continue;
        value->CopyFrom(*term);
        RecordUpdate(variable);
    }
}

Dictionary BroadcastDictionary(DistributedCommunicator& communicator, const std::function<Dictionary()>& make) {
    const bool sends = IsSender(communicator);
    Dictionary mine = sends ? make() : Dictionary();
    std::vector<DictionaryPtr> all;
    communicator.Gather(mine, all, communicator.Workers());
    if (sends) return mine;
    if (all.empty() || !all[0]) Fail("DistributedCommunicator: Gather delivered nothing from the main worker.");
    return *all[0];
}

}  // namespace CNTK::train
