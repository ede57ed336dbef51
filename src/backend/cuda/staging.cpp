#include "backend/cuda/staging.h"

#include <algorithm>

#include "backend/cuda/tensors.h"

namespace CNTK::backend::cuda {

Staging::Staging(Driver& driver) : m_driver(driver), m_ring(driver.AllocatePinned(kPages * kPageBytes)) {
    for (Driver::Event& event : m_pageIsRead) event = driver.NewEvent();
}

void Staging::Upload(std::byte* to, const std::byte* from, size_t bytes) {
    constexpr size_t kAlignment = 256;
    for (size_t done = 0; done < bytes;) {
        // What fits a page is one copy, wherever the last upload ended.
        const size_t part = std::min(bytes - done, kPageBytes);
        if (m_used + part > kPageBytes) TurnPage();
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
