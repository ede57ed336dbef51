// Attention and rotary positions. Heads are [batch x heads x steps x size].
#include <cmath>

#include "ir/attention.h"
#include "ir/viewed.h"
#include "ops/onnx/node.h"

namespace CNTK::imported {
namespace {

Value Attended(const Node& node, const Value& queries, const Value& keys, const Value& values, const Value& bias,
               double scale) {
    const Shape scores = {queries[3], queries[2], queries[1], keys[1]};
    const Dim& groups = keys[2];
    node.RequireAtLeast(Smaller(groups, Smaller(queries[0], values[0])), 1, "the number and the size of its heads");
    node.RequireEqual(FloorDivide(queries[2], groups) * groups, queries[2], "the number of heads");
    node.RequireEqual(keys[0], queries[0], "the size of a key");
    node.RequireEqual(values[1], keys[1], "the number of values");
    const auto memory = [&](const Value& x, const Dim& size) {
        const Value spread = Spread(x, {queries[3], groups, x[1], x[0]});
        return SwapAxes(Reshape(spread, {size, keys[1], groups, queries[3]}), 1, 2);
    };
    const ir::Attention attention{.op = {.scale = scale, .hasBias = static_cast<bool>(bias)},
                                  .queries = SwapAxes(queries, 1, 2),
                                  .keys = memory(keys, queries[0]),
                                  .values = memory(values, values[0]),
                                  .bias = bias ? Spread(bias, scores) : bias};
    const bool fuses = node.context.fusesAttention && queries[2].IsConstant() && groups.IsConstant();
    return SwapAxes(fuses ? AttendInOneKernel(attention) : AttendByProducts(attention, false), 1, 2);
}

// ---- As the importer finds it spelt out ----

// Takes a known factor off a value, which spares a copy of it.
Value Unscaled(const Value& x, double& scale) {
    ir::Program& program = x.Owner();
    const ir::Instruction& maker = program.Producer(x.Id());
    const auto* map = std::get_if<ir::MapOp>(&maker.op);
    if (map == nullptr || map->nodes.empty() || map->nodes[0].function != Scalar::Multiply) return x;
    const auto known = KnownReals(program.Get(Viewed(program, maker.operands[1])));
    if (!known || known->size() != 1) return x;
    scale *= known->front();
    return program.Get(maker.operands[0]);
}

// From queries, transposed keys, values and perhaps a bias.
Results FusedAttention(Node& node) {
    double scale = node.Float(L"scale", 1);
    const Value queries = Unscaled(node.Ranked(0, 4, 4), scale),
                keys = SwapAxes(Unscaled(node.Ranked(1, 4, 4), scale), 0, 1);
    const Value values = node.Ranked(2, 4, 4);
    const Shape outer = Common(Part(SizesOf(queries), 0, 2), Part(SizesOf(keys), 0, 2));
    const auto whole = [&](const Value& x) { return Spread(x, Join(outer, Shape{x[1], x[0]})); };
    return Attended(node, whole(queries), whole(keys), values, node.Has(3) ? node[3] : Value(), scale);
}

// ---- The operator ----

enum AttentionInput : size_t { kQueries, kKeys, kValues, kMask, kPastKeys, kPastValues, kKeyCounts };

Value InHeads(const Node& node, size_t input, const wchar_t* count) {
    const Value x = node.Ranked(input, 3, 4);
    if (x.Rank() == 4) return x;
    const Index heads = node.Positive(count);
    return Moved(View(x, {x[2], x[1], heads, FloorDivide(x[0], heads)}), 2, 1);
}

Value AsFirstInput(const Node& node, const Value& heads) {
    return node[0].Rank() == 4 ? heads : View(Moved(heads, 1, 2), {heads[3], heads[1], heads[2] * heads[0]});
}

// All that hides or favours keys, or nothing.
Value BiasOf(const Node& node, const Dim& queries, const Dim& keys, const Dim& past) {
    Value bias;
    const auto add = [&](const Value& term) { bias = bias ? bias + term : term; };
    const auto keepOnly = [&](const Value& isSeen) { add(Select(Like(isSeen, node[0]), 0, -kInfinity)); };
    if (node.Has(kMask)) {
        const Value given = node.Ranked(kMask, 1, 4),
                    mask = node.Type(kMask) == DataType::Bool ? Select(given, 0, -kInfinity) : given;
        node.RequireAtLeast(keys, mask[0], "the number of keys");
        add(Pad(mask, 0, 0, keys - mask[0], -kInfinity));
    }
    const Value key = Counting(node.Program(), keys);
    Value offset = Real(key, past);
    if (node.Has(kKeyCounts)) {
        const Value counts = Trailed(node.Wide(kKeyCounts), 3);
        keepOnly(Less(key, counts));
        offset = counts - Real(key, queries);
    }
    const Value ahead = key - (Counting(node.Program(), queries, 1) + offset);
    const double left = node.Float(L"left_window_size", -1),
                 right = node.Flag(L"is_causal") ? 0 : node.Float(L"right_window_size", -1);
    if (left >= 0) keepOnly(LessEqual(-left, ahead));
    if (right >= 0) keepOnly(LessEqual(ahead, right));
    return bias;
}

Results Attention(Node& node) {
    const Value queries = InHeads(node, kQueries, L"q_num_heads");
    const auto memory = [&](size_t input, size_t past) {
        const Value fresh = InHeads(node, input, L"kv_num_heads");
        return node.Has(past) ? Joined({node.Ranked(past, 4, 4), fresh}, 2) : fresh;
    };
    const Value keys = memory(kKeys, kPastKeys), values = memory(kValues, kPastValues);
    const Value bias = BiasOf(node, queries[1], keys[1], node.Has(kPastKeys) ? node[kPastKeys][1] : 0);
    const bool hasFixedSize = queries[0].IsConstant();
    const double scale = node.Float(L"scale", hasFixedSize ? 1 / std::sqrt(queries[0].Constant()) : 1);
    const Value scaled = hasFixedSize || node.Says(L"scale") ? queries : queries / Sqrt(Real(queries, queries[0]));
    const double cap = node.Float(L"softcap", 0);
    if (cap == 0 && !node.Wants(3))
        return Tensors{{AsFirstInput(node, Attended(node, scaled, keys, values, bias, scale))}, {keys}, {values}};

    const auto repeated = [&](const Value& x) {
        const Shape sizes = {x[3], x[2], FloorDivide(queries[2], x[2]), x[1], x[0]};
        return View(Spread(View(x, {x[3], x[2], 1, x[1], x[0]}), sizes), {x[3], queries[2], x[1], x[0]});
    };
    const Value raw = MatrixProduct(scaled, SwapAxes(repeated(keys), 0, 1)) * scale;
    const Value capped = cap == 0 ? raw : cap * Tanh(raw / cap), biased = bias ? capped + bias : capped;
    const std::array stages = {raw, capped, biased, ir::MaskedSoftmax(biased)};
    return Tensors{{AsFirstInput(node, MatrixProduct(stages.back(), repeated(values)))},
                   {keys},
                   {values},
                   {stages[AxisAmong(node.Whole(L"qk_matmul_output_mode", 0), stages.size())]}};
}

Results Rotated(Node& node) {
    const Value x = InHeads(node, 0, L"num_heads");
    const Dim turned = node.Whole(L"rotary_embedding_dim", 0) != 0 ? node.Positive(L"rotary_embedding_dim") : x[0];
    const Dim half = FloorDivide(turned, 2);
    const auto table = [&](size_t input) {
        const Value given = node.Ranked(input, node.Has(3) ? 2 : 3, 3);
        const Value rows = node.Has(3) ? Take(given, 0, InRange(node.Wide(3), SizeOf(given, 0))) : given;
        return View(Spread(Cut(rows, rows.Rank() - 1, 0, half), {x[3], x[1], half}), {x[3], 1, x[1], half});
    };
    const Value cosines = table(1), sines = table(2);
    const bool isInterleaved = node.Flag(L"interleaved");
    const Value a = Cut(x, 3, 0, half, isInterleaved ? 2 : 1),
                b = isInterleaved ? Cut(x, 3, 1, half, 2) : Cut(x, 3, half, half);
    const size_t extra = isInterleaved ? 1 : 0;
    const Value pairs =
        Joined({Trailed(a * cosines - b * sines, extra), Trailed(a * sines + b * cosines, extra)}, 3 + extra);
    return AsFirstInput(node, Joined({View(pairs, {x[3], x[2], x[1], turned}), Cut(x, 3, turned, x[0] - turned)}, 3));
}

}  // namespace

Rules AttentionRules() {
    return {{L"Attention", Attention}, {L"FusedAttention", FusedAttention}, {L"RotaryEmbedding", Rotated}};
}

}  // namespace CNTK::imported
