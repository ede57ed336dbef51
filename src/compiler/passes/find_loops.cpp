#include <algorithm>

#include "compiler/passes/passes.h"
#include "core/error.h"
#include "ir/operands.h"

namespace CNTK::compiler {

using namespace ir;

namespace {

Loop LoopOf(const Program& program, const std::vector<size_t>& cycle) {
    std::optional<Loop> loop;
    for (const size_t index : cycle) {
        const Instruction& instruction = program.instructions[index];
        const auto* shift = std::get_if<ShiftOp>(&instruction.op);
        if (shift == nullptr) continue;
        if (loop && loop->lastStepFirst != (shift->offset < 0))
            detail::Reject("{}: its recurrence looks both to the past and to the future.",
                           program.labels[instruction.origin.label]);
        loop = Loop{ShiftOperands{instruction.operands}.layout, shift->offset < 0};
    }
    if (!loop) detail::ReportDefect(std::source_location::current());
    return *loop;
}

}  // namespace

void FindLoops(Program& program) {
    const detail::Edges dependencies = program.Dependencies(true);
    for (const std::vector<size_t>& component : detail::StronglyConnected(dependencies)) {
        if (!detail::IsCycle(component, dependencies)) continue;
        const size_t loop = program.loops.size();
        program.loops.push_back(LoopOf(program, component));
        for (const size_t index : component) program.instructions[index].origin.loop = loop;

        size_t culprit = kNone;
        for (const size_t index : component)
            if (!program.IsRowWise(program.instructions[index], loop)) culprit = std::min(culprit, index);
        if (culprit != kNone)
            detail::Reject("{}: it needs all the steps of its operand at once, so it cannot be part of a recurrence.",
                           program.labels[program.instructions[culprit].origin.label]);
    }
}

}  // namespace CNTK::compiler
