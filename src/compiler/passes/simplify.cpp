#include "compiler/passes/passes.h"
#include "compiler/passes/replace_values.h"

namespace CNTK::compiler {

using namespace ir;

namespace {

void JoinReshapes(const Program& program, Instruction& instruction) {
    if (!instruction.Is<ReshapeOp>()) return;
    if (const Instruction& inner = program.Producer(instruction.operands[0]); inner.Is<ReshapeOp>())
        instruction.operands = inner.operands;
}

bool IsIdentity(const Program& program, const Instruction& instruction) {
    if (instruction.Is<CustomGradientOp>()) return true;
    return instruction.Is<ReshapeOp>() &&
           program.TypeOf(instruction.operands[0]) == program.TypeOf(instruction.results[0]);
}

}  // namespace

void Simplify(Program& program) {
    ReplaceValues(program, [&](Instruction& instruction) {
        JoinReshapes(program, instruction);
        return IsIdentity(program, instruction) ? &instruction.operands : nullptr;
    });
}

}  // namespace CNTK::compiler
