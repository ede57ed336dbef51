#include "ir/program.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "ir/operands.h"

namespace CNTK::ir {

bool Requirement::Holds(Index actualSize, Index wantedSize) const {
    if (kind == Kind::AtLeast) return actualSize >= wantedSize;
    return actualSize == wantedSize || (kind == Kind::Broadcast && actualSize == 1);
}

std::string Requirement::Complaint(Index actualSize, Index wantedSize) const {
    const char* relation = kind == Kind::AtLeast ? "at least " : "";
    return fmt::format("{} is {}, but must be {}{}{}.", subject, actualSize, relation, wantedSize,
                       kind == Kind::Broadcast ? " or 1" : "");
}

std::vector<Value> Program::Emit(Operation op, const std::vector<Value>& operands, std::vector<Type> results,
                                 std::vector<Dim> sizes) {
    Instruction instruction{std::move(op), {}, {}, std::move(sizes), origin};
    for (const Value& operand : operands) instruction.operands.push_back(operand.Id());
    std::vector<Value> values;
    for (Type& type : results) {
        if (type.shape.size() > kMaxRank) detail::Reject("{}: a tensor has too many axes.", labels[origin.label]);
        for (const Dim& dim : type.shape)
            if (const auto symbol = dim.AsSymbol(); symbol && m_symbolSources[*symbol] == kNone)
                m_symbolSources[*symbol] = m_values.size();
        instruction.results.push_back(m_values.size());
        values.push_back(Get(m_values.size()));
        m_values.push_back({std::move(type), kNone});
    }
    Append(std::move(instruction));
    return values;
}

void Program::Append(Instruction instruction) {
    for (const ValueId result : instruction.results) m_values[result].producer = instructions.size();
    instructions.push_back(std::move(instruction));
}

std::deque<Instruction> Program::TakeInstructions() {
    for (ValueRecord& value : m_values) value.producer = kNone;
    return std::exchange(instructions, {});
}

void Program::Keep(const std::vector<size_t>& order) {
    std::deque<Instruction> old = TakeInstructions();
    for (const size_t index : order) Append(std::move(old[index]));
}

Value Program::AddInput(Type type) {
    const Value input = Emit(InputOp{inputs.size()}, {}, {std::move(type)})[0];
    inputs.push_back(input.Id());
    return input;
}

size_t Program::AddOutput(const Value& value) {
    Emit(OutputOp{outputCount}, {value}, {});
    return outputCount++;
}

Dim Program::NewSymbol() {
    m_symbolSources.push_back(kNone);
    return Dim::Symbol(m_symbolSources.size() - 1);
}

size_t Program::BinderOf(size_t symbol) const {
    const size_t producer = ProducerIndex(SymbolSource(symbol));
    return producer != kNone && instructions[producer].RunsOnHost() ? producer : kNone;
}

std::vector<size_t> Program::SymbolsOf(const Instruction& instruction) const {
    std::vector<size_t> symbols;
    for (const Dim& size : instruction.sizes) size.AppendSymbols(symbols);
    for (const ValueId result : instruction.results)
        for (const Dim& dim : TypeOf(result).shape) dim.AppendSymbols(symbols);
    return symbols;
}

void Program::Require(Requirement::Kind kind, const Dim& actual, const Dim& wanted, std::string subject) {
    if (actual == wanted || (kind == Requirement::Kind::Broadcast && actual == 1)) return;
    if (kind == Requirement::Kind::AtLeast && (actual - wanted).IsNonNegative()) return;
    Requirement requirement{kind, actual, wanted, std::move(subject), origin.label};
    if (!actual.IsConstant() || !wanted.IsConstant())
        requirements.push_back(std::move(requirement));
    else if (!requirement.Holds(actual.Constant(), wanted.Constant()))
        detail::Reject("{}: {}", labels[origin.label], requirement.Complaint(actual.Constant(), wanted.Constant()));
}

std::vector<Value> Program::OperandsOf(const Instruction& instruction) {
    std::vector<Value> values;
    values.reserve(instruction.operands.size());
    for (const ValueId operand : instruction.operands) values.push_back(Get(operand));
    return values;
}

bool Program::HasRows(ValueId value, size_t loop) const {
    const Shape& shape = TypeOf(value).shape;
    return !shape.empty() && shape.back() == TypeOf(loops[loop].layout).shape[0];
}

bool Program::IsRowWise(const Instruction& instruction, size_t loop) const {
    if (!std::ranges::all_of(instruction.results, [&](ValueId result) { return HasRows(result, loop); })) return false;
    if (const auto* host = std::get_if<HostOp>(&instruction.op)) return host->rowWise;
    if (const auto* table = std::get_if<TableOp>(&instruction.op))
        return VisitTable(*table,
                          []<typename Table>(const Table&) { return requires { requires Table::kIsRowWise; }; });
    if (instruction.Is<GatherOp>()) return Producer(GatherOperands{instruction.operands}.source).origin.loop != loop;
    return !instruction.Is<InputOp, OutputOp, ScatterOp, AttentionOp, RnnStackOp>();
}

detail::Edges Program::Dependencies(bool acrossSteps) const {
    detail::Edges edges(instructions.size());
    for (size_t index = 0; index < instructions.size(); ++index) {
        const Instruction& instruction = instructions[index];
        const bool skipsSource =
            !acrossSteps && instruction.Is<ShiftOp>() && instruction.origin.loop != kNone &&
            Producer(ShiftOperands{instruction.operands}.source).origin.loop == instruction.origin.loop;
        for (size_t i = skipsSource ? 1 : 0; i < instruction.operands.size(); ++i)
            edges[index].push_back(ProducerIndex(instruction.operands[i]));
        for (const size_t symbol : SymbolsOf(instruction))
            if (const size_t binder = BinderOf(symbol); binder != kNone && binder != index)
                edges[index].push_back(binder);
    }
    return edges;
}

detail::Edges Program::Users() const {
    detail::Edges users(ValueCount());
    for (size_t index = 0; index < instructions.size(); ++index)
        for (const ValueId operand : instructions[index].operands) users[operand].push_back(index);
    return users;
}

}  // namespace CNTK::ir
