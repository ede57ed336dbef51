// Pooling and convolution.
#include "backend/windows.h"

#include "backend/cuda/dnn_convolution.h"
#include "backend/cuda/kernels.h"
#include "backend/cuda/tensors.h"
#include "core/error.h"

namespace CNTK::backend::cuda {

using namespace ir;

namespace {

// A call of a method in device/windows.cuh.
KernelCache::Handle WindowKernel(const Site& site, std::string_view call) {
    return site.gpu.kernels.Request("WindowArguments", fmt::format("    Windows<{}>(arguments, thread).{};\n",
                                                                   TypeName(site.firstResult.element), call));
}

WindowArguments ArgumentsFor(const Geometry& geometry, const ConvolutionTensors& tensors, Index groups,
                             const Tensor& result) {
    WindowArguments arguments{.threads = result.Count(),
                              .rank = std::ssize(geometry.input),
                              .inputs = 1,
                              .outputs = 1,
                              .taps = 1,
                              .channels = tensors.Channels(),
                              .maps = tensors.Maps(),
                              .groups = groups,
                              .samples = tensors.Samples(),
                              .x = tensors.x.data,
                              .w = tensors.w.data,
                              .y = tensors.y.data,
                              .result = result.data};
    for (Long axis = 0; axis < arguments.rank; ++axis) {
        arguments.axes[axis] = {geometry.input[axis],   geometry.output[axis],    geometry.window[axis],
                                geometry.strides[axis], geometry.dilations[axis], geometry.padding[axis]};
        arguments.inputs *= geometry.input[axis];
        arguments.outputs *= geometry.output[axis];
        arguments.taps *= geometry.window[axis];
    }
    return arguments;
}

}  // namespace

std::unique_ptr<Kernel> Compile(const ConvolutionOp& op, const Site& site) {
    constexpr std::array kCalls = {"ConvolveForward()", "ConvolveData()", "ConvolveFilter()"};
    const KernelCache::Handle direct = WindowKernel(site, kCalls.at(static_cast<size_t>(op.direction)));
    const DnnConvolution dnn(site.gpu, op);
    return std::make_unique<QueuedKernel>([&gpu = site.gpu, &op, direct, dnn](const Launch& launch) {
        if (dnn.TryRun(launch)) return;
        gpu.kernels.Launch(direct, ArgumentsFor(GeometryOf(op, launch), ConvolutionTensors::Of(op, launch), op.groups,
                                                launch.results[0]));
    });
}

std::unique_ptr<Kernel> Compile(const PoolOp& op, const Site& site) {
    const char* direction = op.backward ? "Backward" : "Forward";
    const std::string call = op.kind == PoolOp::Kind::Max
                                 ? fmt::format("Max{}()", direction)
                                 : fmt::format("Average{}({})", direction, op.kind == PoolOp::Kind::AverageWithPadding);
    return std::make_unique<QueuedKernel>(
        [&gpu = site.gpu, &op, kernel = WindowKernel(site, call)](const Launch& launch) {
            const Tensor &x = launch.operands[op.backward ? 1 : 0], &result = launch.results[0];
            const Tensor& y = op.backward ? launch.operands[0] : result;
            gpu.kernels.Launch(kernel, ArgumentsFor(GeometryOf(op, launch), {x, Tensor(), y}, 1, result));
        });
}

}  // namespace CNTK::backend::cuda
