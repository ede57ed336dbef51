// Operators that pick elements by position or by size.
#include "cntk/ops/indexing.h"

#include <algorithm>
#include <climits>

#include "cntk/ops/shape.h"
#include "ops/family.h"
#include "ops/loss/scalar_algorithm.h"
#include "ops/shape/indexing.h"
#include "ops/shape/picks.h"

namespace CNTK {

using namespace ops;

namespace {

// ---- Gather ----

// Takes the table [inner x entries x outer x rows] to [inner x indices x outer x rows].
ir::Value GatherBetween(const ir::Value& table, const ir::Value& indices) {
    ir::Program& program = table.Owner();
    ir::Value places = ir::Reshape(indices, {indices[0], 1, indices[1]});
    ir::Dim stride = table[1];
    for (const size_t axis : {1, 2}) {
        if (table[axis + 1] != 1)
            places = places + ir::Number(program, ir::Element::Double, stride) *
                                  ir::PositionsAlong(program, ir::Element::Double, axis, table[axis + 1]);
        stride = stride * table[axis + 1];
    }
    const ir::Value list = ir::Reshape(places, {places[0] * places[1], places[2]});
    return ir::Reshape(ir::Gather(ir::Reshape(table, {table[0], stride}), Convert(list, ir::Element::Index)),
                       {table[0], places[0], places[1], places[2]});
}

// Where a table's last axis lay before a swap, if that left runs that are worth moving whole.
std::optional<size_t> SwappedAxis(const ir::Value& table) {
    constexpr ir::Index kShortRun = 16;
    const ir::Instruction& producer = table.Owner().Producer(table.Id());
    const auto* permute = std::get_if<ir::PermuteOp>(&producer.op);
    if (permute == nullptr) return std::nullopt;
    const size_t last = table.Rank() - 2, axis = permute->order[last];
    for (size_t i = 0; i < table.Rank(); ++i)
        if (permute->order[i] != (i == axis ? last : i == last ? axis : i)) return std::nullopt;
    const bool hasRuns = ir::Product(std::span(table.Dims()).first(axis)).Typical() >= kShortRun;
    return axis < last && hasRuns ? std::optional(axis) : std::nullopt;
}

Lowered LowerGather(LowerContext& op) {
    const size_t last = op.Input(1).Rank() - 2, axis = SwappedAxis(op.Input(1)).value_or(last);
    const ir::Value table = SwapAxes(op.Input(1), axis, last);
    const std::span sizes(table.Dims());
    const ir::Value indices =
        CheckedIndices(ExactIn(op.Operand(0).GetDataType(), ir::AsColumns(op.Indices(0)), sizes[axis]), sizes[axis]);
    const ir::Value gathered =
        GatherBetween(ir::Reshape(table, {ir::Product(sizes.first(axis)), sizes[axis],
                                          ir::Product(sizes.subspan(axis + 1, last - axis)), sizes.back()}),
                      indices);
    ir::Shape sample = ir::Leading(table.Dims());
    sample[axis] = indices[0];
    const ir::Value swapped = SwapAxes(WithSample(gathered, sample), axis, last);
    return WithSample(swapped, ir::Join(ir::Leading(ir::Leading(swapped.Dims())), ir::Leading(op.Raw(0).Dims())));
}

constexpr OpDef kGather{
    .name = L"Gather",
    .fileCode = 74,
    .arity = {2},
    .infer = [](const InferContext& op) -> Shapes {
        if (op.Rank(1) == 0) op.Reject("its table {} has no axis to index.", Describe(op.Operand(1)));
        return op.Shape(1).SubShape(0, op.Rank(1) - 1).AppendShape(op.Shape(0));
    },
    .lower = LowerGather,
    .dataType = TypeBeside<0>,
};

// Swaps the axis with the last, gathers, and moves the indices' axes to where it was.
FunctionPtr GatherAlong(const Variable& indices, const Variable& table, const Axis& axis) {
    if (indices.Shape().IsUnknown() || table.Shape().IsUnknown())
        detail::Reject("the ranks of {} and {} must be known.", Describe(indices), Describe(table));
    const int last = static_cast<int>(table.Shape().Rank()) - 1, indexRank = static_cast<int>(indices.Shape().Rank());
    const int given = axis.StaticAxisIndex(), index = given < 0 ? given + last + 1 : given;
    if (index < 0 || index > last) detail::Reject("there is no axis {} in {}.", given, Describe(table));

    const Variable gathered = GatherOp(indices, TransposeAxes(table, Axis(last), Axis(index)));
    if (indexRank == 1) return TransposeAxes(gathered, Axis(last), Axis(index));
    std::vector<Axis> order;
    for (int i = 0; i <= last; ++i) {
        for (int j = 0; i == index && j < indexRank; ++j) order.emplace_back(last + j);
        if (i != index) order.emplace_back(i == last ? index : i);
    }
    return Transpose(gathered, order);
}

// ---- TopK ----

Lowered LowerTopK(LowerContext& op) {
    const size_t k = op.Get<size_t>(L"numItems");
    const ir::Value x = op.Input(0);
    op.Program().Require(ir::Requirement::Kind::AtLeast, x[0], k, "the size of axis 0");
    ir::Shape shape = x.Dims();
    shape[0] = k;
    const std::vector<ir::Value> top = InDouble(ir::table::TopK{}, {x}, {shape, shape}, ir::Element::Double);
    const ir::Value &largest = top[ir::table::TopK::kValues], &positions = top[ir::table::TopK::kPositions];
    const ir::Value values = WithGradient(Convert(largest, op.Element()), {x}, [=](const ir::Value& dy) {
        ir::Program& program = x.Owner();
        const ir::Shape columns = Collapsed(ir::Leading(x.Dims()), {0});
        const ir::Value starts = ir::PositionsAlong(program, ir::Element::Double, 0, ir::Product(columns)) *
                                 ir::Number(program, ir::Element::Double, x[0]);
        return std::vector{PutBack(dy, Convert(positions + Reshape(starts, columns), ir::Element::Index), x.Dims())};
    });
    return std::vector<Operand>{{values},
                                {ExactIn(op.Output(1).GetDataType(), Convert(positions, op.Element()), x[0])}};
}

Shapes InferTopK(const InferContext& op) {
    const size_t k = op.Get<size_t>(L"numItems");
    if (op.AxisIndex(op.Get(L"axis", Axis(0)), op.Rank(0)) != 0) op.Reject("the primitive works only along axis 0.");
    NDShape shape = op.Shape(0);
    if (k == 0 || k > shape[0] || k > INT_MAX)
        op.Reject("it cannot take the {} largest along axis 0 of {}.", k, Describe(op.Operand(0)));
    shape[0] = k;
    return std::vector{shape, shape};
}

constexpr OpDef kTopK{
    .name = L"TopK",
    .fileCode = 87,
    .arity = {1},
    .infer = InferTopK,
    .lower = LowerTopK,
    .outputCount = [](const InferContext&) -> size_t { return 2; },
};

// ---- EyeLike ----

Lowered LowerEyeLike(LowerContext& op) {
    ir::Program& program = op.Program();
    const ir::Shape& shape = op.Raw(0).Dims();
    const ir::Value column = ir::PositionsAlong(program, ir::Element::Double, 0, shape[1]);
    const ir::Value row = Select(Less(column, ir::Number(program, ir::Element::Double, shape[0])), column, -1);
    const ir::Sparse eye{shape, ir::Full(program, {op.Element(), {shape[1]}}, 1), Convert(row, ir::Element::Index),
                         ir::Iota(program, shape[1])};
    return op.Get<bool>(L"OutputSparse") ? Operand{.sparse = eye} : Operand{ir::Densify(eye)};
}

constexpr OpDef kEyeLike{
    .name = L"EyeLikeOp",
    .fileCode = 92,
    .arity = {1},
    .infer = [](const InferContext& op) -> Shapes {
        const Variable& x = op.Operand(0);
        if (detail::HasKnownAxes(x) && (x.HasSequenceAxis() || op.Rank(0) + x.DynamicAxes().size() != 2))
            op.Reject("it needs a matrix with no dynamic axes, or a vector with the batch axis alone, not {} with {}.",
                      Describe(x), x.DynamicAxes());
        return x.Shape();
    },
    .lower = LowerEyeLike,
};

}  // namespace

Family ops::IndexingOps() { return {&kGather, &kTopK, &kEyeLike, &kPad, &kSlice, &kSqueeze}; }

FunctionPtr GatherOp(const Variable& indices, const Variable& table, const std::wstring& name) {
    return BinaryPrimitive(kGather, indices, table, {}, name);
}

FunctionPtr GatherOp(const Variable& indices, const Variable& table, const Axis& axis, const std::wstring& name) {
    if (axis == Axis(-1)) return BinaryPrimitive(kGather, indices, table, Attributes(L"axis", axis), name);
    const auto body = [&](const Variable& i, const Variable& x) { return GatherAlong(i, x, axis); };
    return BlockOf({L"GatherOp", name, Attributes(L"axis", axis)}, body, indices, table);
}

FunctionPtr TopK(const Variable& operand, size_t k, const Axis& axis, const std::wstring& name) {
    const Dictionary attributes = Attributes(L"numItems", k, L"axis", axis);
    if (axis == Axis(0)) return Primitive(kTopK, {operand}, attributes, name);
    const auto body = [&](const Variable& x) {
        const auto swapped = [&](const Variable& y) { return TransposeAxes(y, Axis(0), axis); };
        const Variable alongFirst = swapped(x);
        if (alongFirst.Shape().Rank() > x.Shape().Rank()) detail::Reject("{} has no axis {}.", Describe(x), axis);
        const std::vector<Variable> top = TopK(alongFirst, k)->Outputs();
        return Combine({swapped(top[0]), swapped(top[1])});
    };
    return BlockOf({L"TopK", name, attributes}, body, operand);
}

FunctionPtr EyeLike(const Variable& operand, bool sparseOutput, const std::wstring& name) {
    return Primitive(kEyeLike, {operand}, Attributes(L"OutputSparse", sparseOutput), name);
}

}  // namespace CNTK
