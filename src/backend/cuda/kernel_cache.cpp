#include "backend/cuda/kernel_cache.h"

#include <algorithm>
#include <utility>

#include "core/error.h"

namespace CNTK::backend::cuda {

/// arguments.h and the files of device/, which the build turns into a string.
extern const char* const kDeviceSource;

KernelCache::Handle KernelCache::Request(const std::string& argumentsType, const std::string& body) {
    std::string text = fmt::format(
        "(const {} __grid_constant__ arguments) {{\n"
        "    const Long thread = Long{{blockIdx.x}} * blockDim.x + threadIdx.x;\n"
        "    if (thread >= arguments.threads) return;\n"
        "{}}}\n",
        argumentsType, body);
    const std::scoped_lock lock(m_mutex);
    if (const auto known = m_kernels.find(text); known != m_kernels.end()) return known->second;

    // Kernels outlive their programs, since a model that is built again needs the same ones. But not without end.
    constexpr size_t kMaxKernels = 4096;
    if (m_kernels.size() >= kMaxKernels)
        std::erase_if(m_kernels, [](const auto& known) { return known.second.use_count() == 1; });
    const Handle kernel = m_pending.emplace_back(std::make_shared<Entry>());
    kernel->text = std::move(text);
    return m_kernels[kernel->text] = kernel;
}

void KernelCache::Launch(const Handle& kernel, ir::Index threads, std::span<const std::byte> arguments) {
    if (threads == 0) return;
    if (kernel->function == nullptr) BuildWithPending(kernel);
    m_driver.Launch(kernel->function, threads, arguments);
}

// If a build fails, as it does when memory is short, each of its kernels is tried again at its own next launch. One
// that can never be compiled thus spoils no other.
void KernelCache::BuildWithPending(const Handle& needed) {
    const std::scoped_lock lock(m_mutex);
    if (needed->function != nullptr) return;
    std::vector<Handle> kernels = std::exchange(m_pending, {});
    if (std::ranges::count(kernels, needed) == 0) kernels.push_back(needed);

    std::string source = std::string(kDeviceSource) + "using namespace CNTK::backend::cuda;\n";
    std::vector<std::string> names;
    for (const Handle& kernel : kernels) {
        names.push_back(fmt::format("cntk_kernel_{}", names.size()));
        source += fmt::format("extern \"C\" __global__ void {}{}", names.back(), kernel->text);
    }
    const std::shared_ptr<const Driver::Binary> binary = m_driver.Build(source);
    for (size_t i = 0; i < kernels.size(); ++i) {
        kernels[i]->binary = binary;
        kernels[i]->function = binary->Find(names[i]);
    }
}

}  // namespace CNTK::backend::cuda
