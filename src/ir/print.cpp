#include <fmt/core.h>

#include <array>

#include "ir/program.h"
#include "ir/scalar.h"

namespace CNTK::ir {
namespace {

// In the order of Operation and of Element.
constexpr std::array<const char*, std::variant_size_v<Operation>> kOperationNames = {
    "input",  "output", "literal",     "reshape", "permute", "slice", "broadcast", "concat", "custom-gradient", "map",
    "reduce", "matmul", "convolution", "pool",    "gather",  "shift", "scatter",   "random", "convert",         "host"};
constexpr std::array kElementNames = {"float", "double", "index", "half", "int8", "int16", "layout"};

std::string Detail(const Instruction& instruction) {
    if (const auto* literal = std::get_if<LiteralOp>(&instruction.op)) return fmt::format(" {}", literal->value);
    if (const auto* shift = std::get_if<ShiftOp>(&instruction.op)) return fmt::format(" by {}", shift->offset);
    if (const auto* host = std::get_if<HostOp>(&instruction.op)) return " " + host->name;
    std::string text;
    if (const auto* map = std::get_if<MapOp>(&instruction.op)) {
        for (const MapOp::Step& step : map->steps) text += fmt::format(" {}", Definition(step.function).name);
        for (const MapOp::Result& result : map->results) text += result.summed ? " sum" : "";
    }
    return text;
}

}  // namespace

std::string Summary(const Program& program, const Instruction& instruction) {
    const Origin& origin = instruction.origin;
    const std::vector<ValueId>& sized =
        instruction.Is<MapOp>() || instruction.results.empty() ? instruction.operands : instruction.results;
    return fmt::format("{}, {}{}: {}{} {}", program.labels[origin.label],
                       origin.phase == Phase::Forward ? "forward" : "backward", origin.loop == kNone ? "" : " loop",
                       kOperationNames[instruction.op.index()], Detail(instruction),
                       Text(program.TypeOf(sized[0]).shape));
}

std::string Print(const Program& program) {
    std::string text;
    for (const Instruction& instruction : program.instructions) {
        const Origin& origin = instruction.origin;
        text += origin.phase == Phase::Forward ? "forward  " : "backward ";
        if (origin.loop != kNone) text += fmt::format("| loop {} | ", origin.loop);
        for (const ValueId result : instruction.results) {
            const Type& type = program.TypeOf(result);
            text +=
                fmt::format("%{}: {}{} ", result, kElementNames[static_cast<size_t>(type.element)], Text(type.shape));
        }
        text += fmt::format("= {}{}", kOperationNames[instruction.op.index()], Detail(instruction));
        for (const ValueId operand : instruction.operands) text += fmt::format(" %{}", operand);
        text += fmt::format("  # {}\n", program.labels[origin.label]);
    }
    return text;
}

}  // namespace CNTK::ir
