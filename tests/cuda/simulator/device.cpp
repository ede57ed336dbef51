#include "cuda/simulator/device.h"

#include <sys/mman.h>

#include <algorithm>
#include <cfenv>
#include <stdexcept>

namespace simulator {

thread_local int g_contextDepth = 0;

Device& Device::Instance() {
    static Device& device = *new Device;
    return device;
}

Device::Device()
    : m_memory(static_cast<std::byte*>(
          mmap(nullptr, kMemoryBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
    if (m_memory == MAP_FAILED) throw std::bad_alloc();
}

std::byte* Device::Allocate(size_t bytes) {
    const std::scoped_lock lock(m_mutex);
    std::byte* data = m_memory;
    for (const auto& [start, size] : m_allocations) {
        if (bytes <= static_cast<size_t>(start - data)) break;
        data = start + (size + 255) / 256 * 256;
    }
    if (bytes > static_cast<size_t>(m_memory + kMemoryBytes - data)) return nullptr;
    m_allocations[data] = bytes;
    m_queue.emplace_back([=] { std::fill_n(data, bytes, std::byte{0xff}); });
    ++counts.allocations;
    return data;
}

bool Device::Free(std::byte* data) {
    const std::scoped_lock lock(m_mutex);
    return m_allocations.erase(data) == 1;
}

bool Device::Holds(const void* data, size_t bytes) {
    auto* first = static_cast<std::byte*>(const_cast<void*>(data));
    const std::scoped_lock lock(m_mutex);
    auto allocation = m_allocations.upper_bound(first);
    if (allocation == m_allocations.begin()) return false;
    --allocation;
    return first + bytes <= allocation->first + allocation->second;
}

size_t Device::Queue(std::function<void()> work) {
    const std::scoped_lock lock(m_mutex);
    m_queue.push_back(std::move(work));
    return m_done + m_queue.size();
}

void Device::RunUntil(size_t done) {
    const std::scoped_lock lock(m_mutex);
    if (done <= m_done) return;
    const auto end = m_queue.begin() + static_cast<std::ptrdiff_t>(done - m_done);
    mprotect(m_memory, kMemoryBytes, PROT_READ | PROT_WRITE);
    // A GPU knows nothing of the host's traps and rounding.
    std::fenv_t host;
    std::fegetenv(&host);
    std::fesetenv(FE_DFL_ENV);
    std::for_each(m_queue.begin(), end, [](const auto& work) { work(); });
    std::fesetenv(&host);
    mprotect(m_memory, kMemoryBytes, PROT_NONE);
    m_queue.erase(m_queue.begin(), end);
    m_done = done;
    ++counts.synchronizations;
}

}  // namespace simulator

extern "C" const simulator::Counts* CntkSimulatorCounts() { return &simulator::Device::Instance().counts; }
