#include <algorithm>
#include <unordered_map>

#include "compiler/passes/passes.h"
#include "compiler/passes/replace_values.h"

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

bool AreEquivalent(const Program& program, const Instruction& a, const Instruction& b) {
    // Recomputing a map in the backward phase is cheaper than keeping its result.
    if (a.Is<MapOp>() && a.origin.phase != b.origin.phase) return false;
    const auto sameType = [&](ValueId x, ValueId y) { return program.TypeOf(x) == program.TypeOf(y); };
    return a.op == b.op && a.operands == b.operands && a.sizes == b.sizes &&
           std::ranges::equal(a.results, b.results, sameType);
}

// An operation that holds a closure is not even equal to itself.
bool CanHaveEquivalents(const Instruction& instruction) {
    return !instruction.Is<InputOp, OutputOp>() && instruction.op == instruction.op;
}

}  // namespace

void EliminateCommonSubexpressions(Program& program) {
    std::unordered_multimap<size_t, size_t> seen;
    ReplaceValues(program, [&](const Instruction& instruction) -> const std::vector<ValueId>* {
        if (!CanHaveEquivalents(instruction)) return nullptr;
        const size_t hash = Hash(program, instruction);
        for (auto [other, end] = seen.equal_range(hash); other != end; ++other)
            if (AreEquivalent(program, instruction, program.instructions[other->second]))
                return &program.instructions[other->second].results;
        seen.emplace(hash, program.instructions.size());
        return nullptr;
    });
}

}  // namespace CNTK::compiler
