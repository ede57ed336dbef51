#include "cntk/ops/shape.h"

#include <algorithm>
#include <numeric>

#include "ops/family.h"

namespace CNTK {

using namespace ops;
using detail::OpContext;

namespace {

// How far past the rank an axis may be named; the shape gains axes of size 1.
constexpr size_t kMaxNewAxes = 12;

NDShape WithRank(const NDShape& shape, size_t rank) { return shape.AppendShape(NDShape(rank - shape.Rank(), 1)); }

// ---- Reshape ----

std::pair<size_t, size_t> ReplacedAxes(const OpContext& op) {
    const size_t begin = op.AxisIndex(op.Get(L"beginAxis", Axis(0)), op.Rank(0), 1);
    const size_t end = op.AxisIndex(op.Get(L"endAxis", Axis::EndStaticAxis()), op.Rank(0), 1);
    if (begin > end) op.Reject("its begin axis {} lies after its end axis {}.", begin, end);
    return {begin, end};
}

Shapes InferReshape(const InferContext& op) {
    const auto [begin, end] = ReplacedAxes(op);
    const size_t total = detail::SizeOrUnbound(op.Shape(0).SubShape(begin, end));
    const auto& wanted = op.Get<NDShape>(L"newShape");
    std::vector<size_t> sizes = wanted.Dimensions();
    if (wanted.IsUnknown() || std::ranges::count_if(sizes, std::not_fn(IsBound)) > 1)
        op.Reject("at most one dimension of {} may be left open.", wanted);
    if (const auto open = std::ranges::find_if_not(sizes, IsBound); open != sizes.end()) {
        *open = 1;
        *open = IsBound(total) ? total / std::max<size_t>(1, NDShape(sizes).TotalSize()) : total;
    }
    if (IsBound(total) && NDShape(sizes).TotalSize() != total)
        op.Reject("the axes {} of {} have {} elements, which do not make {}.", op.Shape(0).SubShape(begin, end),
                  Describe(op.Operand(0)), total, wanted);
    return op.Shape(0).SubShape(0, begin).AppendShape(sizes).AppendShape(op.Shape(0).SubShape(end));
}

Lowered LowerReshape(LowerContext& op) {
    const auto [begin, end] = ReplacedAxes(op);
    Operand x = op.Raw(0);
    const std::span old(x.Dims());
    const ir::Dim total = ir::Product(old.subspan(begin, end - begin));
    const std::vector<size_t>& wanted = op.Get<NDShape>(L"newShape").Dimensions();
    ir::Shape sizes;
    for (const size_t size : wanted) sizes.emplace_back(IsBound(size) ? size : 1);
    if (const auto open = std::ranges::find_if_not(wanted, IsBound); open != wanted.end())
        sizes[open - wanted.begin()] = FloorDivide(total, ir::Product(sizes));
    op.RequireEqual(total, ir::Product(sizes), "the number of elements to reshape");

    const ir::Shape shape = ir::Join(ir::Join(old.first(begin), sizes), old.subspan(end));
    if (!x.sparse || shape.size() < 2 || shape[0] != old[0]) return ir::Reshape(op.Input(0), shape);
    x.sparse->shape = shape;
    return x;
}

constexpr OpDef kReshape{
    .name = L"Reshape", .fileCode = 16, .arity = {1}, .infer = InferReshape, .lower = LowerReshape};

// ---- Transpose ----

std::vector<size_t> Permutation(const OpContext& op) {
    std::vector<size_t> order(op.Rank(0));
    std::iota(order.begin(), order.end(), 0);
    if (op.Has(L"axisVec")) {
        std::vector<size_t> given;
        for (const Axis& axis : op.List<Axis>(L"axisVec")) given.push_back(op.AxisIndex(axis, op.Rank(0)));
        if (!std::ranges::is_permutation(given, order))
            op.Reject("{} must name each axis of {} once.", op.List<Axis>(L"axisVec"), Describe(op.Operand(0)));
        return given;
    }
    const size_t first = op.AxisIndex(op.Get<Axis>(L"axis1"), op.Rank(0), kMaxNewAxes),
                 second = op.AxisIndex(op.Get<Axis>(L"axis2"), op.Rank(0), kMaxNewAxes);
    while (order.size() <= std::max(first, second)) order.push_back(order.size());
    std::swap(order[first], order[second]);
    return order;
}

constexpr OpDef kTransposeAxes{
    .name = L"TransposeAxes",
    .fileCode = 12,
    .arity = {1},
    .infer = [](const InferContext& op) -> Shapes {
        std::vector<size_t> order = Permutation(op);
        const NDShape shape = WithRank(op.Shape(0), order.size());
        for (size_t& axis : order) axis = shape[axis];
        return NDShape(order);
    },
    .lower = [](LowerContext& op) -> Lowered {
        std::vector<size_t> order = Permutation(op);
        order.push_back(order.size());
        return ir::Permute(op.Aligned(0), order);
    },
};

// ---- Splice ----

size_t SpliceAxis(const OpContext& op) {
    const Variable widest =
        std::ranges::max(op.Operands(), {}, [](const Variable& operand) { return operand.Shape().Rank(); });
    return op.AxisIndex(op.Get<Axis>(L"axis"), widest.Shape().Rank(), kMaxNewAxes);
}

Shapes InferSplice(const InferContext& op) {
    const size_t joined = SpliceAxis(op);
    NDShape shape(joined + 1, 1);
    shape[joined] = 0;
    for (const Variable& operand : op.Operands()) {
        shape = WithRank(shape, std::max(shape.Rank(), operand.Shape().Rank()));
        const NDShape piece = WithRank(operand.Shape(), shape.Rank());
        const auto complaint = [&] {
            return fmt::format("apart from axis {}, {} must broadcast with the operands before it.", joined,
                               Describe(operand));
        };
        for (size_t axis = 0; axis < shape.Rank(); ++axis) {
            size_t& size = shape[axis];
            if (axis == joined)
                size = IsBound(size) && IsBound(piece[axis]) ? size + piece[axis] : std::max(size, piece[axis]);
            else if (piece[axis] != 1)
                size = size == 1 ? piece[axis] : op.Unify(size, piece[axis], complaint);
        }
    }
    return shape;
}

Lowered LowerSplice(LowerContext& op) {
    const size_t joined = SpliceAxis(op);
    std::vector<ir::Value> pieces;
    ir::Shape shape(op.Output().Shape().Rank() + 1, 1);
    for (size_t i = 0; i < op.Operands().size(); ++i) {
        pieces.push_back(op.Aligned(i));
        std::ranges::transform(shape, pieces.back().Dims(), shape.begin(), ir::Stretch);
    }
    for (ir::Value& piece : pieces) {
        shape[joined] = piece[joined];
        piece = ir::Broadcast(piece, shape);
    }
    return ir::Concat(pieces, joined);
}

constexpr OpDef kSplice{
    .name = L"Splice", .fileCode = 43, .arity = {1, SIZE_MAX}, .infer = InferSplice, .lower = LowerSplice};

// ---- OneHot ----

size_t ClassAxis(const OpContext& op) { return op.AxisIndex(op.Get<Axis>(L"onehotAxis"), op.Rank(0) + 1); }

Shapes InferOneHot(const InferContext& op) {
    const size_t classes = op.Get<size_t>(L"numClass");
    if (classes == 0 || !IsBound(classes)) op.Reject("it needs a definite, positive number of classes.");
    return op.Shape(0)
        .SubShape(0, ClassAxis(op))
        .AppendShape({classes})
        .AppendShape(op.Shape(0).SubShape(ClassAxis(op)));
}

Lowered LowerOneHot(LowerContext& op) {
    ir::Program& program = op.Program();
    const ir::Dim classes = op.Get<size_t>(L"numClass");
    const ir::Value indices = Apply(ir::Scalar::Floor, ExactIn(op.Operand(0).GetDataType(), op.Input(0), classes));
    const size_t axis = ClassAxis(op);
    if (op.Get<bool>(L"oneHotOutputSparse") && axis == 0 && !op.InLoop()) {
        const ir::Dim count = ir::Product(indices.Dims());
        const ir::Value rows = Select(Less(indices, ir::Number(program, op.Element(), classes)), indices, -1);
        return Operand{.sparse = ir::Sparse{
                           ir::Join(ir::Shape{classes}, indices.Dims()), ir::Full(program, {op.Element(), {count}}, 1),
                           ir::Reshape(ir::Convert(rows, ir::Element::Index), {count}), ir::Iota(program, count)}};
    }
    ir::Shape spread = indices.Dims();
    spread.insert(spread.begin() + static_cast<ir::Index>(axis), 1);
    return Equal(ir::Reshape(indices, spread), ir::PositionsAlong(program, op.Element(), axis, classes));
}

constexpr OpDef kOneHot{.name = L"OneHotOp",
                        .fileCode = 68,
                        .arity = {1},
                        .infer = InferOneHot,
                        .lower = LowerOneHot,
                        .dataType = TypeBeside<0>};

}  // namespace

Family ops::ShapeOps() { return {&kReshape, &kTransposeAxes, &kSplice, &kOneHot}; }

FunctionPtr Reshape(const Variable& operand, const NDShape& shape, const Axis& begin, const Axis& end,
                    const std::wstring& name) {
    return Primitive(kReshape, {operand}, Attributes(L"newShape", shape, L"beginAxis", begin, L"endAxis", end), name);
}

FunctionPtr Transpose(const Variable& operand, const std::vector<Axis>& permutation, const std::wstring& name) {
    return Primitive(kTransposeAxes, {operand}, Attributes(L"axisVec", ToList(permutation)), name);
}

FunctionPtr TransposeAxes(const Variable& operand, const Axis& first, const Axis& second, const std::wstring& name) {
    return Primitive(kTransposeAxes, {operand}, Attributes(L"axis1", first, L"axis2", second), name);
}

FunctionPtr Transpose(const Variable& operand, const std::wstring& name) {
    if (operand.Shape().Rank() > 2)
        detail::Reject("Transpose: {} is not a matrix. Say which axes to exchange.", Describe(operand));
    return TransposeAxes(operand, Axis(0), Axis(1), name);
}

FunctionPtr Splice(const std::vector<Variable>& operands, const Axis& axis, const std::wstring& name) {
    return Primitive(kSplice, operands, Attributes(L"axis", axis), name);
}

FunctionPtr OneHotOp(const Variable& indices, size_t classes, bool sparseOutput, const Axis& axis,
                     const std::wstring& name) {
    return Primitive(kOneHot, {indices},
                     Attributes(L"numClass", classes, L"oneHotOutputSparse", sparseOutput, L"onehotAxis", axis), name);
}

}  // namespace CNTK
