// Normalizations.
#include "ops/math/formulas.h"
#include "ops/onnx/node.h"

namespace CNTK::imported {
namespace {

double Epsilon(const Node& node) { return node.Float(L"epsilon", 1e-5); }

// An input with a number for each channel of the first.
Value PerChannel(const Node& node, size_t input) {
    const size_t rank = node.Ranked(0, 2).Rank();
    const Value numbers = node.Ranked(input, 1, rank - 1);
    return Trailed(numbers, rank - 1 - numbers.Rank());
}

Value Variance(const Value& x, const Axes& axes) { return Mean(Power(x - Mean(x, axes), 2), axes); }

Results BatchNormalized(Node& node) {
    const Value x = node[0], mean = PerChannel(node, 3), variance = PerChannel(node, 4);
    const auto normalized = [&](const Value& centre, const Value& spread) {
        const Value gain = PerChannel(node, 1) / Sqrt(spread + Epsilon(node));
        return (x - centre) * gain + PerChannel(node, 2);
    };
    if (!node.Flag(L"training_mode")) return normalized(mean, variance);
    Axes axes = Span(0, x.Rank());
    std::erase(axes, Own(x, 1));
    const double kept = node.Float(L"momentum", 0.9);
    const auto running = [&](const Value& old, const Value& seen) {
        return Tensor{View(old * kept + seen * (1 - kept), {SizeOf(x, 1)}), node.Type(3)};
    };
    const Value ownMean = Mean(x, axes), ownVariance = Variance(x, axes);
    return Tensors{{normalized(ownMean, ownVariance)}, running(mean, ownMean), running(variance, ownVariance)};
}

Results InstanceNormalized(Node& node) {
    const Value x = node.Ranked(0, 2);
    return ops::Normalized(x, Span(0, x.Rank() - 2), Epsilon(node), true) * PerChannel(node, 1) + PerChannel(node, 2);
}

Results GroupNormalized(Node& node) {
    const Value x = node.Ranked(0, 2);
    const Shape sizes = SizesOf(x);
    const Dim groups = node.Positive(L"num_groups");
    const Value grouped = View(x, {sizes[0], groups, FloorDivide(Product(Tail(sizes, 1)), groups)});
    const Value y = ops::Normalized(grouped, {0}, Epsilon(node), true);
    // At first, the scales were for each group.
    if (node.spec.opset < 21) return View(y * Trailed(node[1], 1) + Trailed(node[2], 1), sizes);
    return View(y, sizes) * PerChannel(node, 1) + PerChannel(node, 2);
}

Results LayerNormalized(Node& node) {
    const Value x = node[0];
    const Axes axes = Own(x, Span(node.Axis(-1), x.Rank()));
    const Value y = ops::Normalized(x, axes, Epsilon(node), true) * node[1];
    const DataType stashed = node.TypeIn(L"stash_type", DataType::Float);
    Tensors results = {{node.Has(2) ? y + node[2] : y}};
    if (node.Wants(1) || node.Wants(2))
        results.insert(results.end(),
                       {{Mean(x, axes), stashed}, {1 / Sqrt(Variance(x, axes) + Epsilon(node)), stashed}});
    return results;
}

Results RmsNormalized(Node& node) {
    const Value x = node[0];
    return {ops::Normalized(x, Own(x, Span(node.Axis(-1), x.Rank())), Epsilon(node), false) * node[1], node.Type(1)};
}

Results Standardized(Node& node) {
    const Value x = node[0];
    const Axes named = AxesAmong(node.List(L"axes", Integers{0, 2, 3}), x.Rank());
    const Axes axes = Own(x, named.empty() ? Span(0, x.Rank()) : named);
    return (x - Mean(x, axes)) / (Sqrt(Variance(x, axes)) + node.Float(L"epsilon", 1e-9));
}

Results UnitLength(Node& node) {
    const double order = node.Float(L"p", 2);
    const Value x = node[0], norm = Power(Sum(Power(Abs(x), order), {Own(x, node.Axis(-1))}), 1 / order);
    return x / Select(norm, norm, 1);
}

Results LocallyNormalized(Node& node) {
    const Value x = node.Ranked(0, 2);
    const Shape sizes = SizesOf(x);
    const Index window = node.Positive(L"size");
    const Value squares = Moved(View(x * x, {sizes[0], sizes[1], Product(Tail(sizes, 2))}), 1, 2);
    const Value means =
        Pool({ir::PoolOp::Kind::AverageWithPadding, {1}}, squares, {(window - 1) / 2}, {window}, squares.Dims());
    return x / Power(node.Float(L"bias", 1) + node.Float(L"alpha", 1e-4) * View(Moved(means, 2, 1), sizes),
                     node.Float(L"beta", 0.75));
}

}  // namespace

Rules NormalizationRules() {
    return {
        {L"BatchNormalization", BatchNormalized}, {L"InstanceNormalization", InstanceNormalized},
        {L"GroupNormalization", GroupNormalized}, {L"LayerNormalization", LayerNormalized},
        {L"RMSNormalization", RmsNormalized},     {L"MeanVarianceNormalization", Standardized},
        {L"LpNormalization", UnitLength},         {L"LRN", LocallyNormalized},
    };
}

}  // namespace CNTK::imported
