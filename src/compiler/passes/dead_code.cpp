#include "compiler/passes/passes.h"

namespace CNTK::compiler {

void RemoveDeadCode(ir::Program& program) {
    // Outputs and checks are the instructions without results.
    std::vector<size_t> roots, kept;
    for (size_t index = 0; index < program.instructions.size(); ++index)
        if (program.instructions[index].results.empty()) roots.push_back(index);
    const std::vector<bool> needed = detail::Reachable(program.Dependencies(true), roots);
    for (size_t index = 0; index < needed.size(); ++index)
        if (needed[index]) kept.push_back(index);
    program.Keep(kept);
}

}  // namespace CNTK::compiler
