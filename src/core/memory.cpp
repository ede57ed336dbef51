#include "core/memory.h"

#include <algorithm>
#include <atomic>

#include "core/error.h"

namespace CNTK::detail {

void Memory::Grow(size_t bytes) {
    // Headroom, so that slowly growing minibatches do not reallocate every time.
    const size_t capacity = std::max(bytes, m_capacity + m_capacity / 4);
    m_data.reset();
    m_capacity = 0;
    m_data.reset(static_cast<std::byte*>(::operator new(capacity, kAlignment, std::nothrow)));
    if (!m_data) Fail("Out of memory: an array needs {} bytes.", capacity);
    m_capacity = capacity;
}

Version NewVersion() {
    static std::atomic<Version> last = kVolatile;
    return ++last;
}

}  // namespace CNTK::detail
