// Our own kernels: text that NVRTC compiles once per process and GPU.
#pragma once

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "backend/cuda/driver.h"

namespace CNTK::backend::cuda {

class KernelCache {
public:
    /// A kernel, which may not have been compiled yet.
    using Entry = std::atomic<Driver::Function>;

    explicit KernelCache(Driver& driver) : m_driver(driver) {}

    /// The kernel in which each `thread` runs the body on `arguments`, a struct of that type from arguments.h.
    const Entry& Request(const std::string& argumentsType, const std::string& body);

    /// The first launch of a new kernel compiles all the new ones together, which is much faster than one by one.
    void Launch(const Entry& kernel, ir::Index threads, std::span<const std::byte> arguments);
    template <typename Arguments>
    void Launch(const Entry& kernel, const Arguments& arguments) {
        Launch(kernel, arguments.threads, std::as_bytes(std::span(&arguments, 1)));
    }

private:
    using Kernels = std::unordered_map<std::string, Entry>;

    void BuildPending();

    Driver& m_driver;
    std::mutex m_mutex;
    Kernels m_kernels;  // By their text, from the parameter on.
    std::vector<Kernels::value_type*> m_pending;
};

}  // namespace CNTK::backend::cuda
