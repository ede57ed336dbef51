// Operators that add, drop and merge axes.
#include <set>

#include "cntk/ops/indexing.h"
#include "cntk/ops/shape.h"
#include "ops/family.h"
#include "ops/shape/indexing.h"

namespace CNTK {

using namespace ops;

namespace {

constexpr size_t kRest = NDShape::InferredDimension;

// For each axis, whether Squeeze drops it.
std::vector<bool> DroppedAxes(const detail::OpContext& op) {
    std::vector<bool> dropped(op.Rank(0));
    if (op.Has(L"axisVec")) {
        for (const Axis& axis : op.List<Axis>(L"axisVec")) dropped[op.AxisIndex(axis, op.Rank(0))] = true;
    } else {
        for (size_t axis = 0; axis < op.Rank(0); ++axis) dropped[axis] = op.Shape(0)[axis] == 1;
    }
    return dropped;
}

Shapes InferSqueeze(const InferContext& op) {
    const std::vector<bool> dropped = DroppedAxes(op);
    std::vector<size_t> kept;
    for (size_t axis = 0; axis < dropped.size(); ++axis) {
        const size_t size = op.Shape(0)[axis];
        if (!dropped[axis])
            kept.push_back(size);
        else if (IsBound(size) && size != 1)
            op.Reject("axis {} of {} does not have size 1.", axis, Describe(op.Operand(0)));
    }
    return NDShape(kept);
}

Lowered LowerSqueeze(LowerContext& op) {
    const std::vector<bool> dropped = DroppedAxes(op);
    const ir::Value x = op.Input(0);
    ir::Shape kept;
    for (size_t axis = 0; axis < dropped.size(); ++axis) {
        if (dropped[axis])
            op.RequireEqual(x[axis], 1, fmt::format("the size of axis {}", axis));
        else
            kept.push_back(x[axis]);
    }
    return WithSample(x, kept);
}

FunctionPtr WithNewAxis(const Variable& x, const Axis& axis) { return Reshape(x, {1}, axis, axis); }

// CNTK uses one Reshape where we have used several. That takes a shape that is known now.
FunctionPtr InOneReshape(const Variable& x, const FunctionPtr& stepwise) {
    const NDShape shape = stepwise->Output().Shape();
    return shape.IsUnknown() || shape.HasUnboundDimension() ? stepwise : Reshape(x, shape);
}

FunctionPtr Unsqueezed(const Variable& x, const std::vector<Axis>& axes) {
    if (x.Shape().IsUnknown()) detail::Reject("the rank of {} must be known.", Describe(x));
    const auto rank = static_cast<int>(x.Shape().Rank() + axes.size());
    std::set<int> places;
    for (const Axis& axis : axes) {
        const int given = axis.StaticAxisIndex(), place = given < 0 ? given + rank : given;
        if (place < 0 || place >= rank || !places.insert(place).second)
            detail::Reject("{} must name different axes of a result of rank {}.", axes, rank);
    }
    FunctionPtr stepwise = Alias(x);
    for (const int place : places) stepwise = WithNewAxis(stepwise, Axis(place));
    return InOneReshape(x, stepwise);
}

template <typename Body>
FunctionPtr ImageBlock(const wchar_t* opName, const Variable& image, size_t blockSize, const std::wstring& name,
                       const Body& body) {
    const auto checked = [&](const Variable& x) {
        if (blockSize == 0 || !IsBound(blockSize)) detail::Reject("its block size must be definite and positive.");
        if (!x.Shape().IsUnknown() && x.Shape().Rank() != 3)
            detail::Reject("it needs [width x height x channels], not {}.", Describe(x));
        return body(x);
    };
    return BlockOf({opName, name, Attributes(L"blockSize", blockSize)}, checked, image);
}

}  // namespace

constexpr OpDef ops::kSqueeze{
    .name = L"Squeeze", .fileCode = 88, .arity = {1}, .infer = InferSqueeze, .lower = LowerSqueeze};

FunctionPtr Squeeze(const Variable& operand, const std::wstring& name) {
    return Primitive(kSqueeze, {operand}, {}, name);
}

FunctionPtr Squeeze(const Variable& operand, const std::vector<Axis>& axes, const std::wstring& name) {
    return Primitive(kSqueeze, {operand}, Attributes(L"axisVec", ToList(axes)), name);
}

FunctionPtr ExpandDims(const Variable& operand, const Axis& axis, const std::wstring& name) {
    return BlockOf({L"ExpandDims", name}, [&](const Variable& x) { return WithNewAxis(x, axis); }, operand);
}

FunctionPtr Internal::Unsqueeze(const Variable& operand, const std::vector<Axis>& axes, const std::wstring& name) {
    const auto body = [&](const Variable& x) { return Unsqueezed(x, axes); };
    return BlockOf({L"Unsqueeze", name, Attributes(L"axisVec", ToList(axes))}, body, operand);
}

FunctionPtr Flatten(const Variable& operand, const Axis& axis, const std::wstring& name) {
    const auto body = [&](const Variable& x) {
        // Here a negative axis counts from one past the last.
        const int index = axis.StaticAxisIndex();
        const Axis split = index == -1 ? Axis::EndStaticAxis() : Axis(index < 0 ? index + 1 : index);
        return InOneReshape(x, Reshape(Reshape(x, {kRest}, Axis(0), split), {kRest}, Axis(1), Axis::EndStaticAxis()));
    };
    return BlockOf({L"Flatten", name, Attributes(L"axis", axis)}, body, operand);
}

FunctionPtr DepthToSpace(const Variable& image, size_t blockSize, const std::wstring& name) {
    return ImageBlock(L"DepthToSpace", image, blockSize, name, [&](const Variable& x) {
        // From [x, y, c, i, j] to [i, x, j, y, c].
        const Variable split = Reshape(x, {kRest, blockSize, blockSize}, Axis(2), Axis(3));
        const Variable moved = Transpose(split, {Axis(3), Axis(0), Axis(4), Axis(1), Axis(2)});
        return Reshape(Reshape(moved, {kRest}, Axis(2), Axis(4)), {kRest}, Axis(0), Axis(2));
    });
}

FunctionPtr SpaceToDepth(const Variable& image, size_t blockSize, const std::wstring& name) {
    return ImageBlock(L"SpaceToDepth", image, blockSize, name, [&](const Variable& x) {
        // From [i, x, j, y, c] to [x, y, c, i, j].
        const Variable split =
            Reshape(Reshape(x, {blockSize, kRest}, Axis(0), Axis(1)), {blockSize, kRest}, Axis(2), Axis(3));
        const Variable moved = Transpose(split, {Axis(1), Axis(3), Axis(4), Axis(0), Axis(2)});
        return Reshape(moved, {kRest}, Axis(2), Axis(5));
    });
}

}  // namespace CNTK
