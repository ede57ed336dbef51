// Convolution, for the rules that share it.
#pragma once

#include "ops/onnx/node.h"

namespace CNTK::imported {

/// With the node's attributes, and no bias.
Value Convolved(const Node& node, const Value& x, const Value& filter);

}  // namespace CNTK::imported
