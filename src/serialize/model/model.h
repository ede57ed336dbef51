// Graphs as dictionaries. Both directions take linear time, and only the nesting of blocks uses the stack.
#pragma once

#include "cntk/function.h"

namespace CNTK::detail {

/// The graph beneath a Function, with copies of its values.
Dictionary WriteModel(const Function& function);

/// The graph takes over the dictionary's arrays.
FunctionPtr ReadModel(Dictionary&& model, const DeviceDescriptor& device);

}  // namespace CNTK::detail
