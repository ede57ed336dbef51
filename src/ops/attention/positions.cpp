#include <cmath>

#include "cntk/ops/attention.h"
#include "ops/attention/decoding.h"
#include "ops/family.h"

namespace CNTK {

using namespace ops;

namespace {

// ---- Positions ----

bool CountsSteps(const detail::OpContext& op) { return !op.Get<Axis>(L"axis").IsStaticAxis(); }
size_t CountedAxis(const detail::OpContext& op) { return op.AxisIndex(op.Get<Axis>(L"axis"), op.Rank(0)); }

Lowered LowerPositions(LowerContext& op) {
    if (!CountsSteps(op)) {
        const ir::Dim& count = op.Raw(0).Dims()[CountedAxis(op)];
        return Reshape(PositionsAlong(op.Program(), op.Element(), 0, count), {count, 1});
    }
    const ir::Value layout = op.Layout();
    if (op.IsGenerated(op.Output())) return Convert(DecodedSteps(op, layout), op.Element());
    op.RequireWholeSequences(layout);
    return Convert(ir::RowTable(ir::table::StepOfRow{}, {layout}), op.Element());
}

constexpr OpDef kPositions{
    .name = L"Positions",
    .fileCode = 210,
    .arity = {1},
    .infer = [](const InferContext& op) -> Shapes {
        return CountsSteps(op) ? NDShape() : NDShape{op.Shape(0)[CountedAxis(op)]};
    },
    .lower = LowerPositions,
    .dynamicAxes =
        [](const InferContext& op) {
            if (!CountsSteps(op)) return NoDynamicAxes(op);
            RequireDynamicAxes(op, 0, 2);
            return AxesOf<0>(op);
        },
    .dataType = [](const InferContext&) { return DataType::Int32; },
};

// ---- Rotary embedding ----

Shapes InferRotary(const InferContext& op) {
    const NDShape &shape = op.Shape(0), &positions = op.Shape(1);
    const double base = op.Get<double>(L"base");
    if (!std::isfinite(base) || base <= 0) op.Reject("its base must be above 0, not {}.", base);
    op.Get<bool>(L"interleaved");
    if (shape.Rank() == 0 || (IsBound(shape[0]) && shape[0] % 2 != 0))
        op.Reject("the vectors of {} must have an even size.", Describe(op.Operand(0)));
    const auto complaint = [&] {
        return fmt::format("{} must have a position for each vector of {}.", Describe(op.Operand(1)),
                           Describe(op.Operand(0)));
    };
    for (size_t axis = 0; axis < positions.Rank(); ++axis)
        if (positions[axis] != 1) op.Unify(axis + 1 < shape.Rank() ? shape[axis + 1] : 1, positions[axis], complaint);
    return shape;
}

// x is seen as [pairs x 2 x ...] or, if interleaved, [2 x pairs x ...].
Lowered LowerRotary(LowerContext& op) {
    ir::Program& program = op.Program();
    const ir::Value x = op.Input(0), given = op.Indices(1);
    const ir::Dim pairs = FloorDivide(x[0], 2);
    op.RequireEqual(x[0], pairs * 2, "the size of a vector");
    const size_t sideAxis = op.Get<bool>(L"interleaved") ? 0 : 1, pairAxis = 1 - sideAxis;
    ir::Shape split = Join(ir::Shape{2}, x.Dims()), spread = Join(ir::Shape{1, 1}, ir::Leading(given.Dims()));
    split[1] = 2;
    split[pairAxis] = pairs;
    spread.resize(split.size() - 1, 1);

    // In float, the angles of late positions would be off by thousandths.
    constexpr ir::Element kDouble = ir::Element::Double;
    const ir::Value exponents = PositionsAlong(program, kDouble, pairAxis, pairs) / Number(program, kDouble, pairs);
    const ir::Value angles = WithSample(given, spread) * Exp(-std::log(op.Get<double>(L"base")) * exponents);
    const auto of = [&](ir::Scalar function) { return Convert(Apply(function, angles), op.Element()); };
    const ir::Value cosines = of(ir::Scalar::Cos), sines = of(ir::Scalar::Sin);
    const ir::Value both = Reshape(x, split), a = Slice(both, sideAxis, 0, 1), b = Slice(both, sideAxis, 1, 1);
    const ir::Value turned = ir::Concat({a * cosines - b * sines, b * cosines + a * sines}, sideAxis);
    op.RequireEqual(Product(ir::Leading(turned.Dims())), Product(ir::Leading(x.Dims())),
                    "the number of turned elements");
    return WithSample(turned, ir::Leading(x.Dims()));
}

constexpr OpDef kRotaryEmbedding{
    .name = L"RotaryEmbedding",
    .fileCode = 211,
    .arity = {2},
    .infer = InferRotary,
    .lower = LowerRotary,
    .dataType = FirstOperandType,
};

}  // namespace

Family ops::PositionOps() { return {&kPositions, &kRotaryEmbedding}; }

FunctionPtr Positions(const Variable& operand, const Axis& axis, const std::wstring& name) {
    if (!axis.IsStaticAxis() && !IsSequenceAxisOf(operand, axis))
        detail::Reject("Positions: {} has no static or sequence axis {}.", Describe(operand), axis);
    return Primitive(kPositions, {operand}, Attributes(L"axis", axis), name);
}

FunctionPtr RotaryEmbedding(const Variable& operand, const Variable& positions, const RotaryOptions& options,
                            const std::wstring& name) {
    return BinaryPrimitive(kRotaryEmbedding, operand, positions,
                           Attributes(L"base", options.base, L"interleaved", options.interleaved), name);
}

}  // namespace CNTK
