#include "ir/builder.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/error.h"
#include "ir/viewed.h"

namespace CNTK::ir {
namespace {

constexpr std::pair<DataType, Element> kStoredElements[] = {
    {DataType::Float, Element::Float}, {DataType::Double, Element::Double}, {DataType::Float16, Element::Float16},
    {DataType::Int8, Element::Int8},   {DataType::Int16, Element::Int16},   {DataType::Int32, Element::Int32},
    {DataType::Int64, Element::Int64}, {DataType::UInt8, Element::UInt8},   {DataType::Bool, Element::Bool},
};

Value EmitLike(const Value& x, Operation op, const std::vector<Value>& operands, Shape shape,
               std::vector<Dim> sizes = {}) {
    return x.Owner().Emit(std::move(op), operands, {Type{x.GetElement(), std::move(shape)}}, std::move(sizes))[0];
}

Value WithRank(const Value& x, size_t rank) {
    Shape shape = x.Dims();
    shape.resize(rank, 1);
    return Reshape(x, std::move(shape));
}

// A piece is written straight into the whole, so it must wait for each host call that finds one of the whole's sizes.
// An instruction waits for the symbols in its shape, so this gives the piece its own size in terms of the whole's.
Value AfterSizeOf(const Value& piece, size_t axis, const Dim& whole) {
    std::vector<size_t> own, needed;
    for (const Dim& size : piece.Dims()) size.AppendSymbols(own);
    whole.AppendSymbols(needed);
    const auto isLate = [&](size_t symbol) {
        return piece.Owner().BinderOf(symbol) != kNone && std::ranges::count(own, symbol) == 0;
    };
    if (std::ranges::none_of(needed, isLate)) return piece;
    const Dim positive = Larger(whole, 0) + 1;
    Shape shape = piece.Dims();
    shape[axis] = FloorDivide(shape[axis] * positive, positive);
    return Reshape(piece, std::move(shape));
}

}  // namespace

Element StoredElement(DataType type) {
    const auto* found = std::ranges::find(kStoredElements, type, &std::pair<DataType, Element>::first);
    return found == std::end(kStoredElements) ? Element::Float : found->second;
}

Element ComputedElement(DataType type) {
    const bool isWide = type == DataType::Double || type == DataType::Int32 || type == DataType::Int64;
    return isWide ? Element::Double : Element::Float;
}

DataType DataTypeOf(Element element) {
    const auto* found = std::ranges::find(kStoredElements, element, &std::pair<DataType, Element>::second);
    return found == std::end(kStoredElements) ? DataType::Unknown : found->first;
}

Value Full(Program& program, Type type, double value) {
    const Shape shape = std::exchange(type.shape, Shape(type.shape.size(), 1));
    return Broadcast(program.Emit(LiteralOp{value}, {}, {std::move(type)})[0], shape);
}

bool IsFull(const Value& value, double literal) {
    return value.Owner().Producer(Viewed(value.Owner(), value.Id())).op == Operation(LiteralOp{literal});
}

Value Iota(Program& program, const Dim& count) { return Table(program, table::Iota{}, {count}); }

Value PositionsAlong(Program& program, Element element, size_t axis, const Dim& count) {
    return Reshape(Convert(Iota(program, count), element), Append(Shape(axis, 1), count));
}

Value Number(Program& program, Element element, const Dim& size) {
    if (size.IsConstant()) return Full(program, {element, {}}, static_cast<double>(size.Constant()));
    return Convert(Table(program, table::Size{}, {}, {}, {size}), element);
}

Value RandomKey(Program& program, const Dim& count, std::function<RandomKeyOp::Key(std::uint64_t count)> reserve) {
    return program.Emit(RandomKeyOp{std::move(reserve)}, {}, {Type{Element::Index, {2}}}, {count})[0];
}

Value RandomUniform(const Value& key, Type type) { return key.Owner().Emit(RandomOp{}, {key}, {std::move(type)})[0]; }

Value Reshape(const Value& x, Shape shape) {
    return shape == x.Dims() ? x : EmitLike(x, ReshapeOp{}, {x}, std::move(shape));
}

Value AsColumns(const Value& x) { return Reshape(x, {Product(Leading(x.Dims())), x.Dims().back()}); }

Value Permute(const Value& x, std::vector<size_t> order) {
    if (std::ranges::is_sorted(order)) return x;
    Shape shape;
    for (const size_t axis : order) shape.push_back(x[axis]);
    return EmitLike(x, PermuteOp{std::move(order)}, {x}, std::move(shape));
}

Value SwapAxes(const Value& x, size_t first, size_t second) {
    std::vector<size_t> order(x.Rank());
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[first], order[second]);
    return Permute(x, std::move(order));
}

