#include "backend/cuda/dnn_convolution.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "backend/cuda/tensors.h"
#include "cntk/gpu.h"

namespace CNTK::backend::cuda {

using namespace ir;
using Direction = ConvolutionOp::Direction;

namespace {

constexpr size_t kFewestAxes = 2, kMostAxes = 3;

bool FitsDnn(const Tensor& tensor) {
    return tensor.element == Element::Float && tensor.Count() > 0 && tensor.Count() <= std::numeric_limits<int>::max();
}

// How many positions the windows span along an axis, padding included.
Index Reach(const Geometry& geometry, size_t axis) {
    return (geometry.output[axis] - 1) * geometry.strides[axis] +
           (geometry.window[axis] - 1) * geometry.dilations[axis] + 1;
}

// Whether the same padding at the far end of each axis would give just these outputs.
bool IsPaddedEvenly(const Geometry& geometry) {
    for (size_t axis = 0; axis < geometry.input.size(); ++axis) {
        const Index spare = geometry.input[axis] + 2 * geometry.padding[axis] - Reach(geometry, axis);
        if (geometry.padding[axis] < 0 || spare < 0 || spare >= geometry.strides[axis]) return false;
    }
    return true;
}

std::vector<int> ChannelsLast(int rank) {
    std::vector<int> order(rank);
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin(), order.end() - 2, order.end() - 1);
    return order;
}

void Narrow(Tensor& tensor, size_t axis, Index first, Index count) {
    tensor.data += first * tensor.strides[axis] * static_cast<Index>(sizeof(float));
    tensor.sizes[axis] = count;
}

// Slowest first, with `filler` for the axes that cuDNN needs beyond ours.
std::vector<int> Listed(const std::vector<Index>& perAxis, int filler, std::vector<int> list = {}) {
    list.resize(list.size() + kFewestAxes - std::min(kFewestAxes, perAxis.size()), filler);
    std::transform(perAxis.rbegin(), perAxis.rend(), std::back_inserter(list), AsInt);
    return list;
}

std::vector<int> Listed(const Tensor& tensor, const std::vector<Index>& spatial) {
    return Listed(spatial, 1, {AsInt(tensor.sizes[tensor.rank - 1]), AsInt(tensor.sizes[tensor.rank - 2])});
}

}  // namespace

DnnConvolution::DnnConvolution(CudaGpu& gpu, const ConvolutionOp& op)
    : m_gpu(gpu), m_op(op), m_copy(gpu, Element::Float, Element::Float, op.strides.size() + 2) {}

bool DnnConvolution::TryRun(const Launch& launch) const {
    const ConvolutionTensors tensors = ConvolutionTensors::Of(m_op, launch);
    if (m_op.strides.size() > kMostAxes || !FitsDnn(tensors.x) || !FitsDnn(tensors.w) || !FitsDnn(tensors.y))
        return false;
    const Geometry geometry = GeometryOf(m_op, launch);
    return IsPaddedEvenly(geometry) ? TryEven(tensors, geometry) : TryPadded(tensors, geometry);
}

// Stands a copy that holds just what the windows span in for x.
bool DnnConvolution::TryPadded(const ConvolutionTensors& tensors, Geometry geometry) const {
    Tensor spanned = tensors.x;
    for (size_t axis = 0; axis < geometry.input.size(); ++axis) spanned.sizes[axis] = Reach(geometry, axis);
    if (!FitsDnn(spanned)) return false;
    const Scratch padded(m_gpu, spanned, ChannelsLast(spanned.rank));

    Tensor inX = tensors.x, inPadded = padded.tensor;
    for (size_t axis = 0; axis < geometry.input.size(); ++axis) {
        const Index padding = std::exchange(geometry.padding[axis], 0), first = std::max<Index>(0, -padding);
        const Index count = std::max<Index>(0, std::min(inX.sizes[axis], spanned.sizes[axis] - padding) - first);
        Narrow(inX, axis, first, count);
        Narrow(inPadded, axis, first + padding, count);
        geometry.input[axis] = spanned.sizes[axis];
    }
    const auto transfer = [&](const Tensor& from, const Tensor& to, const Tensor& whole) {
        m_gpu.Clear(whole.data, whole.Bytes());
        m_copy(from, to);
    };
    if (m_op.direction != Direction::Data) transfer(inX, inPadded, padded.tensor);
    if (!TryEven({padded.tensor, tensors.w, tensors.y}, geometry)) return false;
    if (m_op.direction == Direction::Data) transfer(inPadded, inX, tensors.x);
    return true;
}

bool DnnConvolution::TryEven(const ConvolutionTensors& tensors, const Geometry& geometry) const {
    const auto& [x, w, y] = tensors;
    const std::shared_ptr<const ConvolutionPlan> plan =
        m_gpu.PlanFor({m_op.direction, Listed(x, geometry.input), Listed(w, geometry.window),
                       Listed(y, geometry.output), Listed(geometry.padding, 0), Listed(geometry.strides, 1),
                       Listed(geometry.dilations, 1), AsInt(m_op.groups), IsTF32Allowed()});
    if (plan == nullptr) return false;

    const Scratch filter(m_gpu, w, ChannelsLast(w.rank));
    const DeviceMemory workspace(&m_gpu, plan->WorkspaceBytes());
    if (m_op.direction != Direction::Filter) m_copy(w, filter.tensor);
    if (!plan->Run(x.data, filter.tensor.data, y.data, workspace.Data())) return false;
    if (m_op.direction == Direction::Filter) m_copy(filter.tensor, w);
    return true;
}

}  // namespace CNTK::backend::cuda
