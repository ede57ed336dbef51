// CNTK spells a softmax along an axis with six primitives, whose own gradients would take twice the passes.
#pragma once

#include "ops/lower_context.h"

namespace CNTK::ops {

/// The node's product, with a softmax's gradient if the node is exp(x - max x) times the reciprocal of its sum.
ir::Value WithSoftmaxGradient(const LowerContext& times, const ir::Value& product);

}  // namespace CNTK::ops
