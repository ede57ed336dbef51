#include "core/memory.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "core/error.h"
#include "core/platform/pages.h"

namespace CNTK::detail {

namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = size_t{2} << 20;

// Large arrays ask for huge pages. With small ones, products miss the address cache at every column, and their
// operands fall unevenly into the second-level cache.
std::byte* Allocate(size_t bytes) {
    const bool isLarge = bytes >= kHugePage / 2 && bytes < SIZE_MAX / 2;
    // The last page is a huge one only if it is at least half full.
    if (isLarge) bytes = std::max(bytes, (bytes + kHugePage / 2) / kHugePage * kHugePage);
    void* const data = platform::AllocateAligned(isLarge ? kHugePage : kCacheLine, bytes);
    if (data != nullptr && isLarge) platform::AdviseHugePages(data);
    return static_cast<std::byte*>(data);
}

}  // namespace

void Memory::Release::operator()(std::byte* data) const { std::free(data); }

void Memory::Grow(size_t bytes) {
    // Headroom, so that slowly growing minibatches do not reallocate every time.
    const size_t capacity = std::max(bytes, m_capacity + m_capacity / 4);
    m_data.reset();
    m_capacity = 0;
    m_data.reset(Allocate(capacity));
    if (!m_data) Fail("Out of memory: an array needs {} bytes.", capacity);
    m_capacity = capacity;
}

Version NewVersion() {
    static std::atomic<Version> last = kVolatile;
    return ++last;
}

}  // namespace CNTK::detail
