// For the passes that drop instructions whose results exist already.
#pragma once

#include <numeric>
#include <utility>
#include <vector>

#include "ir/operands.h"
#include "ir/program.h"

namespace CNTK::compiler {

/// Rebuilds the program in order. `findEquivalents` sees each instruction with its operands already replaced, and may
/// change it. It returns earlier values to use in place of the results, or null to have the instruction appended.
template <typename Find>
void ReplaceValues(ir::Program& program, const Find& findEquivalents) {
    std::vector<ir::ValueId> replacement(program.ValueCount());
    std::iota(replacement.begin(), replacement.end(), 0);
    for (ir::Instruction& instruction : program.TakeInstructions()) {
        for (ir::ValueId& operand : instruction.operands) operand = replacement[operand];
        if (const std::vector<ir::ValueId>* equivalents = findEquivalents(instruction))
            for (size_t i = 0; i < instruction.results.size(); ++i)
                replacement[instruction.results[i]] = (*equivalents)[i];
        else
            program.Append(std::move(instruction));
    }
    // A shift may have come before its source was replaced.
    for (ir::Instruction& instruction : program.instructions) {
        if (!instruction.Is<ir::ShiftOp>()) continue;
        const ir::ShiftOperands shift{instruction.operands};
        shift.source = replacement[shift.source];
    }
}

}  // namespace CNTK::compiler
