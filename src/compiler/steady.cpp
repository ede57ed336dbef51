#include "compiler/steady.h"

#include <algorithm>
#include <set>

namespace CNTK::compiler {

using namespace ir;

namespace {

bool IsFixed(const std::vector<Dim>& sizes) { return std::ranges::all_of(sizes, &Dim::IsConstant); }

// By buffer: whether it may differ from run to run, even though no source has changed.
std::vector<bool> FindVarying(const Program& program, const Placements& placements,
                              const std::vector<ValueId>& sources) {
    std::vector<bool> varies(program.ValueCount());
    for (const ValueId input : program.inputs) varies[input] = true;
    for (const ValueId source : sources) varies[source] = false;

    const auto isSteady = [&](ValueId value) {
        const Placement& placement = placements[value];
        return !varies[placement.buffer] && IsFixed(program.TypeOf(value).shape) && IsFixed(placement.strides) &&
               placement.offset.IsConstant();
    };
    for (const Instruction& instruction : program.instructions) {
        if (!instruction.IsKernel()) continue;
        const bool repeats = instruction.origin.phase == Phase::Forward && instruction.origin.loop == kNone &&
                             !instruction.Is<HostOp>() && IsFixed(instruction.sizes) &&
                             std::ranges::all_of(instruction.operands, isSteady) &&
                             std::ranges::all_of(instruction.results, isSteady);
        for (const ValueId result : instruction.results)
            if (!repeats) varies[placements[result].buffer] = true;
    }
    return varies;
}

}  // namespace

SteadyPart FindSteadyPart(const Program& program, const Placements& placements, std::vector<ValueId> sources) {
    const std::vector<bool> varies = FindVarying(program, placements, sources);
    const auto isSteady = [&](ValueId value) { return !varies[placements[value].buffer]; };

    std::set<ValueId> results;
    const auto keep = [&](ValueId value) {
        const ValueId buffer = placements[value].buffer;
        if (!varies[buffer] && !program.Producer(buffer).Is<InputOp, LiteralOp>()) results.insert(buffer);
    };
    std::vector<bool> instructions;
    for (const Instruction& instruction : program.instructions) {
        const bool runs = instruction.Is<OutputOp, HostOp>() ||
                          (instruction.IsKernel() && !std::ranges::all_of(instruction.results, isSteady));
        instructions.push_back(!runs);
        if (!runs) continue;
        std::ranges::for_each(instruction.operands, keep);
        std::ranges::for_each(instruction.results, keep);
    }
    return {std::move(sources), std::move(instructions), {results.begin(), results.end()}};
}

}  // namespace CNTK::compiler
