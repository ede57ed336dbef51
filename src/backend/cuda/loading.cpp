// Finds the GPUs, through the module that holds the driver.
#include <map>
#include <stdexcept>

#include "backend/cuda/cuda_gpu.h"
#include "core/immortal.h"
#include "core/mutex.h"
#include "core/platform/module.h"

namespace CNTK::backend {
namespace {

const cuda::Module& TheModule() {
    return *detail::Immortal(
        [] { return reinterpret_cast<const cuda::Module* (*)()>(detail::LoadModule("cuda", "CntkCudaModule"))(); });
}

}  // namespace

const GpuList& ListGpus() {
    return detail::Immortal([]() -> GpuList {
        try {
            return {TheModule().list(), "the driver lists none"};
        } catch (const std::runtime_error& error) {
            return {{}, error.what()};
        }
    });
}

Gpu* GpuOf(const DeviceDescriptor& device) {
    if (device.Type() == DeviceKind::CPU) return nullptr;
    // Never destroyed: arrays in the user's static variables may outlive ours, and CUDA may shut down before either.
    auto& gpus = detail::Immortal([] { return std::map<unsigned, std::unique_ptr<Gpu>>(); });
    static detail::Mutex mutex;
    const std::scoped_lock lock(mutex);
    std::unique_ptr<Gpu>& gpu = gpus[device.Id()];
    if (!gpu) gpu = std::make_unique<cuda::CudaGpu>(TheModule().open(device.Id()));
    return gpu.get();
}

}  // namespace CNTK::backend
