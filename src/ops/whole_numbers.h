// Indices and integers travel as real numbers. These checks keep that from changing one in silence.
#pragma once

#include <optional>

#include "cntk/data_type.h"
#include "ir/builder.h"

namespace CNTK::ops {

class LowerContext;

/// Indices that are, or are to be, numbers of `type`. If that is Float16, one of 2048 or more makes the run throw,
/// since 2049 rounds to 2048. There is no check if they count among `entries` that are known to be fewer.
ir::Value ExactIn(DataType type, const ir::Value& indices, const std::optional<ir::Dim>& entries = std::nullopt);

/// A value in the element that `type` is computed in. Step numbers, which are exact until then, must fit the type.
ir::Value AsNumbers(const ir::Value& value, DataType type);

/// Whether a node's output has an exact type that its numbers may have left. The node's instructions begin at `first`.
bool MayNotFit(const LowerContext& op, size_t output, size_t first);
/// Numbers that are to be of an exact type. One that it cannot hold makes the run throw.
ir::Value Fitting(DataType type, const ir::Value& numbers);

/// Indices [width x rows] without their fractions, as doubles. One that is not below `count` makes the run throw.
ir::Value CheckedIndices(const ir::Value& indices, const ir::Dim& count);

}  // namespace CNTK::ops
