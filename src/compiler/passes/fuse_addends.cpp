// A product can add a bias to each tile while that is still in registers, and a scatter can start from any base. So
//
//     add(matmul(a, b), c)          becomes   matmul(a, b, c)
//     add(scatter(zeros, ...), c)   becomes   scatter(c, ...)
//
// and a sum of several products becomes a chain of them, each the bias of the next.
#include "compiler/passes/passes.h"
#include "ir/builder.h"
#include "ir/operands.h"

namespace CNTK::compiler {

using namespace ir;

namespace {

bool IsAddition(const Instruction& instruction) {
    const auto* map = std::get_if<MapOp>(&instruction.op);
    return map != nullptr && !map->nodes.empty() && map->nodes[0].function == Scalar::Add;
}

bool TakesAddend(Program& program, const Instruction& instruction) {
    if (instruction.Is<MatMulOp>()) return MatMulOperands{instruction.operands}.bias == nullptr;
    if (instruction.Is<QuantizedMatMulOp>()) return QuantizedMatMulOperands{instruction.operands}.bias == nullptr;
    return instruction.Is<ScatterOp>() && IsFull(program.Get(ScatterOperands{instruction.operands}.base), 0);
}

// The product or scatter, perhaps behind a reshape, whose only purpose is to be this operand of the addition.
const Instruction* FindAccumulator(Program& program, const detail::Edges& users, const Instruction& addition,
                                   ValueId operand) {
    const auto isPrivate = [&](ValueId value) { return value < users.size() && users[value].size() == 1; };
    if (isPrivate(operand) && program.Producer(operand).Is<ReshapeOp>())
        operand = program.Producer(operand).operands[0];
    const Instruction& source = program.Producer(operand);
    const bool together = source.origin.phase == addition.origin.phase && source.origin.loop == addition.origin.loop;
    return isPrivate(operand) && together && TakesAddend(program, source) ? &source : nullptr;
}

// Emits the accumulator again with the bias, and turns the addition into a view of that.
void Fuse(Program& program, Instruction& addition, Instruction accumulator, ValueId bias) {
    const Type type = program.TypeOf(accumulator.results[0]);
    program.origin = addition.origin;
    program.origin.loop = program.Producer(bias).origin.loop == addition.origin.loop ? addition.origin.loop : kNone;
    const ir::Value reshaped = Reshape(program.Get(bias), type.shape);

    std::vector<ir::Value> operands = program.OperandsOf(accumulator);
    if (accumulator.Is<MatMulOp, QuantizedMatMulOp>())
        operands.push_back(reshaped);
    else
        ScatterOperands{operands}.base = reshaped;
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
