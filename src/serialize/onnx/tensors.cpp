#include "serialize/onnx/tensors.h"

#include <algorithm>
#include <ranges>

namespace CNTK::onnx {
namespace {

// Without trailing axes of size 1.
Shape Trimmed(Shape shape) {
    while (!shape.empty() && shape.back() == 1) shape.pop_back();
    return shape;
}

Shape Stretched(Shape shape, const Shape& other) {
    shape.resize(std::max(shape.size(), other.size()), 1);
    std::transform(other.begin(), other.end(), shape.begin(), shape.begin(),
                   [](const Dim& b, const Dim& a) { return Stretch(a, b); });
    return shape;
}

// In a shape that broadcasts as its own does: the one that it has already, or else the shortest.
Tensor ForBroadcasting(const Tensor& x) {
    const Shape shortest = Trimmed(x.shape);
    return Reshape(x, Trimmed(x.actual.shape) == shortest ? x.actual.shape : shortest);
}

Shape With(Shape shape, size_t axis, const Dim& size) {
    shape[axis] = size;
    return shape;
}

// Integers count too: ours are positions, and sizes that the program itself keeps in floats.
bool IsExact(Type from, Type to) {
    if (to == Type::Double) return true;
    return from == Type::Bool || (to == Type::Float && from != Type::Double);
}

bool IsConstantVector(const Tensor& x) { return x.Rank() == 1 && x.builder->BytesOf(x) != nullptr; }

}  // namespace

Shape Reversed(std::span<const Dim> sizes) { return {sizes.rbegin(), sizes.rend()}; }

Integers Constants(const Shape& sizes) {
    Integers values(sizes.size());
    std::ranges::transform(sizes, values.begin(), &Dim::Constant);
    return values;
}

Tensor Apply(const std::string& op, const std::vector<Tensor>& inputs, Shape shape, const Attributes& attributes) {
    return inputs[0].builder->Add(op, inputs, {{inputs[0].type, std::move(shape)}}, attributes)[0];
}

// ---- Forms ----

Tensor Reshape(Tensor x, Shape shape) {
    x.shape = std::move(shape);
    return x;
}

Tensor Cast(Tensor x, Type type) {
    if (type == x.actual.type || IsExact(x.actual.type, type)) {
        x.type = type;
        return x;
    }
    const Tensor actual{x.actual, x.builder, x.name, x.actual};
    return Reshape(x.builder->Add("Cast", {actual}, {{type, actual.shape}}, {{"to", static_cast<Index>(type)}})[0],
                   x.shape);
}

Tensor Narrowed(const Tensor& x) { return x.actual.type == Type::Float ? Cast(x, Type::Float) : x; }

Tensor Expand(const Tensor& x, const Shape& shape) {
    if (Trimmed(x.shape) == Trimmed(shape)) return Reshape(x, shape);
    const Tensor source = ForBroadcasting(x);
    return Reshape(Apply("Expand", {source, x.builder->List(Reversed(shape))}, Stretched(shape, source.shape)), shape);
}

Tensor Transpose(const Tensor& x, const std::vector<size_t>& order) {
    Shape shape;
    Integers permutation;
    std::vector<size_t> moved;
    for (const size_t axis : order) {
        shape.push_back(x[axis]);
        permutation.insert(permutation.begin(), x.Axis(axis));
        if (x[axis] != 1) moved.push_back(axis);
    }
    return std::ranges::is_sorted(moved) ? Reshape(x, shape) : Apply("Transpose", {x}, shape, {{"perm", permutation}});
}

Tensor Slice(const Tensor& x, size_t axis, const Dim& start, const Dim& count, Index step) {
    Builder& builder = *x.builder;
    if (IsConstantVector(x) && step == 1 && start.IsConstant() && count.IsConstant()) {
        const size_t size = SizeOf(x.type);
        return builder.Constant({x.type, {count}},
                                builder.BytesOf(x)->substr(start.Constant() * size, count.Constant() * size), x.name);
    }
    // Going backwards the end may lie before the first element, which only a count from the last can express.
    const Dim end = start + count * step - (step < 0 ? x[axis] : 0);
    return Apply("Slice",
                 {x, builder.List({start}), builder.List({end}), builder.List({x.Axis(axis)}), builder.List({step})},
                 With(x.shape, axis, count));
}

Tensor Concat(const std::vector<Tensor>& pieces, size_t axis) {
    if (pieces.size() == 1) return pieces[0];
    Shape shape = With(pieces[0].shape, axis, 0);
    for (const Tensor& piece : pieces) shape[axis] = shape[axis] + piece[axis];
    if (!std::ranges::all_of(pieces, IsConstantVector))
        return Apply("Concat", pieces, shape, {{"axis", pieces[0].Axis(axis)}});
    std::string bytes;
    for (const Tensor& piece : pieces) bytes += *piece.builder->BytesOf(piece);
    return pieces[0].builder->Constant({pieces[0].type, shape}, std::move(bytes), pieces[0].name);
}

Tensor Measure(const Tensor& x, size_t axis) {
    return x.builder->Add("Shape", {x}, {{Type::Int64, {1}}}, {{"start", x.Axis(axis)}, {"end", x.Axis(axis) + 1}})[0];
}

// ---- Arithmetic ----

Tensor Elementwise(const std::string& op, const std::vector<Term>& terms, std::optional<Type> type) {
    // The last tensor gives the type, since Where's first is its condition.
    const Tensor* typed = nullptr;
    for (const Term& term : terms)
        if (const auto* tensor = std::get_if<Tensor>(&term.value)) typed = tensor;
    Builder& builder = *typed->builder;

    std::vector<Tensor> inputs;
    Shape shape, actual;
    for (const auto& [value] : terms) {
        const Tensor x = std::holds_alternative<Tensor>(value) ? std::get<Tensor>(value)
                         : std::holds_alternative<Dim>(value)  ? Cast(builder.Size(std::get<Dim>(value)), typed->type)
                                                               : builder.Number(typed->type, std::get<double>(value));
        inputs.push_back(ForBroadcasting(x));
        shape = Stretched(shape, x.shape);
        actual = Stretched(actual, inputs.back().shape);
    }
    return Reshape(builder.Add(op, inputs, {{type.value_or(typed->type), actual}})[0], shape);
}

Tensor Reduce(const std::string& op, const Tensor& x, const std::vector<size_t>& axes) {
    if (axes.empty()) return x;
    Shape shape = x.shape, numbers;
    for (const size_t axis : axes) {
        shape[axis] = 1;
        numbers.emplace_back(x.Axis(axis));
    }
    return op == "ReduceSum" ? Apply(op, {x, x.builder->List(numbers)}, shape)
                             : Apply(op, {x}, shape, {{"axes", Constants(numbers)}});
}

Tensor FindExtreme(const std::string& op, const Tensor& x, size_t axis) {
    return x.builder->Add(op, {x}, {{Type::Int64, With(x.shape, axis, 1)}}, {{"axis", x.Axis(axis)}})[0];
}

// ---- Indices ----

Tensor Positions(Builder& builder, const Dim& count, size_t axis) {
    const Tensor range = Apply("Range", {builder.Size(0), builder.Size(count), builder.Size(1)}, {count});
    return Reshape(range, ir::Append(Shape(axis, 1), count));
}

Tensor Gather(const Tensor& x, const Tensor& indices, size_t axis) {
    const std::span sizes(x.shape);
    return Apply("Gather", {x, indices}, ir::Join(ir::Join(sizes.first(axis), indices.shape), sizes.subspan(axis + 1)),
                 {{"axis", x.Axis(axis)}});
}

Tensor GatherElements(const Tensor& x, const Tensor& indices) {
    return Apply("GatherElements", {x, indices}, indices.shape, {{"axis", x.Axis(0)}});
}

Tensor NonZero(const Tensor& mask, const Dim& count) {
    const Tensor positions = mask.builder->Add("NonZero", {mask}, {{Type::Int64, {count, mask.Rank()}}})[0];
    mask.builder->Bind(count, Measure(positions, 0));
    return positions;
}

}  // namespace CNTK::onnx
