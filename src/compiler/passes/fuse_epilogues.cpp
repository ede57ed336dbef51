#include "compiler/passes/passes.h"
#include "ir/builder.h"

namespace CNTK::compiler {

using namespace ir;

namespace {

bool IsAddition(const Instruction& instruction) {
    const auto* map = std::get_if<MapOp>(&instruction.op);
    return map != nullptr && !map->steps.empty() && map->steps[0].function == Scalar::Add;
}

bool HasRoomForAddend(Program& program, const Instruction& instruction) {
    if (instruction.Is<MatMulOp>()) return instruction.operands.size() == 2;
    return instruction.Is<ScatterOp>() && IsFull(program.Get(instruction.operands[0]), 0);
}

// The product or scatter, perhaps behind a reshape, whose only purpose is to be this operand of the addition.
const Instruction* FindAccumulator(Program& program, const detail::Edges& users, const Instruction& addition,
                                   ValueId operand) {
    const auto isPrivate = [&](ValueId value) { return value < users.size() && users[value].size() == 1; };
    if (isPrivate(operand) && program.Producer(operand).Is<ReshapeOp>())
        operand = program.Producer(operand).operands[0];
    const Instruction& source = program.Producer(operand);
    const bool together = source.origin.phase == addition.origin.phase && source.origin.loop == addition.origin.loop;
    return isPrivate(operand) && together && HasRoomForAddend(program, source) ? &source : nullptr;
}

// Emits the accumulator again with the addend, and turns the addition into a view of that.
void Fuse(Program& program, Instruction& addition, Instruction accumulator, ValueId addend) {
    const Type type = program.TypeOf(accumulator.results[0]);
    program.origin = addition.origin;
    program.origin.loop = program.Producer(addend).origin.loop == addition.origin.loop ? addition.origin.loop : kNone;
    const ir::Value reshaped = Reshape(program.Get(addend), type.shape);

    std::vector<ir::Value> operands;
    operands.reserve(accumulator.operands.size() + 1);
    for (const ValueId operand : accumulator.operands) operands.push_back(program.Get(operand));
    if (accumulator.Is<MatMulOp>())
        operands.push_back(reshaped);
    else
        operands[0] = reshaped;
    program.origin = accumulator.origin;
    addition.operands = {program.Emit(accumulator.op, operands, {type})[0].Id()};
    addition.op = ReshapeOp{};
}

}  // namespace

void FuseAddends(Program& program) {
    const detail::Edges users = program.Users();
    for (Instruction& instruction : program.TakeInstructions()) {
        for (size_t side = 0; side < 2 && IsAddition(instruction); ++side)
            if (const Instruction* accumulator =
                    FindAccumulator(program, users, instruction, instruction.operands[side]))
                Fuse(program, instruction, *accumulator, instruction.operands[1 - side]);
        program.Append(std::move(instruction));
    }
    RemoveDeadCode(program);
}

}  // namespace CNTK::compiler
