// What the lowerings of attention share.
#pragma once

#include <optional>

#include "ir/attention.h"
#include "ops/lower_context.h"

namespace CNTK::ops {

/// By the kernel where that can serve, and otherwise by products. It draws the node's numbers for dropout.
ir::Value Attend(const LowerContext& op, ir::Attention attention);
/// The same for keys in sequences, which must be whole. The bias may have more steps than they do.
ir::Value AttendAlongSequences(const LowerContext& op, ir::Attention attention);

/// A lowered variable as [size x heads x rows x batch]. Without a layout, each sample is a sequence of one step.
ir::Value AsHeads(const ir::Value& x, const ir::Value& layout, const ir::Dim& heads);

/// Layers::Attention is a block of CNTK's own primitives, so that CNTK can load it. These attributes say what the body
/// computes. `roles` has the numbers of the block's operands that are the queries, the keys and the values.
Dictionary AttentionBlockAttributes(size_t heads, double scale, const std::vector<size_t>& roles);
/// If the node gives the result of such a block, that result by one kernel. The rest of the body is then dead code.
std::optional<Lowered> LowerAttentionBlock(const LowerContext& op);

}  // namespace CNTK::ops
