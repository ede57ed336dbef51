// Results whose elements are copies of an operand's, where the data decides which. Each row is treated by itself, so
// they may be part of a recurrence.
#pragma once

#include <vector>

#include "ir/builder.h"

namespace CNTK::ops {

/// `chooser` is a table that says which element of its own row each element of the result takes, or -1 for a zero. It
/// sees its operands, which have the result's rows, in double.
ir::Value PickElements(const ir::Value& source, const ir::Shape& result, const ir::TableOp& chooser,
                       std::vector<ir::Value> operands, std::vector<ir::Dim> sizes = {});

/// The adjoint: zeros of the source's shape, with each element added at the place in its row that `picks` names.
ir::Value PutBack(const ir::Value& picked, const ir::Value& picks, const ir::Shape& source);

}  // namespace CNTK::ops