Value Slice(const Value& x, size_t axis, const Dim& start, const Dim& count, Index stride) {
    if (stride == 1 && count == x[axis]) return x;
    Shape shape = x.Dims();
    shape[axis] = count;
    return EmitLike(x, SliceOp{axis, stride}, {x}, std::move(shape), {start});
}

Value Reverse(const Value& x, size_t axis) { return Slice(x, axis, x[axis] - 1, x[axis], -1); }

Value Broadcast(const Value& x, const Shape& shape) {
    const Value aligned = WithRank(x, shape.size());
    if (aligned.Dims() == shape) return aligned;
    for (size_t axis = 0; axis < shape.size(); ++axis)
        x.Owner().Require(Requirement::Kind::Broadcast, aligned[axis], shape[axis], "the size of an operand's axis");
    return EmitLike(x, BroadcastOp{}, {aligned}, shape);
}

Value Concat(const std::vector<Value>& pieces, size_t axis) {
    std::vector<Value> operands;
    Shape shape = pieces[0].Dims();
    shape[axis] = 0;
    for (const Value& piece : pieces) {
        if (piece[axis] == 0) continue;
        operands.push_back(piece);
        shape[axis] = shape[axis] + piece[axis];
    }
    if (operands.size() < 2) return operands.empty() ? pieces[0] : operands[0];
    Shape joined = shape;
    joined[axis] = 0;
    for (Value& piece : operands) {
        piece = AfterSizeOf(piece, axis, shape[axis]);
        joined[axis] = joined[axis] + piece[axis];
    }
    return Reshape(EmitLike(pieces[0], ConcatOp{axis}, operands, std::move(joined)), std::move(shape));
}

Value Pad(const Value& x, size_t axis, const Dim& before, const Dim& after, double fill) {
    const auto margin = [&](const Dim& size) {
        Type type = x.GetType();
        type.shape[axis] = size;
        return Full(x.Owner(), std::move(type), fill);
    };
    return Concat({margin(before), x, margin(after)}, axis);
}

Value Apply(Scalar function, const std::vector<Term>& operands) {
    Value typed;
    Shape shape;
    for (const Term& operand : operands) {
        if (!operand.value) continue;
        typed = operand.value;
        shape.resize(std::max(shape.size(), typed.Rank()), 1);
        for (size_t axis = 0; axis < typed.Rank(); ++axis) shape[axis] = Stretch(shape[axis], typed[axis]);
    }
    std::vector<Value> values;
    values.reserve(operands.size());
    for (const Term& operand : operands)
        values.push_back(operand.value ? Broadcast(operand.value, shape)
                                       : Full(typed.Owner(), {typed.GetElement(), shape}, operand.number));
    return EmitLike(typed, MapOp{{{function, {0, 1, 2}}}, {{values.size()}}}, values, shape);
}

Value Copy(const Value& x) {
    const bool isReal = x.GetElement() == Element::Float || x.GetElement() == Element::Double;
    return EmitLike(x, isReal ? Operation(MapOp{{}, {{0}}}) : Operation(ConvertOp{}), {x}, x.Dims());
}

Value Convert(const Value& x, Element element, ConvertOp::Meets meets) {
    if (x.GetElement() == element && meets == ConvertOp::Meets::Anything) return x;
    return x.Owner().Emit(ConvertOp{meets}, {x}, {Type{element, x.Dims()}})[0];
}

