#include "compiler/passes/passes.h"

namespace CNTK::compiler {

using namespace ir;

namespace {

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

// Users come first, so a whole chain follows its last link into the loop.
void SinkIntoLoops(Program& program) {
    const detail::Edges users = program.Users();
    for (size_t index = program.instructions.size(); index-- > 0;) {
        Instruction& instruction = program.instructions[index];
        if (instruction.origin.loop != kNone || !(instruction.IsView() || instruction.Is<MapOp, ir::GatherOp>()))
            continue;
        const ValueId result = instruction.results[0];
        const size_t loop = OnlyReader(program, result, users[result]);
        if (loop == kNone || !program.HasRows(result, loop)) continue;
        if (instruction.Is<ir::GatherOp>() || program.HasRows(instruction.operands[0], loop))
            instruction.origin.loop = loop;
    }
}

}  // namespace CNTK::compiler
