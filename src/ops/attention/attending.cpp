#include "ops/attention/attending.h"

#include <algorithm>
#include <limits>

#include "ops/random/random_state.h"

namespace CNTK::ops {
namespace {

constexpr const wchar_t *kHeads = L"attentionHeads", *kScale = L"attentionScale", *kRoles = L"attentionRoles";

// From places among the body's arguments, which stay as they are even if CNTK saves the model again.
std::vector<size_t> OperandsAt(const Function& node, std::vector<size_t> places) {
    const detail::Block& block = *node.State().block;
    const std::vector<Variable> arguments = block.body->Arguments();
    for (size_t& place : places) {
        if (place >= arguments.size()) return {};
        place = node.State().operands.size() -
                (block.placeholders.end() - std::ranges::find(block.placeholders, arguments[place]));
    }
    return places;
}

// The attributes come from a file, so they prove nothing.
bool FitsKernel(const LowerContext& block, const std::vector<size_t>& roles, size_t heads) {
    const auto isVector = [&](size_t role) {
        if (role >= block.Operands().size() || block.Rank(role) != 1) return false;
        const size_t size = block.Shape(role)[0];
        return IsBound(size) && size > 0 && size % heads == 0;
    };
    if (heads == 0 || roles.size() != 3 || !std::ranges::all_of(roles, isVector)) return false;
    const Variable &queries = block.Operand(roles[0]), &keys = block.Operand(roles[1]),
                   &values = block.Operand(roles[2]);
    return queries.Shape() == keys.Shape() && keys.HasSequenceAxis() && keys.DynamicAxes() == values.DynamicAxes() &&
           block.Output().Shape() == values.Shape() && block.Output().DynamicAxes() == queries.DynamicAxes();
}

// In a loop each step is a query of its own, beside a copy of its sequence's keys.
ir::Value AttendStepByStep(const LowerContext& op, ir::Attention attention) {
    if (attention.op.isCausal || attention.bias) op.Reject("in a recurrence it can be neither causal nor masked.");
    const ir::Value sequences = SequenceOfRow(std::exchange(attention.queryLayout, {}));
    const ir::Value layout = std::exchange(attention.keyLayout, {});
    const auto beside = [&](const ir::Value& x, double padding) {
        return Gather(Unpack(Reshape(x, Leading(x.Dims())), layout, padding), sequences);
    };
    const ir::Value zeros = Full(op.Program(), {op.Element(), {1, 1, RowsOf(layout), 1}}, 0);
    const ir::Value hidden = beside(zeros, -std::numeric_limits<double>::infinity());
    attention.bias = Reshape(hidden, {hidden[2], 1, 1, hidden[3]});
    attention.keys = beside(attention.keys, 0);
    attention.values = beside(attention.values, 0);
    attention.queries = Reshape(attention.queries, {attention.queries[0], attention.queries[1], 1, sequences[0]});
    return Attend(op, attention);
}

}  // namespace

ir::Value Attend(const LowerContext& op, ir::Attention attention) {
    if (attention.op.dropoutRate > 0) attention.randomKey = RandomKeyFor(op, Product(attention.ScoresShape()));
    const bool fuses = op.Whole().hasAttentionKernel && !op.Whole().differentiates && !op.InLoop();
    return fuses ? AttendInOneKernel(attention) : AttendByProducts(attention, op.InLoop());
}

ir::Value AsHeads(const ir::Value& x, const ir::Value& layout, const ir::Dim& heads) {
    const ir::Dim size = FloorDivide(Product(ir::Leading(x.Dims())), heads), &rows = x.Dims().back();
    return Reshape(x, layout ? ir::Shape{size, heads, rows, 1} : ir::Shape{size, heads, 1, rows});
}

ir::Value AttendAlongSequences(const LowerContext& op, ir::Attention attention) {
    const ir::Dim sequences = SequencesOf(attention.keyLayout);
    const ir::Shape scores = attention.ScoresShape();
    op.RequireEqual(scores[3], sequences, "the number of the queries' sequences");
    op.RequireWholeSequences(attention.keyLayout);
    if (attention.queryLayout && op.InLoop()) return AttendStepByStep(op, attention);
    if (attention.queryLayout && (attention.op.isCausal || attention.bias))
        op.RequireWholeSequences(attention.queryLayout);
    for (size_t axis = 0; attention.bias && axis < 2; ++axis) {
        if (attention.bias[axis] == 1) continue;
        op.Program().Require(ir::Requirement::Kind::AtLeast, attention.bias[axis], scores[axis],
                             "the number of the mask's steps");
        attention.bias = Slice(attention.bias, axis, 0, scores[axis]);
    }
    return Attend(op, attention);
}

Dictionary AttentionBlockAttributes(size_t heads, double scale, const std::vector<size_t>& roles) {
    return Attributes(kHeads, heads, kScale, scale, kRoles, ToList(roles));
}

std::optional<Lowered> LowerAttentionBlock(const LowerContext& op) {
    const Function* around = op.Whole().graph.BlockAround(op.Node());
    if (around == nullptr || op.InLoop() || !around->State().attributes.Contains(kHeads) ||
        &detail::RootOf(*around->State().block->body) != &op.Node() || detail::OutputsOf(op.Node()).size() != 1)
        return std::nullopt;
    const LowerContext block = op.For(const_cast<Function&>(*around));
    const std::vector<size_t> roles = OperandsAt(*around, block.List<size_t>(kRoles));
    const size_t heads = block.Get<size_t>(kHeads);
    if (!FitsKernel(block, roles, heads)) return std::nullopt;

    ir::Attention attention{.op = {.scale = block.Get<double>(kScale)},
                            .queryLayout = block.Matched(roles[0]).layout,
                            .keyLayout = block.Matched(roles[1]).layout};
    attention.queries = AsHeads(block.Input(roles[0]), attention.queryLayout, heads);
    attention.keys = AsHeads(block.Input(roles[1]), attention.keyLayout, heads);
    attention.values = AsHeads(block.Input(roles[2]), attention.keyLayout, heads);
    const ir::Value y = AttendAlongSequences(op, attention);
    return Operand{Reshape(y, {y[0] * y[1], y[2] * y[3]}), attention.queryLayout};
}

}  // namespace CNTK::ops
