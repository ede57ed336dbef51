// Constant folding: what a program derives from parameters and constants alone, such as batch normalization's
// coefficients or the float form of Float16 weights. Since parameters do change, the folding is done when the program
// runs, and again whenever they have.
#pragma once

#include <string>
#include <vector>

#include "compiler/placement.h"
#include "ir/program.h"

namespace CNTK::compiler {

/// Connected kernels that depend on nothing but `sources` and literals. They may run before all others.
struct Fold {
    std::vector<size_t> instructions;
    std::vector<ir::ValueId> sources;
    std::vector<ir::ValueId> results;  ///< The buffers that the rest of the program reads.
    bool isReadByBackward = false;
    /// Folds with equal recipes make the same results of the same sources, whichever programs they are part of.
    std::string recipe;
};

/// `constants` are the inputs that seldom change.
std::vector<Fold> FoldConstants(const ir::Program& program, const Placements& placements,
                                const std::vector<ir::ValueId>& constants);

}  // namespace CNTK::compiler
