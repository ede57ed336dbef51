// Runs a user-defined Function inside a program.
#pragma once

#include "ops/lower_context.h"

namespace CNTK::network {

/// Emits a host call to the node's Forward, whose gradient is a host call to its Backward.
ops::Lowered LowerUserFunction(const ops::LowerContext& op);

}  // namespace CNTK::network
