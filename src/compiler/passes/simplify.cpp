#include <numeric>
#include <unordered_map>

#include "compiler/passes/passes.h"

namespace CNTK::compiler {

using namespace ir;

namespace {

size_t Hash(const Program& program, const Instruction& instruction) {
    size_t hash = instruction.op.index();
    const auto mix = [&](size_t part) { hash = hash * 1000003 ^ part; };
    for (const ValueId operand : instruction.operands) mix(operand);
    for (const Dim& size : instruction.sizes) mix(size.Typical());
    for (const ValueId result : instruction.results)
        for (const Dim& dim : program.TypeOf(result).shape) mix(dim.Typical());
    if (const auto* literal = std::get_if<LiteralOp>(&instruction.op)) mix(std::hash<double>()(literal->value));
    return hash;
}

bool AreDuplicates(const Program& program, const Instruction& a, const Instruction& b) {
    // Recomputing a map in the backward pass is cheaper than keeping its result.
    if (a.Is<MapOp>() && a.origin.phase != b.origin.phase) return false;
    const auto sameType = [&](ValueId x, ValueId y) { return program.TypeOf(x) == program.TypeOf(y); };
    return a.op == b.op && a.operands == b.operands && a.sizes == b.sizes &&
           std::ranges::equal(a.results, b.results, sameType);
}

bool CanHaveDuplicates(const Instruction& instruction) {
    return !instruction.Is<InputOp, OutputOp>() && instruction.op == instruction.op;
}

void JoinReshapes(const Program& program, Instruction& instruction) {
    if (!instruction.Is<ReshapeOp>()) return;
    if (const Instruction& inner = program.Producer(instruction.operands[0]); inner.Is<ReshapeOp>())
        instruction.operands = inner.operands;
}

bool PassesOperandsOn(const Program& program, const Instruction& instruction) {
    if (instruction.Is<CustomGradientOp>()) return true;
    return instruction.Is<ReshapeOp>() &&
           program.TypeOf(instruction.operands[0]) == program.TypeOf(instruction.results[0]);
}

}  // namespace

void Simplify(Program& program, bool mergeDuplicates) {
    std::vector<ValueId> replacement(program.ValueCount());
    std::iota(replacement.begin(), replacement.end(), 0);
    std::unordered_multimap<size_t, size_t> seen;

    // Values that already hold the instruction's results, if there are any.
    const auto findEquivalent = [&](const Instruction& instruction) -> const std::vector<ValueId>* {
        if (PassesOperandsOn(program, instruction)) return &instruction.operands;
        if (!mergeDuplicates || !CanHaveDuplicates(instruction)) return nullptr;
        const size_t hash = Hash(program, instruction);
        for (auto [other, end] = seen.equal_range(hash); other != end; ++other)
            if (AreDuplicates(program, instruction, program.instructions[other->second]))
                return &program.instructions[other->second].results;
        seen.emplace(hash, program.instructions.size());
        return nullptr;
    };

    for (Instruction& instruction : program.TakeInstructions()) {
        for (ValueId& operand : instruction.operands) operand = replacement[operand];
        JoinReshapes(program, instruction);
        if (const std::vector<ValueId>* equivalent = findEquivalent(instruction))
            for (size_t i = 0; i < instruction.results.size(); ++i)
                replacement[instruction.results[i]] = (*equivalent)[i];
        else
            program.Append(std::move(instruction));
    }
    for (Instruction& instruction : program.instructions)
        if (instruction.Is<ShiftOp>()) instruction.operands[0] = replacement[instruction.operands[0]];
}

}  // namespace CNTK::compiler
