// Hands a Job's arguments to an Execution.
#pragma once

#include "network/computation_network.h"
#include "runtime/execution.h"

namespace CNTK::network {

/// Binds the symbols that the arguments decide, and sets their inputs. Data is copied only if the backward phase reads
/// it, since the caller may have changed it by then.
void FeedArguments(const Job& job, runtime::Execution& run);

}  // namespace CNTK::network
