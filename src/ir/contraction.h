// Sums of products along any axes, as matrix products.
#pragma once

#include <optional>

#include "ir/builder.h"

namespace CNTK::ir {

/// Sum(a * b, axes) for values of one rank, without the products in between where a matrix product can do. With
/// `keepsRows`, every value on the way has the last axis as its own last, as a loop needs.
Value Contract(Value a, Value b, const Axes& axes, bool keepsRows = false);

/// The same, if x is the product of two values that are each repeated along several of the other's elements.
std::optional<Value> SumAsContraction(const Value& x, const Axes& axes);

}  // namespace CNTK::ir
