#include "core/error.h"
#include "ir/program.h"
#include "ir/scalar.h"

namespace CNTK::ir {
namespace {

using detail::Assert;

void VerifyMap(const Program& program, const Instruction& instruction, const MapOp& map) {
    const Type& type = program.TypeOf(instruction.operands.at(0));
    Assert(type.element == Element::Float || type.element == Element::Double);
    for (const ValueId operand : instruction.operands) Assert(program.TypeOf(operand) == type);

    size_t terms = instruction.operands.size();
    for (const MapOp::Step& step : map.steps) {
        for (size_t i = 0; i < Definition(step.function).arity; ++i) Assert(step.terms[i] < terms);
        ++terms;
    }
    Assert(map.results.size() == instruction.results.size());
    for (size_t i = 0; i < map.results.size(); ++i) {
        const Type& result = program.TypeOf(instruction.results[i]);
        Assert(map.results[i].term < terms);
        Assert(map.results[i].summed ? result.shape.size() == type.shape.size() : result == type);
    }
}

}  // namespace

void Verify(const Program& program) {
    for (size_t index = 0; index < program.instructions.size(); ++index) {
        const Instruction& instruction = program.instructions[index];
        for (size_t i = 0; i < instruction.operands.size(); ++i) {
            const size_t producer = program.ProducerIndex(instruction.operands[i]);
            Assert(producer != kNone && (producer < index || (i == 0 && instruction.Is<ShiftOp>())));
            Assert(program.instructions[producer].origin.phase <= instruction.origin.phase);
        }
        for (const ValueId result : instruction.results) Assert(program.ProducerIndex(result) == index);
        if (const auto* map = std::get_if<MapOp>(&instruction.op)) VerifyMap(program, instruction, *map);
    }
}

}  // namespace CNTK::ir
