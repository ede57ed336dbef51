// Getting a GPU's memory, and filling it, without waiting for the GPU.
#pragma once

#include <array>
#include <map>
#include <unordered_map>

#include "backend/cuda/driver.h"
#include "core/mutex.h"

namespace CNTK::backend::cuda {

/// Keeps released blocks for the next request of their size. All work is on one stream, so a block's next user cannot
/// overtake its last.
class CachingAllocator {
public:
    explicit CachingAllocator(Driver& driver) : m_driver(driver) {}

    std::byte* Allocate(size_t bytes);
    void Release(std::byte* data) noexcept;

private:
    using Blocks = std::multimap<size_t, std::byte*>;

    void FreeIdleBlocks();

    Driver& m_driver;
    detail::Mutex m_mutex;
    Blocks m_idle;
    std::unordered_map<std::byte*, Blocks::node_type> m_inUse;  // Nodes, so that Release need not allocate.
};

/// Uploads through a ring of pinned pages. It waits only if the GPU is a whole ring behind.
class Staging {
public:
    explicit Staging(Driver& driver);

    void Upload(std::byte* to, const std::byte* from, size_t bytes);

private:
    static constexpr size_t kPages = 8, kPageBytes = 4 << 20;

    void TurnPage();

    Driver& m_driver;
    detail::Mutex m_mutex;
    std::byte* m_ring;
    std::array<Driver::Event, kPages> m_pageIsRead{};
    size_t m_page = 0, m_used = 0;
};

}  // namespace CNTK::backend::cuda
