// The primitives of the indexing family that have files of their own.
#pragma once

#include "graph/op_def.h"

namespace CNTK::ops {

extern const detail::OpDef kPad;
extern const detail::OpDef kSlice;
extern const detail::OpDef kSqueeze;

}  // namespace CNTK::ops
