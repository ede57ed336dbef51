// Indices travel as numbers of the graph's type, and Float16 holds few of them.
#pragma once

#include <optional>

#include "cntk/data_type.h"
#include "ir/builder.h"

namespace CNTK::ops {

/// Indices that are, or are to be, numbers of `type`. If that is Float16, one of 2048 or more makes the run throw,
/// since 2049 rounds to 2048. There is no check if they count among `entries` that are known to be fewer.
ir::Value ExactIn(DataType type, const ir::Value& indices, const std::optional<ir::Dim>& entries = std::nullopt);

/// A value in the element that `type` is computed in. Step numbers, which are exact until then, must fit the type.
ir::Value AsNumbers(const ir::Value& value, DataType type);

}  // namespace CNTK::ops
