// Activations, and the softmax with its relatives.
#include "ops/math/formulas.h"
#include "ops/onnx/node.h"

namespace CNTK::imported {
namespace {

Value Elu(const Value& x, double alpha) { return Select(Less(x, 0), alpha * Apply(Scalar::Expm1, Min(x, 0)), x); }
Value Softplus(const Value& x) {
    return WithGradient(Max(x, 0) + Apply(Scalar::Log1p, Exp(-Abs(x))), {x},
                        [x](const Value& dy) { return std::vector{dy * Sigmoid(x)}; });
}
Value Leaky(const Value& x, const Term& slope) { return Select(Less(0, x), x, x * slope); }
Value Swish(const Node& node) { return node[0] * Sigmoid(node.Float(L"alpha", 1) * node[0]); }

Value Gelu(const Node& node) {
    const bool isExact = node.Choice(L"approximate", {L"none", L"tanh"}) == L"none";
    return Gated(node[0], isExact ? ops::Gating::Normal : ops::Gating::Tanh);
}

Results Shrunk(Node& node) {
    const Value x = node[0];
    const double bias = node.Float(L"bias", 0), limit = node.Float(L"lambd", 0.5);
    return Select(Less(x, -limit), x + bias, Select(Less(limit, x), x - bias, 0));
}

// Before opset 13, all the axes from the chosen one on count as one.
Axes SoftmaxAxes(const Node& node) {
    const Value x = node[0];
    return Own(x, node.spec.opset < 13 ? Span(node.Axis(1), x.Rank()) : Axes{node.Axis(-1)});
}

Results LogOfSoftmax(Node& node) {
    const Axes axes = SoftmaxAxes(node);
    const Value shifted = node[0] - StopGradient(Reduce(ir::Reduction::Max, node[0], axes));
    return shifted - Reduce(ir::Reduction::LogSumExp, shifted, axes);
}

Results HardMaximum(Node& node) {
    const Axes axes = SoftmaxAxes(node);
    const Value x = node[0];
    Shape along(x.Rank(), 1);
    for (const size_t axis : axes) along[axis] = x[axis];
    const Value places = Reshape(Like(Counting(node.Program(), Product(along)), x), along);
    return Equal(places, Reduce(ir::Reduction::ArgMax, x, axes));
}

}  // namespace

Rules ActivationRules() {
    // clang-format off
    return {
        {L"Relu",            [](Node& n) -> Results { return Max(n[0], 0); }},
        {L"Sigmoid",         [](Node& n) -> Results { return Sigmoid(n[0]); }},
        {L"Tanh",            [](Node& n) -> Results { return Tanh(n[0]); }},
        {L"LeakyRelu",       [](Node& n) -> Results { return Leaky(n[0], n.Float(L"alpha", 0.01)); }},
        {L"PRelu",           [](Node& n) -> Results { return Leaky(n[0], n[1]); }},
        {L"ThresholdedRelu", [](Node& n) -> Results { return Select(Less(n.Float(L"alpha", 1), n[0]), n[0], 0); }},
        {L"Elu",             [](Node& n) -> Results { return Elu(n[0], n.Float(L"alpha", 1)); }},
        {L"Celu",            [](Node& n) -> Results { return Elu(n[0] / n.Float(L"alpha", 1), 1) * n.Float(L"alpha", 1); }},
        {L"Selu",            [](Node& n) -> Results { return Elu(n[0], n.Float(L"alpha", 1.67326319)) * n.Float(L"gamma", 1.05070102); }},
        {L"HardSigmoid",     [](Node& n) -> Results { return Clamp(n[0] * n.Float(L"alpha", 0.2) + n.Float(L"beta", 0.5), 0, 1); }},
        {L"HardSwish",       [](Node& n) -> Results { return n[0] * Clamp(n[0] * (1.0 / 6) + 0.5, 0, 1); }},
        {L"Softplus",        [](Node& n) -> Results { return Softplus(n[0]); }},
        {L"Softsign",        [](Node& n) -> Results { return n[0] / (1 + Abs(n[0])); }},
        {L"Mish",            [](Node& n) -> Results { return n[0] * Tanh(Softplus(n[0])); }},
        {L"Gelu",            [](Node& n) -> Results { return Gelu(n); }},
        {L"GeGLU",           [](Node& n) -> Results { return Gelu(n) * n[1]; }},
        {L"Swish",           [](Node& n) -> Results { return Swish(n); }},
        {L"SwiGLU",          [](Node& n) -> Results { return Swish(n) * n[1]; }},
        {L"Softmax",         [](Node& n) -> Results { return ops::Softmax(n[0], SoftmaxAxes(n)); }},
        {L"Shrink", Shrunk}, {L"LogSoftmax", LogOfSoftmax}, {L"Hardmax", HardMaximum},
    };
    // clang-format on
}

}  // namespace CNTK::imported
