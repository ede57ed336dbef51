// What a checkpoint keeps for each worker of a distributed run: its graph's own state, and its caller's.
#pragma once

#include "cntk/distributed.h"
#include "cntk/function.h"

namespace CNTK::train {

/// Every worker's state, under its rank. All workers call it.
Dictionary GatherWorkerStates(DistributedCommunicator& communicator, const Function& graph,
                              const Dictionary& externalState);

/// Restores the graph's random streams and carried steps from one entry of that dictionary, and returns the caller's
/// state.
Dictionary RestoreWorkerState(const Dictionary& workerState, const Function& graph);

}  // namespace CNTK::train
