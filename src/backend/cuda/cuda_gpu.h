// The CUDA back end.
#pragma once

#include <map>

#include "backend/cuda/driver.h"
#include "backend/cuda/kernel_cache.h"
#include "backend/cuda/memory.h"
#include "backend/gpu.h"
#include "core/mutex.h"

namespace CNTK::backend::cuda {

class CudaGpu final : public Gpu {
public:
    explicit CudaGpu(std::unique_ptr<Driver> opened) : driver(std::move(opened)) {}

    std::unique_ptr<Kernel> Compile(const ir::Program& program, const ir::Instruction& instruction) const override;

    std::byte* Allocate(size_t bytes) override { return m_allocator.Allocate(bytes); }
    void Release(std::byte* data) noexcept override { m_allocator.Release(data); }
    void Upload(std::byte* to, const std::byte* from, size_t bytes) override { m_staging.Upload(to, from, bytes); }
    void Download(std::byte* to, const std::byte* from, size_t bytes) override;
    void Copy(std::byte* to, const std::byte* from, size_t bytes) override { driver->CopyWithin(to, from, bytes); }
    void Clear(std::byte* data, size_t bytes) override { driver->Clear(data, bytes); }

    /// Null if cuDNN has none. Those of the latest shapes are kept.
    std::shared_ptr<const ConvolutionPlan> PlanFor(const ConvolutionShape& shape);

    const std::unique_ptr<Driver> driver;
    KernelCache kernels{*driver};

private:
    CachingAllocator m_allocator{*driver};
    Staging m_staging{*driver};
    detail::Mutex m_plansMutex;
    std::map<ConvolutionShape, std::shared_ptr<const ConvolutionPlan>> m_plans, m_olderPlans;
};

}  // namespace CNTK::backend::cuda
