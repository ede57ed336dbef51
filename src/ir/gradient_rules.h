// The gradient of each instruction, in terms of more instructions.
#pragma once

#include <vector>

#include "ir/program.h"

namespace CNTK::ir {

/// Whether a gradient flows from the instruction's results to that operand.
bool CarriesGradient(const Program& program, const Instruction& instruction, size_t operand);

/// Emits the gradient of one operand of an instruction with one result, whose gradient is `dy`.
Value OperandGradient(Program& program, const Instruction& instruction, size_t operand, const Value& dy);

}  // namespace CNTK::ir
