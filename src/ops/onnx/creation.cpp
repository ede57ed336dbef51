// Tensors from settings alone: constants, ranges and random numbers.
#include <cmath>
#include <numbers>

#include "ops/onnx/node.h"
#include "tensor/array_state.h"

namespace CNTK::imported {
namespace {

// A larger one is an operand.
Results SmallConstant(Node& node) {
    const auto& array = node.Attribute(L"value").Value<NDArrayView>();
    if (array.Shape().TotalSize() > kMaxKnown) Reject("it may hold at most {} numbers.", kMaxKnown);
    const std::vector<size_t>& sizes = array.Shape().Dimensions();
    const DataType type = array.GetDataType();
    return {Listed(node.Program(), {ir::ComputedElement(type), {sizes.begin(), sizes.end()}}, detail::ToDoubles(array)),
            type};
}

Value Filled(const Node& node, const Shape& sizes, DataType type, double number) {
    for (const Dim& size : sizes) node.RequireAtLeast(size, 0, "a size");
    return Full(node.Program(), {ir::ComputedElement(type), Reversed(sizes)}, number);
}

Results ConstantOfShape(Node& node) {
    const NDArrayView* value = node.Says(L"value") ? &node.Attribute(L"value").Value<NDArrayView>() : nullptr;
    if (value != nullptr && value->Shape().TotalSize() != 1) Reject("its value must be one number.");
    const DataType type = value != nullptr ? value->GetDataType() : DataType::Float;
    node.Expect(node.Length(0), type);
    return {Filled(node, node.Sizes(0), type, value != nullptr ? detail::ToDoubles(*value)[0] : 0), type};
}

Results Range(Node& node) {
    node.Expect(1, node.Type());
    const Value start = View(node.Wide(0), {}), step = View(node.Wide(2), {});
    if (node.Reals(2)[0] == 0) Reject("its step is 0.");
    const std::optional<Shape> count = KnownSizes(Max(Ceil((View(node.Wide(1), {}) - start) / step), 0));
    if (!count) throw Undecided{KnownReals(start) ? 1 : 0};
    return start + Counting(node.Program(), count->front()) * step;
}

// A matrix of each column's number less its row's.
Value Diagonals(const Value& x) { return Counting(x.Owner(), x[0]) - Counting(x.Owner(), x[1], 1); }

Results Triangle(Node& node) {
    const Value x = node.Ranked(0, 2), diagonals = Diagonals(x);
    const Term edge = node.Has(1) ? Term(View(node.Wide(1), {})) : 0;
    return Select(Like(node.Flag(L"upper", true) ? LessEqual(edge, diagonals) : LessEqual(diagonals, edge), x), x, 0);
}

Results OneHot(Node& node) {
    const Value values = View(node.Input(2).value, {2}), indices = Trunc(node.Wide(0));
    const size_t rank = indices.Rank() + 1, axis = AxisAmong(node.Whole(L"axis", -1), rank);
    node.Expect(rank, node.Type(2));
    const Dim depth = node.Size(1);
    node.RequireAtLeast(depth, 0, "its depth");
    const Value forward = Trailed(Select(Less(indices, 0), indices + Real(indices, depth), indices), 1);
    const Value isHot = Moved(Equal(forward, Counting(node.Program(), depth)), rank - 1, axis);
    return {Select(Like(isHot, values), At(values, 0, 1), At(values, 0, 0)), node.Type(2)};
}

// ---- Random numbers ----

Value Uniform(const Node& node, const ir::Type& type) {
    if (!node.context.randomKey) Reject("random numbers are not supported within a Loop, Scan or undecided If.");
    return RandomUniform(node.context.randomKey(Product(type.shape)), type);
}

template <bool IsNormal>
Results Drawn(Node& node) {
    const DataType type = node.TypeIn(L"dtype", node.Has(0) ? node.Type() : DataType::Float);
    const Integers given = node.Has(0) ? Integers() : node.List(L"shape");
    const ir::Type form =
        Filled(node, node.Has(0) ? SizesOf(node[0]) : Shape(given.begin(), given.end()), type, 0).GetType();
    const Value first = Uniform(node, form);
    if (!IsNormal) return {node.Float(L"low", 0) + first * (node.Float(L"high", 1) - node.Float(L"low", 0)), type};
    // Box and Muller's method.
    const Value normal = Sqrt(-2 * Log(first)) * Apply(Scalar::Cos, 2 * std::numbers::pi * Uniform(node, form));
    return {node.Float(L"mean", 0) + node.Float(L"scale", 1) * normal, type};
}

Results DroppedOut(Node& node) {
    const Value x = node[0], all = FullLike(x, 1);
    const DataType maskType = node.spec.opset < 10 ? node.Type() : DataType::Bool;
    if (!node.Has(2) || KnownReals(node[2]) == std::vector{0.0}) return Tensors{{x}, {all, maskType}};
    const Value rate = node.One(2) * (node.Has(1) ? Term(node.One(1)) : 0.5),
                kept = LessEqual(rate, Uniform(node, x.GetType()));
    return Tensors{{x * kept / (1 - rate)}, {kept, maskType}};
}

}  // namespace

Rules CreationRules() {
    // clang-format off
    return {
        {L"Constant", SmallConstant}, {L"ConstantOfShape", ConstantOfShape}, {L"Range", Range},
        {L"Trilu", Triangle}, {L"OneHot", OneHot},
        {L"EyeLike", [](Node& n) -> Results { return {Equal(Diagonals(n.Ranked(0, 2, 2)), n.Float(L"k", 0)), n.TypeIn(L"dtype", n.Type())}; }},
        {L"RandomUniform", Drawn<false>}, {L"RandomUniformLike", Drawn<false>},
        {L"RandomNormal", Drawn<true>}, {L"RandomNormalLike", Drawn<true>}, {L"Dropout", DroppedOut},
        {L"Bernoulli", [](Node& n) -> Results { return {Less(Uniform(n, n[0].GetType()), n[0]), n.TypeIn(L"dtype", n.Type())}; }},
    };
    // clang-format on
}

}  // namespace CNTK::imported
