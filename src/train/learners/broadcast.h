// Giving every worker what the main one has. All workers make these calls.
#pragma once

#include <vector>

#include "cntk/distributed.h"

namespace CNTK::train {

/// Whether this worker has the lowest rank. In a subgroup, that may not be 0.
bool IsSender(const DistributedCommunicator& communicator);

/// Overwrites parameters or constants, apart from those that no training could change.
void BroadcastValues(DistributedCommunicator& communicator, const std::vector<Variable>& stored);

/// Returns the sender's dictionary, which only the sender makes.
Dictionary BroadcastDictionary(DistributedCommunicator& communicator, const std::function<Dictionary()>& make);

}  // namespace CNTK::train
