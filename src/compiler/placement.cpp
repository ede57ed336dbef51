#include "compiler/placement.h"

#include <algorithm>
#include <numeric>

namespace CNTK::compiler {

using namespace ir;

namespace {

// A reshape is a view if no new axis straddles two runs of old axes that are each evenly spaced in memory.
std::optional<std::vector<Dim>> ReshapedStrides(const Shape& from, const std::vector<Dim>& strides, const Shape& to) {
    struct Run {
        Dim size, stride;
    };
    std::vector<Run> runs;
    for (size_t axis = 0; axis < from.size(); ++axis) {
        if (from[axis] == 1) continue;
        if (!runs.empty() && runs.back().size * runs.back().stride == strides[axis])
            runs.back().size = runs.back().size * from[axis];
        else
            runs.push_back({from[axis], strides[axis]});
    }
    if (runs.empty()) runs.push_back({1, 1});

    std::vector<Dim> result;
    size_t run = 0;
    Dim taken = 1;
    for (const Dim& size : to) {
        if (taken == runs[run].size && size != 1 && run + 1 < runs.size()) {
            ++run;
            taken = 1;
        }
        result.push_back(runs[run].stride * taken);
        taken = taken * size;
    }
    // The last run needs no proof, because the totals agree.
    if (run + 1 < runs.size()) return std::nullopt;
    return result;
}

}  // namespace

AxisOrder NaturalOrder(size_t rank) {
    AxisOrder order(rank);
    std::iota(order.begin(), order.end(), 0);
    return order;
}

AxisOrder ChannelsLastOrder(size_t rank) {
    AxisOrder order = NaturalOrder(rank);
    std::rotate(order.begin(), order.end() - 2, order.end() - 1);
    return order;
}

std::vector<Dim> DenseStrides(const Shape& shape, const AxisOrder& order) {
    std::vector<Dim> strides(shape.size());
    Dim stride = 1;
    for (const size_t axis : order) {
        strides[axis] = stride;
        stride = stride * shape[axis];
    }
    return strides;
}

bool IsDense(const Shape& shape, const Placement& placement, const AxisOrder& order) {
    const std::vector<Dim> dense = DenseStrides(shape, order);
    return std::ranges::all_of(order,
                               [&](size_t axis) { return shape[axis] == 1 || dense[axis] == placement.strides[axis]; });
}

AxisOrder OrderOf(const Shape& shape, const Placement& placement) {
    std::vector<size_t> places;
    for (size_t axis = 0; axis + 1 < shape.size(); ++axis)
        if (shape[axis] != 1) places.push_back(axis);
    std::vector<size_t> sorted = places;
    std::ranges::stable_sort(sorted, {}, [&](size_t axis) { return std::abs(placement.strides[axis].Typical()); });
    AxisOrder order = NaturalOrder(shape.size());
    for (size_t i = 0; i < places.size(); ++i) order[places[i]] = sorted[i];
    return order;
}

std::optional<Placement> PlaceView(const Program& program, const Instruction& view, const Placement& operand) {
    const Shape &from = program.TypeOf(view.operands[0]).shape, &to = program.TypeOf(view.results[0]).shape;
    Placement result = operand;
    if (const auto* permute = std::get_if<PermuteOp>(&view.op)) {
        for (size_t axis = 0; axis < to.size(); ++axis) result.strides[axis] = operand.strides[permute->order[axis]];
    } else if (const auto* slice = std::get_if<SliceOp>(&view.op)) {
        result.offset = operand.offset + view.sizes[0] * operand.strides[slice->axis];
        result.strides[slice->axis] = operand.strides[slice->axis] * slice->stride;
    } else if (view.Is<BroadcastOp>()) {
        // A free dimension may turn out to be 1 or the full size; the quotient is then 0 or 1.
        for (size_t axis = 0; axis < to.size(); ++axis)
            if (from[axis] != to[axis])
                result.strides[axis] = from[axis] == 1 ? 0 : operand.strides[axis] * FloorDivide(from[axis], to[axis]);
    } else if (auto strides = ReshapedStrides(from, operand.strides, to)) {
        result.strides = std::move(*strides);
    } else {
        return std::nullopt;
    }
    return result;
}

}  // namespace CNTK::compiler
