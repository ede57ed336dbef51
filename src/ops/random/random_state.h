// A random node's stream. Its seed and offset are attributes, so that they are cloned and saved with the node, and can
// be set without compiling again.
#pragma once

#include <cstdint>

#include "ops/family.h"

namespace CNTK::ops {

/// The attributes, and those of a stream at its start.
Dictionary WithStream(Dictionary attributes, unsigned long seed);

/// Checks a node's stream, and starts one if its file had none.
void InferStream(const InferContext& op);

struct StreamPosition {
    std::uint64_t seed, offset;
};

/// Sets the next `count` positions of a node's stream aside for the caller, and returns the first.
StreamPosition Advance(const Function& node, std::uint64_t count);

/// Numbers from (0, 1), new at every run. They depend on no value, so a loop finds them drawn for all its steps.
ir::Value DrawUniform(const LowerContext& op, const ir::Shape& shape);

}  // namespace CNTK::ops
