#include <algorithm>

#include "compiler/passes/passes.h"
#include "core/error.h"

namespace CNTK::compiler {

using namespace ir;

namespace {

bool HasRows(const Program& program, ValueId value, const Loop& loop) {
    const Shape& shape = program.TypeOf(value).shape;
    return !shape.empty() && shape.back() == program.TypeOf(loop.layout).shape[0];
}

// Whether each row of the results depends only on that row of what the loop computes.
bool IsRowWise(const Program& program, const Instruction& instruction, size_t loop) {
    const auto hasRows = [&](ValueId value) { return HasRows(program, value, program.loops[loop]); };
    if (!std::ranges::all_of(instruction.results, hasRows) || instruction.Is<ScatterOp>()) return false;
    if (const auto* host = std::get_if<HostOp>(&instruction.op)) return host->rowWise;
    return !instruction.Is<ir::GatherOp>() || program.Producer(instruction.operands[0]).origin.loop != loop;
}

Loop LoopOf(const Program& program, const std::vector<size_t>& cycle) {
    std::optional<Loop> loop;
    for (const size_t index : cycle) {
        const Instruction& instruction = program.instructions[index];
        const auto* shift = std::get_if<ShiftOp>(&instruction.op);
        if (shift == nullptr) continue;
        if (loop && loop->lastStepFirst != (shift->offset < 0))
            detail::Reject("{}: its recurrence looks both to the past and to the future.",
                           program.labels[instruction.origin.label]);
        loop = Loop{instruction.operands[3], shift->offset < 0};
    }
    if (!loop) detail::ReportDefect(std::source_location::current());
    return *loop;
}

// The one loop in which all the users of a value read it row by row, or kNone.
size_t OnlyReader(const Program& program, ValueId value, const std::vector<size_t>& users) {
    size_t loop = kNone;
    for (const size_t index : users) {
        const Instruction& user = program.instructions[index];
        const bool readsAllRows = user.Indexes(0) && user.operands[0] == value;
        if (user.origin.loop == kNone || (loop != kNone && loop != user.origin.loop) || readsAllRows) return kNone;
        if (user.origin.phase != program.Producer(value).origin.phase) return kNone;
        loop = user.origin.loop;
    }
    return loop;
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
            if (!IsRowWise(program, program.instructions[index], loop)) culprit = std::min(culprit, index);
        if (culprit != kNone)
            detail::Reject("{}: it needs all the steps of its operand at once, so it cannot be part of a recurrence.",
                           program.labels[program.instructions[culprit].origin.label]);
    }
}

void SinkIntoLoops(Program& program) {
    const detail::Edges users = program.Users();
    for (size_t index = program.instructions.size(); index-- > 0;) {
        Instruction& instruction = program.instructions[index];
        if (instruction.origin.loop != kNone || !(instruction.IsView() || instruction.Is<MapOp, ir::GatherOp>()))
            continue;
        const ValueId result = instruction.results[0];
        const size_t loop = OnlyReader(program, result, users[result]);
        if (loop == kNone || !HasRows(program, result, program.loops[loop])) continue;
        if (instruction.Is<ir::GatherOp>() || HasRows(program, instruction.operands[0], program.loops[loop]))
            instruction.origin.loop = loop;
    }
}

}  // namespace CNTK::compiler
