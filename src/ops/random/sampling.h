// The primitives of the random family that draw classes.
#pragma once

#include "graph/op_def.h"

namespace CNTK::ops {

extern const detail::OpDef kRandomSample;
extern const detail::OpDef kInclusionFrequency;

}  // namespace CNTK::ops
