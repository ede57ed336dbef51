// What a PastValue carries from one minibatch to the next.
#pragma once

#include "ops/lower_context.h"

namespace CNTK::ops {

/// The steps that continued sequences inherit, as [width x rows], and for each row whether it inherits one.
struct Inherited {
    ir::Value steps, flags;
};

/// Makes the run throw if a sequence continues, but nothing was remembered at its place in the batch.
Inherited Recall(const LowerContext& op, const ir::Type& type, const ir::Value& layout, ir::Index offset);

/// Remembers the last `offset` steps of each sequence of x [width x rows], once `recalled`, if any, has been read.
void Remember(const LowerContext& op, const ir::Value& x, const ir::Value& layout, ir::Index offset,
              const Inherited& recalled);

}  // namespace CNTK::ops
