#pragma once

#include "graph/op_def.h"

namespace CNTK::ops {

/// The attribute `newDataType`, which must name a floating-point type.
DataType NewDataType(const detail::InferContext& op);

}  // namespace CNTK::ops