Shape Collapsed(Shape shape, const Axes& axes) {
    for (const size_t axis : axes) shape[axis] = 1;
    return shape;
}

Value SumTo(const Value& x, Shape shape) {
    Shape aligned = shape;
    aligned.resize(x.Rank(), 1);
    return Reshape(aligned == x.Dims() ? x : EmitLike(x, MapOp{{}, {{0, true}}}, {x}, aligned), std::move(shape));
}

Value Mean(const Value& x, const Axes& axes) {
    Dim count = 1;
    for (const size_t axis : axes) count = count * x[axis];
    return Sum(x, axes) / Number(x.Owner(), x.GetElement(), count);
}

Value Reduce(Reduction reduction, const Value& x, const Axes& axes) {
    return EmitLike(x, ReduceOp{reduction}, {x}, Collapsed(x.Dims(), axes));
}

Value MatMul(const Value& a, const Value& b, const Dim& batch, Precision precision) {
    a.Owner().Require(Requirement::Kind::Equal, b[0], a[1], "the size that the right operand contracts");
    return EmitLike(a, MatMulOp{precision}, {a, b}, {a[0], b[1], batch});
}

Value Convolve(ConvolutionOp op, const Value& first, const Value& second, Shape padding, Shape result) {
    return EmitLike(first, std::move(op), {first, second}, std::move(result), std::move(padding));
}

Value Pool(PoolOp op, const Value& x, const Shape& padding, const Shape& window, Shape result) {
    return EmitLike(x, std::move(op), {x}, std::move(result), Join(padding, window));
}

Value Gather(const Value& source, const Value& indices, double fill) {
    const Value columns = AsColumns(source);
    const Shape shape = Join(Shape{columns[0]}, indices.Dims());
    const Value gathered = EmitLike(
        source, GatherOp{}, {columns, indices, Full(source.Owner(), {source.GetElement(), shape}, fill)}, shape);
    return Reshape(gathered, Join(Leading(source.Dims()), indices.Dims()));
}

Value ScatterAdd(const Value& source, const Value& to, const Dim& count) {
    Program& program = source.Owner();
    const Element element = source.GetElement();
    return Scatter(ScatterOp::Kind::Add, Full(program, {element, Append(Leading(source.Dims()), count)}, 0), source, to,
                   Iota(program, to[0]), Full(program, {element, to.Dims()}, 1));
}

Value Scatter(ScatterOp::Kind kind, const Value& base, const Value& source, const Value& to, const Value& from,
              const Value& weights) {
    const Value columns = AsColumns(base);
    return Reshape(EmitLike(base, ScatterOp{kind}, {columns, AsColumns(source), to, from, weights}, columns.Dims()),
                   base.Dims());
}

Value WithGradient(const Value& y, const std::vector<Value>& inputs,
                   std::function<std::vector<Value>(const Value& dy)> rule) {
    std::vector<Value> operands = {y};
    operands.insert(operands.end(), inputs.begin(), inputs.end());
    const auto apply = [rule = std::move(rule)](const std::vector<Value>& gradients, const std::vector<bool>&) {
        return rule(gradients[0]);
    };
    return EmitLike(y, CustomGradientOp{apply}, operands, y.Dims());
}

Value WithGradient(const Value& y, const std::vector<Value>& inputs,
                   std::function<std::vector<Value>(const Value& dy, const Value& y)> rule) {
    const auto result = std::make_shared<Value>();
    return *result =
               WithGradient(y, inputs, [rule = std::move(rule), result](const Value& dy) { return rule(dy, *result); });
}

Value Table(Program& program, const TableOp& table, Shape shape, const std::vector<Value>& operands,
            std::vector<Dim> sizes) {
    return program.Emit(table, operands, {Type{Element::Index, std::move(shape)}}, std::move(sizes))[0];
}

}  // namespace CNTK::ir
