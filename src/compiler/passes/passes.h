// The passes that turn a lowered program into one that is ready to run, in the order in which they are applied.
#pragma once

#include "compiler/placement.h"
#include "ir/program.h"

namespace CNTK::compiler {

/// Drops custom-gradient markers and reshapes that change nothing, and joins chains of reshapes.
void Simplify(ir::Program& program);

/// Has products and look-ups read weights of eight bits as they are. For the CPU's back end. It leaves the
/// program simplified.
void KeepWeightsNarrow(ir::Program& program);

/// Keeps only the first of each set of equal instructions.
void EliminateCommonSubexpressions(ir::Program& program);

/// Drops what neither an output nor a run-time check needs.
void RemoveDeadCode(ir::Program& program);

/// Assigns the instructions on each cycle to a loop. Throws if one of them cannot run step by step.
void FindLoops(ir::Program& program);

/// Makes an addition the bias of the matrix product that feeds it, or the base of the scatter that does.
void FuseAddends(ir::Program& program);

/// Moves maps and gathers that only one loop reads into it, so that their results never exist for all steps at once.
void SinkIntoLoops(ir::Program& program);

/// Decides where each value lies in memory, and adds a copy wherever a kernel cannot read it there. Convolutions and
/// pools get their images channels-last if the back end wants that, and else in their natural order.
Placements AssignStrides(ir::Program& program, bool keepChannelsLast, bool wantsChannelsLast = true);

/// Orders the instructions so that each follows what it needs, and those of a loop are adjacent.
void Schedule(ir::Program& program);

/// Joins connected maps of one shape into one. The program must be scheduled before and after.
void FuseMaps(ir::Program& program, const Placements& placements);

/// Has maps compute terms again that would cost more to store. The program must be scheduled.
void Rematerialize(ir::Program& program, const Placements& placements);

/// Makes maps the epilogues of the products and convolutions that they follow, unless those depend only on the
/// `constants`. For the CPU's back end. The program must be scheduled before and after.
void FuseProducts(ir::Program& program, Placements& placements, const std::vector<ir::ValueId>& constants);

}  // namespace CNTK::compiler
