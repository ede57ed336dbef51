// Finds a primitive by the code that files store.
#pragma once

#include <vector>

#include "graph/op_def.h"

namespace CNTK::ops {

/// Null if there is none.
const detail::OpDef* FindOp(size_t fileCode);

/// The primitives that one file defines.
using Family = std::vector<const detail::OpDef*>;

Family ActivationOps();
Family AlignmentOps();
Family AlongAxisOps();
Family AttentionOps();
Family ConvolutionOps();
Family CropOps();
Family CrossEntropyOps();
Family DynamicAxisOps();
Family EinsumOps();
Family ElementwiseOps();
Family GradientOps();
Family IndexingOps();
Family LinearOps();
Family LossOps();
Family NormalizationOps();
Family OnnxOps();
Family PoolingOps();
Family PositionOps();
Family RandomOps();
Family RankingOps();
Family RecurrenceOps();
Family ReductionOps();
Family RegionOps();
Family RnnStackOps();
Family SequenceOps();
Family ShapeOps();
Family SimilarityOps();
Family StorageOps();
Family StructureOps();

}  // namespace CNTK::ops
