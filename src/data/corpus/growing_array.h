// An array that is filled once, to a size that is not known in advance.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <span>
#include <tuple>

namespace CNTK::data {

/// As `realloc`, but it throws `std::bad_alloc` and leaves the block as it was.
void* Resize(void* block, size_t bytes);

/// Unlike a vector, it lends out room that is not initialised, and it grows by `realloc`, which moves a large block
/// without copying it.
template <typename T>
class GrowingArray {
public:
    std::span<const T> Items() const { return {m_items.get(), m_size}; }

    /// Where up to `count` more items may be written, for `Keep`.
    T* Room(size_t count) {
        if (count > m_capacity - m_size) Reallocate(std::max(m_size + count, 2 * m_capacity));
        return m_items.get() + m_size;
    }
    void Keep(size_t count) { m_size += count; }

    void Append(T item) {
        *Room(1) = item;
        Keep(1);
    }
    void Append(std::span<const T> items) {
        std::ranges::copy(items, Room(items.size()));
        Keep(items.size());
    }

    void ShrinkToFit() { Reallocate(std::max<size_t>(m_size, 1)); }

private:
    struct Free {
        void operator()(T* items) const { std::free(items); }
    };

    void Reallocate(size_t capacity) {
        void* const moved = Resize(m_items.get(), capacity * sizeof(T));
        std::ignore = m_items.release();
        m_items.reset(static_cast<T*>(moved));
        m_capacity = capacity;
    }

    std::unique_ptr<T, Free> m_items;
    size_t m_size = 0, m_capacity = 0;
};

}  // namespace CNTK::data
