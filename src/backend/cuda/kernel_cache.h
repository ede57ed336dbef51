// Our own kernels: text that NVRTC compiles once per process and GPU.
#pragma once

#include <atomic>
#include <mutex>
#include <string_view>
#include <unordered_map>

#include "backend/cuda/driver.h"

namespace CNTK::backend::cuda {

class KernelCache {
public:
    /// A kernel, which may not have been compiled yet.
    struct Entry {
        std::string_view text;  ///< From the parameter on.
        mutable std::atomic<Driver::Function> function = nullptr;
    };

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
    void BuildWithPending(const Entry& needed);

    Driver& m_driver;
    std::mutex m_mutex;
    std::unordered_map<std::string, Entry> m_kernels;  // By their text.
    std::vector<const Entry*> m_pending;
};

}  // namespace CNTK::backend::cuda
