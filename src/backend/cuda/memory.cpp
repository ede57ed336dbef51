#include "backend/cuda/memory.h"

#include <algorithm>
#include <bit>

#include "core/error.h"

namespace CNTK::backend::cuda {
namespace {

size_t RoundedUp(size_t number, size_t step) { return (number + step - 1) / step * step; }

// Eight sizes to each doubling, so that minibatches of nearly one size share blocks.
size_t BlockSize(size_t bytes) { return RoundedUp(bytes, std::max<size_t>(512, std::bit_floor(bytes) / 8)); }

}  // namespace

std::byte* CachingAllocator::Allocate(size_t bytes) {
    const size_t size = BlockSize(bytes);
    const std::scoped_lock lock(m_mutex);
    auto block = m_idle.find(size);
    if (block == m_idle.end()) {
        std::byte* data = m_driver.Allocate(size);
        if (data == nullptr) {
            FreeIdleBlocks();
            data = m_driver.Allocate(size);
        }
        if (data == nullptr) detail::Fail("Out of GPU memory: an array needs {} bytes.", bytes);
        block = m_idle.emplace(size, data);
    }
    std::byte* data = block->second;
    m_inUse.emplace(data, m_idle.extract(block));
    return data;
}

void CachingAllocator::Release(std::byte* data) noexcept {
    const std::scoped_lock lock(m_mutex);
    m_idle.insert(std::move(m_inUse.extract(data).mapped()));
}

void CachingAllocator::FreeIdleBlocks() {
    m_driver.Synchronize();
    while (!m_idle.empty()) m_driver.Free(m_idle.extract(m_idle.begin()).mapped());
}

Staging::Staging(Driver& driver) : m_driver(driver), m_ring(driver.AllocatePinned(kPages * kPageBytes)) {
    for (Driver::Event& event : m_pageIsRead) event = driver.NewEvent();
}

void Staging::Upload(std::byte* to, const std::byte* from, size_t bytes) {
    constexpr size_t kAlignment = 256;
    const std::scoped_lock lock(m_mutex);
    for (size_t done = 0; done < bytes;) {
        if (m_used == kPageBytes) TurnPage();
        const size_t part = std::min(bytes - done, kPageBytes - m_used);
        std::byte* pinned = m_ring + m_page * kPageBytes + m_used;
        std::copy_n(from + done, part, pinned);
        m_driver.CopyToDevice(to + done, pinned, part);
        m_used += RoundedUp(part, kAlignment);
        done += part;
    }
}

void Staging::TurnPage() {
    m_driver.Record(m_pageIsRead[m_page]);
    m_page = (m_page + 1) % kPages;
    m_driver.Wait(m_pageIsRead[m_page]);
    m_used = 0;
}

}  // namespace CNTK::backend::cuda
