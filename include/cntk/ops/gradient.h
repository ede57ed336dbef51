// Differentiation within the graph.
#pragma once

#include "cntk/function.h"

namespace CNTK {

/// The gradient, with respect to x, of the sum of all of y's elements in the minibatch. It has x's shape and axes, and
/// x may be any variable that y depends on. It can be differentiated in its turn, to any order, except through a user's
/// Function, ForwardBackward or LambdaRank: that throws. It may look through a recurrence, but not be part of one.
CNTK_API FunctionPtr Gradient(const Variable& y, const Variable& x, const std::wstring& name = L"");

}  // namespace CNTK
