#include "backend/cuda/cuda_gpu.h"

#include <atomic>

#include "backend/cuda/kernels.h"
#include "cntk/gpu.h"
#include "core/error.h"

namespace CNTK {
namespace {

std::atomic<bool> g_allowsTf32 = false;

}  // namespace

void AllowTF32(bool allowed) { g_allowsTf32 = allowed; }
bool IsTF32Allowed() { return g_allowsTf32; }

namespace backend::cuda {

std::unique_ptr<Kernel> CudaGpu::Compile(const ir::Program& program, const ir::Instruction& instruction) const {
    // Kernels queue work and allocate, which the interface's `const` does not foresee. No CudaGpu is itself constant.
    const Site site{const_cast<CudaGpu&>(*this), program.TypeOf(instruction.operands[0]),
                    program.TypeOf(instruction.results[0]), instruction.operands.size()};
    const auto compile = [&](const auto& op) -> std::unique_ptr<Kernel> {
        if constexpr (requires { cuda::Compile(op, site); })
            return cuda::Compile(op, site);
        else
            detail::ReportDefect(std::source_location::current());
    };
    return std::visit(compile, instruction.op);
}

void CudaGpu::Download(std::byte* to, const std::byte* from, size_t bytes) {
    driver->CopyToHost(to, from, bytes);
    driver->Synchronize();
}

const ConvolutionPlan* CudaGpu::PlanFor(const ConvolutionShape& shape) {
    const std::scoped_lock lock(m_plansMutex);
    auto plan = m_plans.find(shape);
    if (plan == m_plans.end()) plan = m_plans.emplace(shape, driver->Plan(shape)).first;
    return plan->second.get();
}

}  // namespace backend::cuda
}  // namespace CNTK
