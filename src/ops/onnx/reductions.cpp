// Reductions, running totals and losses.
#include <algorithm>
#include <cmath>

#include "ops/math/formulas.h"
#include "ops/onnx/node.h"

namespace CNTK::imported {
namespace {

using ir::Reduction;

Value Dropping(const Node& node, const Value& reduced, const Axes& own) {
    if (node.Flag(L"keepdims", true)) return reduced;
    Shape kept;
    for (size_t axis = 0; axis < reduced.Rank(); ++axis)
        if (std::ranges::count(own, axis) == 0) kept.push_back(reduced[axis]);
    return Reshape(reduced, kept);
}

template <Value (*Total)(const Value&, const Axes&)>
Results Reducing(Node& node) {
    const Value x = node[0];
    if (node.Has(1) && !node.Flag(L"keepdims", true)) node.Expect(x.Rank() - node.Length(1), node.Type());
    Axes axes = AxesAmong(node.Setting(L"axes", 1).value_or(Integers()), x.Rank());
    if (axes.empty() && !node.Flag(L"noop_with_empty_axes")) axes = Span(0, x.Rank());
    const Value total = Dropping(node, Total(x, Own(x, axes)), Own(x, axes));
    if (node.Type() == DataType::Bool) return Clamp(total, 0, 1);
    return detail::IsReal(node.Type()) ? total : Trunc(total);
}

template <Reduction Kind>
Value Extreme(const Value& x, const Axes& axes) {
    return axes.empty() ? x : Reduce(Kind, x, axes);
}
Value SumOfMagnitudes(const Value& x, const Axes& axes) { return Sum(Abs(x), axes); }
Value SumOfSquares(const Value& x, const Axes& axes) { return Sum(x * x, axes); }
Value LogOfSum(const Value& x, const Axes& axes) { return Log(Sum(x, axes)); }
Value EuclideanNorm(const Value& x, const Axes& axes) {
    return WithGradient(Sqrt(Sum(x * x, axes)), {x},
                        [x](const Value& dy, const Value& y) { return std::vector{dy * x / Select(y, y, 1)}; });
}

template <Reduction Kind>
Results PlaceOfExtreme(Node& node) {
    const Value x = node[0];
    const size_t axis = Own(x, node.Axis(0));
    node.RequireAtLeast(x[axis], 1, "the size of its axis");
    // A float counts exactly only so far.
    const bool isShort = x[axis].IsConstant() && x[axis] <= 1 << 24;
    const Value searched = isShort ? x : node.Wide(0);
    const Value place = node.Flag(L"select_last_index")
                            ? Real(searched, x[axis] - 1) - Reduce(Kind, Reverse(searched, axis), {axis})
                            : Reduce(Kind, searched, {axis});
    return {Dropping(node, place, {axis}), DataType::Int64};
}

// ---- Running totals ----

template <double (*Combine)(double, double)>
Value RunningOnHost(const Node& node, const Value& x) {
    const auto scan = [](ir::HostCall& call) {
        const std::span<const double> terms = call.In<double>(0);
        const std::span<double> totals = call.Out<double>();
        const auto length = static_cast<size_t>(call.Operand(0).sizes[0]);
        for (size_t i = 0; i < terms.size(); ++i)
            totals[i] = i % length == 0 ? terms[i] : Combine(totals[i - 1], terms[i]);
    };
    return OnHost(node, {x}, {SizesOf(x)}, scan)[0];
}

double Multiplying(double a, double b) { return a * b; }
double AddingPowers(double a, double b) {
    if (std::isnan(a) || std::isnan(b)) return NAN;
    const double peak = std::max(a, b);
    return std::isinf(peak) ? peak : peak + std::log1p(std::exp(-std::abs(a - b)));
}

template <bool Multiplies>
Results Running(Node& node) {
    const size_t axis = Own(node[0], AxisAmong(node.Int(1), node[0].Rank()));
    const auto ordered = [&](const Value& x) { return node.Flag(L"reverse") ? Reverse(x, 0) : x; };
    Value x = ordered(SwapAxes(node[0], 0, axis));
    if (node.Flag(L"exclusive")) x = Slice(Pad(x, 0, 1, 0, Multiplies ? 1 : 0), 0, 0, x[0]);
    return SwapAxes(ordered(Multiplies ? RunningOnHost<Multiplying>(node, x) : ops::RunningSums(x)), 0, axis);
}

Results RunningLogSum(Node& node) {
    const size_t axis = Own(node[0], node.Axis(0));
    return SwapAxes(RunningOnHost<AddingPowers>(node, SwapAxes(node[0], 0, axis)), 0, axis);
}

// ---- Losses ----

Value NegativeLikelihood(const Node& node, const Value& logs) {
    const Value given = node.Wide(1);
    node.RequireEqual(given.Rank() + 1, logs.Rank(), "the rank of its scores");
    const Value counts = NotEqual(given, node.Float(L"ignore_index", NAN)),
                labels = InRange(given * counts, SizeOf(logs, 1));
    Shape sizes = SizesOf(labels);
    sizes.insert(sizes.begin() + 1, 1);
    Value weights = Like(counts, logs);
    if (node.Has(2)) weights = weights * Take(View(node[2], {SizeOf(logs, 1)}), 0, labels);
    const Value losses = Select(weights, -weights * At(TakeAlong(logs, 1, View(labels, sizes)), 1, 0), 0);
    const std::wstring reduction = node.Choice(L"reduction", {L"mean", L"sum", L"none"});
    if (reduction == L"none") return losses;
    return reduction == L"sum" ? SumTo(losses, {}) : SumTo(losses, {}) / SumTo(weights, {});
}

Results SoftmaxLoss(Node& node) {
    const Value scores = node.Ranked(0, 2), logs = scores - Reduce(Reduction::LogSumExp, scores, {Own(scores, 1)});
    return Tensors{{NegativeLikelihood(node, logs)}, {logs}};
}

}  // namespace

Rules ReductionRules() {
    using enum Reduction;
    // clang-format off
    return {
        {L"ReduceSum", Reducing<ir::Sum>}, {L"ReduceMean", Reducing<ir::Mean>}, {L"ReduceProd", Reducing<Extreme<Product>>},
        {L"ReduceMax", Reducing<Extreme<Max>>}, {L"ReduceMin", Reducing<Extreme<Min>>},
        {L"ReduceL1", Reducing<SumOfMagnitudes>}, {L"ReduceL2", Reducing<EuclideanNorm>}, {L"ReduceSumSquare", Reducing<SumOfSquares>},
        {L"ReduceLogSum", Reducing<LogOfSum>}, {L"ReduceLogSumExp", Reducing<Extreme<LogSumExp>>},
        {L"ArgMax", PlaceOfExtreme<ArgMax>}, {L"ArgMin", PlaceOfExtreme<ArgMin>},
        {L"CumSum", Running<false>}, {L"CumProd", Running<true>}, {L"LogCumSumExp", RunningLogSum},
        {L"NegativeLogLikelihoodLoss", [](Node& n) -> Results { return NegativeLikelihood(n, n.Ranked(0, 2)); }},
        {L"SoftmaxCrossEntropyLoss", SoftmaxLoss},
    };
    // clang-format on
}

}  // namespace CNTK::imported
