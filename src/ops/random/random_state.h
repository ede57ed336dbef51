// A random node's stream. Programs read it as they run, so it can be set without compiling again.
#pragma once

#include <cstdint>

#include "ops/family.h"

namespace CNTK::ops {

/// The attributes, and those of a stream at its start.
Dictionary WithStream(Dictionary attributes, unsigned long seed);

/// Starts a new node's stream where its attributes say, or afresh if its file had none.
void StartStream(const InferContext& op);

using detail::StreamPosition;

/// Sets the next `count` positions of a node's stream aside for the caller, and returns the first.
StreamPosition Advance(const Function& node, std::uint64_t count);

/// The key of `count` numbers of the node's stream, which are new at every run.
ir::Value RandomKeyFor(const LowerContext& op, const ir::Dim& count);

/// Numbers from (0, 1), new at every run. They depend on no value, so a loop finds them drawn for all its steps.
ir::Value DrawUniform(const LowerContext& op, const ir::Shape& shape);

}  // namespace CNTK::ops
