#include "backend/cuda/cuda_gpu.h"

#include <atomic>
#include <utility>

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

// Plans are dropped by generations: when one is full, those of the one before that nobody has asked for since.
std::shared_ptr<const ConvolutionPlan> CudaGpu::PlanFor(const ConvolutionShape& shape) {
    constexpr size_t kPlansPerGeneration = 1024;
    const std::scoped_lock lock(m_plansMutex);
    if (const auto plan = m_plans.find(shape); plan != m_plans.end()) return plan->second;
    if (m_plans.size() == kPlansPerGeneration) {
        driver->Synchronize();
        m_olderPlans = std::exchange(m_plans, {});
    }
    if (auto older = m_olderPlans.extract(shape)) return m_plans.insert(std::move(older)).position->second;
    return m_plans.emplace(shape, driver->Plan(shape)).first->second;
}

}  // namespace backend::cuda
}  // namespace CNTK
