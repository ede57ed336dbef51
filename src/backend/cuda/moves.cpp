// Gathers, scatters and random numbers.
#include "backend/cuda/elementwise.h"
#include "backend/cuda/kernels.h"
#include "backend/cuda/tensors.h"
#include "core/error.h"
#include "ir/operands.h"

namespace CNTK::backend::cuda {

using namespace ir;

namespace {

View<3> ViewOf(const Tensor& tensor) {
    return {tensor.data, {StrideOf(tensor, 0), StrideOf(tensor, 1), StrideOf(tensor, 2)}};
}

// The function of that name in device/moves.cuh, for the result's element.
KernelCache::Handle MoveKernel(const Site& site, const std::string& name) {
    return site.gpu.kernels.Request(
        name + "Arguments", fmt::format("    {}<{}>(arguments, thread);\n", name, TypeName(site.firstResult.element)));
}

}  // namespace

std::unique_ptr<Kernel> Compile(const GatherOp& /*op*/, const Site& site) {
    return std::make_unique<QueuedKernel>([&gpu = site.gpu, kernel = MoveKernel(site, "Gather")](const Launch& launch) {
        const GatherOperands operands{launch.operands};
        const Tensor &indices = operands.indices, &result = launch.results[0];
        gpu.kernels.Launch(kernel,
                           GatherArguments{result.Count(), result.sizes[0], indices.sizes[0], ViewOf(operands.source),
                                           ViewOf(indices), ViewOf(operands.fill), ViewOf(result)});
    });
}

std::unique_ptr<Kernel> Compile(const ShiftOp& /*op*/, const Site& site) { return Compile(GatherOp{}, site); }

std::unique_ptr<Kernel> Compile(const ScatterOp& op, const Site& site) {
    const Copier copy(site.gpu, site.firstResult.element, site.firstResult.element, 2);
    const Long overwrites = op.kind == ScatterOp::Kind::Overwrite ? 1 : 0;
    return std::make_unique<QueuedKernel>([&gpu = site.gpu, kernel = MoveKernel(site, "Scatter"), copy,
                                           overwrites](const Launch& launch) {
        const ScatterOperands operands{launch.operands};
        const Tensor &base = operands.base, &to = operands.to, &result = launch.results[0];
        if (base.data != result.data) copy(base, result);
        gpu.kernels.Launch(kernel, ScatterArguments{result.sizes[0] * to.sizes[0], result.sizes[0], result.sizes[1],
                                                    overwrites, ViewOf(operands.source), ViewOf(to),
                                                    ViewOf(operands.from), ViewOf(operands.weights), ViewOf(result)});
    });
}

std::unique_ptr<Kernel> Compile(const RandomOp& /*op*/, const Site& site) {
    return std::make_unique<QueuedKernel>([&gpu = site.gpu, kernel = MoveKernel(site, "Random")](const Launch& launch) {
        const Tensor& result = launch.results[0];
        gpu.kernels.Launch(kernel, RandomArguments{result.Count(), launch.operands[0].data, result.data});
    });
}

}  // namespace CNTK::backend::cuda
