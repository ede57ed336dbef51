// Calls a user-defined Function's Forward and Backward from a running program.
#pragma once

#include <vector>

#include "cntk/function.h"
#include "ir/host_call.h"

namespace CNTK::network {

/// Both host calls have layouts as their first operands: those of the node's operands and then, for Backward, those
/// that Forward has made.
struct UserCall {
    struct Operand {
        size_t layout = ir::kNone;
        bool isSparse = false;  ///< The user is to get it so.
        /// If the program has it sparse too: where its weights, rows and columns begin among the lists, and its
        /// sample's shape among the call's sizes. In the operand's own place are then the cells that SparseSamples
        /// takes.
        size_t firstList = ir::kNone, firstSize = 0;
    };
    struct Output {
        size_t layout = ir::kNone;
        ir::Shape sample;
        ir::Shape newAxes;  ///< The sizes of its dynamic axes, unless an operand gives them.
    };

    Function* node;
    bool isTraining;
    bool isStepwise;  ///< The node is part of a recurrence.

    std::vector<Operand> operands;
    std::vector<Output> outputs;
    size_t givenLayouts = 0, newLayouts = 0;

    /// Takes (layouts..., operands..., lists...) to (outputs..., tickets, new layouts...).
    void Forward(ir::HostCall& call) const;
    /// Takes (layouts..., the outputs' gradients..., tickets) to the gradients of the operands that are asked for.
    void Backward(ir::HostCall& call, const std::vector<size_t>& asked) const;

    /// The wanted operands. The user returns one gradient per variable, so one that is named twice is listed once.
    std::vector<size_t> FirstMentions(const std::vector<bool>& wanted) const;
    /// Whether every step adds to the operand's gradient. That then has rows too, and each step fills its first.
    bool GetsShares(size_t operand) const;

private:
    ValuePtr OperandValue(const ir::HostCall& call, size_t index) const;
    void TakeOutput(ir::HostCall& call, size_t index, const ValuePtr& value) const;
    void BindNewAxes(ir::HostCall& call, size_t index, const Value& value) const;
};

}  // namespace CNTK::network
