// Finds a primitive by the code that files store.
#pragma once

#include <vector>

#include "graph/op_def.h"

namespace CNTK::ops {

/// Null if there is none.
const detail::OpDef* FindOp(size_t fileCode);

/// The primitives that one file defines.
using Family = std::vector<const detail::OpDef*>;

Family ConvolutionOps();
Family DynamicAxisOps();
Family ElementwiseOps();
Family LinearOps();
Family NormalizationOps();
Family PoolingOps();
Family RandomOps();
Family RecurrenceOps();
Family ReductionOps();
Family RnnStackOps();
Family SequenceOps();
Family ShapeOps();
Family StructureOps();

}  // namespace CNTK::ops
