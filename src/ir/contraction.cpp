#include "ir/contraction.h"

#include <algorithm>
#include <utility>

namespace CNTK::ir {
namespace {

// Smaller matrices would not fill a micro-kernel's tile, and a map is as fast.
constexpr Index kLeastSide = 4;

// What each axis is to the product [left x summed x batch] times [summed x right x batch]. Those of size 1 are nothing.
struct Roles {
    Axes left, right, summed, batch;

    Roles(const Shape& a, const Shape& b, const Axes& axes) {
        for (size_t axis = 0; axis < a.size(); ++axis) {
            if (std::ranges::count(axes, axis) > 0) {
                if (a[axis] != 1 && b[axis] != 1) summed.push_back(axis);
            } else if (a[axis] != 1) {
                (b[axis] != 1 ? batch : left).push_back(axis);
            } else if (b[axis] != 1) {
                right.push_back(axis);
            }
        }
    }
};

Dim SizeAlong(const Shape& shape, const Axes& axes) {
    Dim size = 1;
    for (const size_t axis : axes) size = size * shape[axis];
    return size;
}

// The groups' axes in turn, and then the others.
Axes InOrder(const std::array<Axes, 3>& groups, size_t rank) {
    Axes order;
    for (const Axes& group : groups) order.insert(order.end(), group.begin(), group.end());
    // The last axis stays last if it can, since loops need that.
    auto others = std::ssize(order) - (!order.empty() && order.back() == rank - 1 ? 1 : 0);
    for (size_t axis = 0; axis < rank; ++axis)
        if (std::ranges::count(order, axis) == 0) order.insert(order.begin() + others++, axis);
    return order;
}

Value AsMatrices(const Value& x, const std::array<Axes, 3>& groups) {
    const auto size = [&](size_t group) { return SizeAlong(x.Dims(), groups[group]); };
    return Reshape(Permute(x, InOrder(groups, x.Rank())), {size(0), size(1), size(2)});
}

Value FromMatrices(const Value& x, const std::array<Axes, 3>& groups, const Shape& shape) {
    const Axes order = InOrder(groups, shape.size());
    Shape permuted;
    Axes inverse(order.size());
    for (size_t place = 0; place < order.size(); ++place) {
        permuted.push_back(shape[order[place]]);
        inverse[order[place]] = place;
    }
    return Permute(Reshape(x, permuted), inverse);
}

// Gives the axes that both have one size, and sums along those that only one has.
void Align(Value& x, const Value& other, const Axes& axes) {
    Shape shape = x.Dims();
    Axes own;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] != 1) shape[axis] = Stretch(shape[axis], other[axis]);
        if (other[axis] == 1 && std::ranges::count(axes, axis) > 0) own.push_back(axis);
    }
    x = Sum(Broadcast(x, shape), own);
}

Value Unrepeated(Program& program, ValueId value) {
    const Instruction& producer = program.Producer(value);
    return program.Get(producer.Is<BroadcastOp>() ? producer.operands[0] : value);
}

}  // namespace

Value Contract(Value a, Value b, const Axes& axes, bool keepsRows) {
    Align(a, b, axes);
    Align(b, a, axes);
    Roles roles(a.Dims(), b.Dims(), axes);
    const size_t last = a.Rank() - 1;

    // Weights that all rows share go on the left, where they are packed once. Otherwise the left gives the first axes.
    const bool sharesWeights = roles.batch.empty() && a[last] != b[last];
    if (sharesWeights ? b[last] == 1 : roles.right < roles.left) {
        std::swap(a, b);
        std::swap(roles.left, roles.right);
    }
    if (sharesWeights) {
        roles.right.pop_back();
        roles.batch = {last};
    }

    const bool usesNumbersOnce = roles.summed.empty() ||
                                 (roles.left.empty() && (roles.right.empty() || !sharesWeights)) ||
                                 (roles.right.empty() && !sharesWeights && !roles.batch.empty());
    if (usesNumbersOnce || (keepsRows && roles.batch != Axes{last})) return Sum(a * b, axes);

    Shape shape = a.Dims();
    std::ranges::transform(shape, b.Dims(), shape.begin(), Stretch);
    const Value product = MatMul(AsMatrices(a, {roles.left, roles.summed, roles.batch}),
                                 AsMatrices(b, {roles.summed, roles.right, roles.batch}));
    return FromMatrices(product, {roles.left, roles.right, roles.batch}, Collapsed(shape, axes));
}

std::optional<Value> SumAsContraction(const Value& x, const Axes& axes) {
    Program& program = x.Owner();
    const Instruction& producer = program.Producer(x.Id());
    const auto* map = std::get_if<MapOp>(&producer.op);
    if (map == nullptr || map->nodes.empty() || map->nodes[0].function != Scalar::Multiply) return std::nullopt;
    const Value a = Unrepeated(program, producer.operands[0]), b = Unrepeated(program, producer.operands[1]);
    const Roles roles(a.Dims(), b.Dims(), axes);
    for (const Axes* side : {&roles.left, &roles.right, &roles.summed})
        if (SizeAlong(x.Dims(), *side).Typical() < kLeastSide) return std::nullopt;
    return Contract(a, b, axes);
}

}  // namespace CNTK::ir
