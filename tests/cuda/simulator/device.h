// A simulated GPU, built as a libcuda.so.1 that only the tests find. It is stricter than a real one in the ways that
// show our mistakes: the host cannot touch its memory, new memory is full of NaNs, and nothing runs until it must.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "cuda/simulator/counts.h"

namespace simulator {

class Device {
public:
    static constexpr size_t kMemoryBytes = size_t{256} << 20;

    static Device& Instance();

    /// Null if there is no room.
    std::byte* Allocate(size_t bytes);
    bool Free(std::byte* data);
    /// Whether the range lies within one allocation.
    bool Holds(const void* data, size_t bytes);

    /// Returns how much work has ever been queued.
    size_t Queue(std::function<void()> work);
    /// Runs the queue until so much work has ever been done.
    void RunUntil(size_t done);

    Counts counts;

private:
    Device();

    std::mutex m_mutex;
    std::byte* m_memory;
    std::map<std::byte*, size_t> m_allocations;
    std::vector<std::function<void()>> m_queue;
    size_t m_done = 0;
};

/// How many contexts this thread has pushed. Most calls need one.
extern thread_local int g_contextDepth;

/// Stands for any context, stream or handle.
template <typename Handle>
Handle TheOnly() {
    return reinterpret_cast<Handle>(&Device::Instance());
}

}  // namespace simulator
