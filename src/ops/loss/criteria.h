// What the losses and metrics share.
#pragma once

#include "ops/family.h"

namespace CNTK::ops {

/// A scalar, from `count` first operands whose samples have equally many elements.
Shapes ScalarOfEqualSamples(const InferContext& op, size_t count);
inline Shapes ScalarOfPair(const InferContext& op) { return ScalarOfEqualSamples(op, 2); }

/// No dynamic axes, from operands that agree on theirs.
std::vector<Axis> OnePerMinibatch(const InferContext& op);

/// An operand as [elements x rows], with as many elements as the first operand has.
ir::Value SampleColumns(const LowerContext& op, size_t index);

/// The rows of an operand in the order in which CNTK numbers a minibatch's samples: by step, then by sequence.
ir::Value RowsInBatchOrder(const LowerContext& op, size_t index);

/// The sum of everything, as the one row of a scalar.
inline ir::Value Total(const ir::Value& x) { return ir::SumTo(x, {1}); }

}  // namespace CNTK::ops
