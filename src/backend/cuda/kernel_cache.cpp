#include "backend/cuda/kernel_cache.h"

#include <algorithm>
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
    if (isNew) {
        kernel->second.text = kernel->first;
        m_pending.push_back(&kernel->second);
    }
    return kernel->second;
}

void KernelCache::Launch(const Entry& kernel, ir::Index threads, std::span<const std::byte> arguments) {
    if (threads == 0) return;
    if (kernel.function == nullptr) BuildWithPending(kernel);
    m_driver.Launch(kernel.function, threads, arguments);
}

// If a build fails, as it does when memory is short, each of its kernels is tried again at its own next launch. One
// that can never be compiled thus spoils no other.
void KernelCache::BuildWithPending(const Entry& needed) {
    const std::scoped_lock lock(m_mutex);
    if (needed.function != nullptr) return;
    std::vector<const Entry*> kernels = std::exchange(m_pending, {});
    if (std::ranges::count(kernels, &needed) == 0) kernels.push_back(&needed);

    std::string source = std::string(kDeviceSource) + "using namespace CNTK::backend::cuda;\n";
    std::vector<std::string> names;
    for (const Entry* kernel : kernels) {
        names.push_back(fmt::format("cntk_kernel_{}", names.size()));
        source += fmt::format("extern \"C\" __global__ void {}{}", names.back(), kernel->text);
    }
    const std::vector<Driver::Function> functions = m_driver.Build(source, names);
    for (size_t i = 0; i < kernels.size(); ++i) kernels[i]->function = functions[i];
}

}  // namespace CNTK::backend::cuda
