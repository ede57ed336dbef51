// The rules for maps and reductions.
#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "ir/builder.h"
#include "serialize/onnx/rules.h"

namespace CNTK::onnx {
namespace {

using ir::Scalar;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// ---- Reductions ----

std::vector<size_t> ReducedAxes(const Context& op) {
    std::vector<size_t> axes;
    for (size_t axis = 0; axis < op.ResultType().shape.size(); ++axis)
        if (op.ResultType().shape[axis] != op.OperandType(0).shape[axis]) axes.push_back(axis);
    return axes;
}

// The operand, with the neutral number in any padding that is reduced over.
Tensor ReducedOperand(const Context& op, double neutral) {
    Tensor x = op.Operand(0);
    for (const size_t axis : ReducedAxes(op))
        x = op.translation.Masked(x, axis, op.OperandType(0).shape[axis], neutral);
    return x;
}

// ArgMax and ArgMin take one axis, so several are joined first.
Tensor FindExtremeAlong(const std::string& name, const Tensor& x, const std::vector<size_t>& axes) {
    if (axes.size() == 1) return FindExtreme(name, x, axes[0]);
    std::vector<size_t> order = axes;
    Shape joined = {1};
    for (size_t axis = 0; axis < x.Rank(); ++axis) {
        if (std::ranges::binary_search(axes, axis)) {
            joined[0] = joined[0] * x[axis];
        } else {
            order.push_back(axis);
            joined.push_back(x[axis]);
        }
    }
    return FindExtreme(name, Reshape(Transpose(x, order), joined), 0);
}

// ---- Maps ----

bool Computes(const Context& op, Scalar function) {
    const auto* map = std::get_if<ir::MapOp>(&op.instruction.op);
    return map != nullptr && !map->nodes.empty() && map->nodes[0].function == function;
}

// The instruction that computes an operand, looking through one broadcast.
Context Producer(const Context& op, size_t operand) {
    const Context producer{op.translation, op.translation.program.Producer(op.instruction.operands[operand])};
    return producer.instruction.Is<ir::BroadcastOp>() ? Producer(producer, 0) : producer;
}

// A Softmax node, if the division is exp(x - max x) / sum exp(x - max x) along axis 0.
std::optional<Tensor> AsSoftmax(const Context& division) {
    const Context powers = Producer(division, 0), sum = Producer(division, 1);
    if (!Computes(powers, Scalar::Exp) || sum.instruction.op != ir::Operation(ir::MapOp{{}, {{0, true}}})) return {};
    const Context difference = Producer(powers, 0);
    if (!Computes(difference, Scalar::Subtract) || sum.instruction.operands != powers.instruction.results) return {};
    const Context peak = Producer(difference, 1);
    const std::vector<size_t> axes = {0};
    if (!peak.instruction.Is<ir::ReduceOp>() || ReducedAxes(peak) != axes || ReducedAxes(sum) != axes) return {};
    if (difference.ResultType() != division.ResultType() || division.ResultType().shape.size() < 2) return {};
    const Tensor x = difference.Operand(0);
    return Apply("Softmax", {x}, x.shape);
}

// The functions that are one operator of ONNX.
constexpr std::pair<Scalar, const char*> kOperators[] = {
    {Scalar::Negate, "Neg"},   {Scalar::Abs, "Abs"},     {Scalar::Floor, "Floor"},     {Scalar::Sqrt, "Sqrt"},
    {Scalar::Exp, "Exp"},      {Scalar::Log, "Log"},     {Scalar::Sigmoid, "Sigmoid"}, {Scalar::Tanh, "Tanh"},
    {Scalar::Sin, "Sin"},      {Scalar::Cos, "Cos"},     {Scalar::Tan, "Tan"},         {Scalar::Asin, "Asin"},
    {Scalar::Acos, "Acos"},    {Scalar::Atan, "Atan"},   {Scalar::Sinh, "Sinh"},       {Scalar::Cosh, "Cosh"},
    {Scalar::Asinh, "Asinh"},  {Scalar::Atanh, "Atanh"}, {Scalar::Add, "Add"},         {Scalar::Subtract, "Sub"},
    {Scalar::Multiply, "Mul"}, {Scalar::Divide, "Div"},  {Scalar::Max, "Max"},         {Scalar::Pow, "Pow"},
};

Tensor Compute(const Context& op, Scalar function) {
    if (function == Scalar::Divide)
        if (const std::optional<Tensor> softmax = AsSoftmax(op)) return *softmax;
    if (function == Scalar::Max && IsFull(op.translation.program.Get(op.instruction.operands[1]), 0))
        return Elementwise("Relu", {op.Compact(0)});

    std::vector<Tensor> x;
    x.reserve(op.instruction.operands.size());
    for (const ir::ValueId operand : op.instruction.operands) x.push_back(op.translation.Compact(operand));
    switch (function) {
        case Scalar::Expm1: return Elementwise("Exp", {x[0]}) - 1;
        case Scalar::Log1p: return Elementwise("Log", {x[0] + 1});
        // Runtimes have it only for floats.
        case Scalar::Erf: return Elementwise("Erf", {Cast(x[0], Type::Float)});
        case Scalar::RoundToHalf: return Cast(x[0], Type::Float16);
        case Scalar::Equal: return Equal(x[0], x[1]);
        case Scalar::NotEqual: return Elementwise("Not", {Equal(x[0], x[1])});
        case Scalar::Less: return Less(x[0], x[1]);
        case Scalar::LessEqual: return LessEqual(x[0], x[1]);
        case Scalar::Select: return Where(x[0], x[1], x[2]);
        default: break;
    }
    const auto* found = std::ranges::find(kOperators, function, &std::pair<Scalar, const char*>::first);
    detail::Assert(found != std::end(kOperators));
    return Elementwise(found->second, {x.begin(), x.end()});
}

}  // namespace

// Maps are not fused yet, so each is one function, a sum or a copy.
Tensor Rule(const Context& op, const ir::MapOp& map) {
    if (!map.nodes.empty()) return Compute(op, map.nodes[0].function);
    return map.results[0].summed ? Reduce("ReduceSum", ReducedOperand(op, 0), ReducedAxes(op)) : op.Compact(0);
}

Tensor Rule(const Context& op, const ir::ReduceOp& reduce) {
    const std::vector<size_t> axes = ReducedAxes(op);
    const auto find = [&](const std::string& name, double neutral) {
        return Reshape(FindExtremeAlong(name, ReducedOperand(op, neutral), axes), op.ResultShape());
    };
    switch (reduce.reduction) {
        using enum ir::Reduction;
        case Max: return Reduce("ReduceMax", ReducedOperand(op, -kInfinity), axes);
        case Min: return Reduce("ReduceMin", ReducedOperand(op, kInfinity), axes);
        case Product: return Reduce("ReduceProd", ReducedOperand(op, 1), axes);
        case LogSumExp: return Reduce("ReduceLogSumExp", ReducedOperand(op, -kInfinity), axes);
        case ArgMax: return find("ArgMax", -kInfinity);
        default: return find("ArgMin", kInfinity);
    }
}

}  // namespace CNTK::onnx
