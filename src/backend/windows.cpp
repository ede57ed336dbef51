#include "backend/windows.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace CNTK::backend {

using namespace ir;

namespace {

std::vector<Index> Spatial(const Tensor& tensor) {
    return {tensor.sizes.begin(), tensor.sizes.begin() + tensor.rank - 2};
}

Index Count(const std::vector<Index>& sizes) {
    return std::accumulate(sizes.begin(), sizes.end(), Index{1}, std::multiplies());
}

Index InputPosition(const Geometry& geometry, Index output, Index tap) {
    Index position = 0, stride = 1;
    for (size_t axis = 0; axis < geometry.input.size(); ++axis) {
        const Index along = output % geometry.output[axis] * geometry.strides[axis] - geometry.padding[axis] +
                            tap % geometry.window[axis] * geometry.dilations[axis];
        if (along < 0 || along >= geometry.input[axis]) return Windows::kPadding;
        position += along * stride;
        stride *= geometry.input[axis];
        output /= geometry.output[axis];
        tap /= geometry.window[axis];
    }
    return position;
}

}  // namespace

ConvolutionTensors ConvolutionTensors::Of(const ConvolutionOp& op, const Launch& launch) {
    const Tensor &first = launch.operands[0], &second = launch.operands[1], &result = launch.results[0];
    if (op.direction == ConvolutionOp::Direction::Forward) return {first, second, result};
    if (op.direction == ConvolutionOp::Direction::Data) return {result, second, first};
    return {first, result, second};
}

Geometry GeometryOf(const ConvolutionOp& op, const Launch& launch) {
    const auto [x, w, y] = ConvolutionTensors::Of(op, launch);
    return {Spatial(x), Spatial(y), Spatial(w), op.strides, op.dilations, {launch.sizes.begin(), launch.sizes.end()}};
}

Geometry GeometryOf(const PoolOp& op, const Launch& launch) {
    const Tensor& x = op.backward ? launch.results[0] : launch.operands[0];
    const Tensor& y = op.backward ? launch.operands[0] : launch.results[0];
    const auto middle = launch.sizes.begin() + std::ssize(op.strides);
    return {Spatial(x),
            Spatial(y),
            {middle, launch.sizes.end()},
            op.strides,
            std::vector<Index>(op.strides.size(), 1),
            {launch.sizes.begin(), middle}};
}

void Windows::Update(Geometry geometry) {
    if (geometry == m_geometry) return;
    const Index outputs = Count(geometry.output), taps = Count(geometry.window);
    m_table.resize(outputs * taps);
    for (Index output = 0; output < outputs; ++output)
        for (Index tap = 0; tap < taps; ++tap) m_table[output * taps + tap] = InputPosition(geometry, output, tap);
    m_inputs = Count(geometry.input);
    m_outputs = outputs;
    m_taps = taps;
    m_geometry = std::move(geometry);
}

Index AverageDivisor(const PoolOp& op, std::span<const Index> window) {
    const Index padding =
        op.kind == PoolOp::Kind::AverageWithPadding ? 0 : std::ranges::count(window, Windows::kPadding);
    return std::max<Index>(1, std::ssize(window) - padding);
}

}  // namespace CNTK::backend
