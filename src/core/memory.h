// Aligned memory, and stamps that tell whether its contents have changed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace CNTK::detail {

/// Uninitialised bytes on a cache-line boundary.
class Memory {
public:
    /// Makes room for `bytes` bytes. If the memory has to grow, its contents are lost.
    void Reserve(size_t bytes) {
        if (bytes > m_capacity) Grow(bytes);
    }

    template <typename T = std::byte>
    T* Data() const {
        return reinterpret_cast<T*>(m_data.get());
    }

private:
    struct Release {
        void operator()(std::byte* data) const;
    };

    void Grow(size_t bytes);

    std::unique_ptr<std::byte, Release> m_data;
    size_t m_capacity = 0;
};

/// Names one state of one array's contents: equal versions mean equal contents.
using Version = std::uint64_t;

/// The version of memory that may change unseen, from which nothing may be cached.
constexpr Version kVolatile = 0;

Version NewVersion();

}  // namespace CNTK::detail
