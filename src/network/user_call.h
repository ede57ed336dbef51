// Calls a user-defined Function's Forward and Backward from a running program.
#pragma once

#include <vector>

#include "cntk/function.h"
#include "ir/host_call.h"

namespace CNTK::network {

/// Both host calls have the operands' layouts as their first operands.
struct UserCall {
    Function* node;
    bool isTraining;
    bool isStepwise;  ///< The node is part of a recurrence.

    /// For each variable, which of the layouts it has, or kNone.
    std::vector<size_t> operandLayouts, outputLayouts;
    std::vector<ir::Shape> outputSamples;

    /// Takes (layouts..., operands...) to (outputs..., tickets).
    void Forward(ir::HostCall& call) const;
    /// Takes (layouts..., the outputs' gradients..., tickets) to the gradients of the operands that are asked for.
    void Backward(ir::HostCall& call, const std::vector<size_t>& asked) const;

    /// The wanted operands. The user returns one gradient per variable, so one that is named twice is listed once.
    std::vector<size_t> FirstMentions(const std::vector<bool>& wanted) const;
    /// Whether every step adds to the operand's gradient. That then has rows too, and each step fills its first.
    bool GetsShares(size_t operand) const;
};

}  // namespace CNTK::network
