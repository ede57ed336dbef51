// The primitive that gives one Function several outputs.
#pragma once

#include "graph/op_def.h"

namespace CNTK::detail {

extern const OpDef kCombine;

}  // namespace CNTK::detail
