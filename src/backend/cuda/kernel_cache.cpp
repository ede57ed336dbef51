#include "backend/cuda/kernel_cache.h"

#include <utility>

#include "core/error.h"

namespace CNTK::backend::cuda {

/// arguments.h and the files of device/, which the build turns into a string.
extern const char* const kDeviceSource;

const KernelCache::Entry& KernelCache::Request(const std::string& argumentsType, const std::string& body) {
    std::string text = fmt::format(
        "(const {} __grid_constant__ arguments) {{\n"
        "    const Long thread = Long{{blockIdx.x}} * blockDim.x + threadIdx.x;\n"
        "    if (thread >= arguments.threads) return;\n"
        "{}}}\n",
        argumentsType, body);
    const std::scoped_lock lock(m_mutex);
    const auto [kernel, isNew] = m_kernels.try_emplace(std::move(text));
    if (isNew) m_pending.push_back(&*kernel);
    return kernel->second;
}

void KernelCache::Launch(const Entry& kernel, ir::Index threads, std::span<const std::byte> arguments) {
    if (threads == 0) return;
    if (kernel == nullptr) BuildPending();
    if (kernel == nullptr) detail::Fail("A kernel for the GPU could not be compiled earlier, and so cannot run.");
    m_driver.Launch(kernel, threads, arguments);
}

void KernelCache::BuildPending() {
    const std::scoped_lock lock(m_mutex);
    // They leave the list first, so that one that cannot be compiled does not spoil every later build.
    const std::vector<Kernels::value_type*> pending = std::exchange(m_pending, {});
    if (pending.empty()) return;
    std::string source = std::string(kDeviceSource) + "using namespace CNTK::backend::cuda;\n";
    std::vector<std::string> names;
    for (const Kernels::value_type* kernel : pending) {
        names.push_back(fmt::format("cntk_kernel_{}", names.size()));
        source += "extern \"C\" __global__ void " + names.back() + kernel->first;
    }
    const std::vector<Driver::Function> functions = m_driver.Build(source, names);
    for (size_t i = 0; i < pending.size(); ++i) pending[i]->second = functions[i];
}

}  // namespace CNTK::backend::cuda
