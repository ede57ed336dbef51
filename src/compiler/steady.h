// What a program derives from parameters and constants alone, such as batch normalization's coefficients or the float
// form of Float16 weights. A run skips it while they stay as they are.
#pragma once

#include <vector>

#include "compiler/placement.h"
#include "ir/program.h"

namespace CNTK::compiler {

struct SteadyPart {
    std::vector<ir::ValueId> sources;  ///< The inputs that seldom change.
    std::vector<bool> instructions;    ///< Which depend on nothing else.
    std::vector<ir::ValueId> results;  ///< Their buffers that the other instructions use, and so must outlive a run.
};

SteadyPart FindSteadyPart(const ir::Program& program, const Placements& placements, std::vector<ir::ValueId> sources);

}  // namespace CNTK::compiler
