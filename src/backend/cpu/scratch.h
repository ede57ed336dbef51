// Working memory for the length of a scope.
#pragma once

#include <cstddef>

#include "ir/dim.h"

namespace CNTK::backend::cpu {

/// Each thread keeps a block for each depth of nesting, so a warm kernel allocates nothing and finds the block in its
/// cache. A very large block is not kept.
class ScratchBytes {
public:
    explicit ScratchBytes(size_t bytes);
    ScratchBytes(const ScratchBytes&) = delete;
    ScratchBytes& operator=(const ScratchBytes&) = delete;
    ~ScratchBytes();

    std::byte* Data() const { return m_data; }

private:
    struct Stack;

    Stack& m_stack;
    std::byte* m_data;
    size_t m_bytes;
};

/// Uninitialised numbers on a cache-line boundary.
template <typename T>
class Scratch {
public:
    explicit Scratch(ir::Index count) : m_bytes(count * sizeof(T)) {}

    T* Data() const { return reinterpret_cast<T*>(m_bytes.Data()); }

private:
    ScratchBytes m_bytes;
};

}  // namespace CNTK::backend::cpu
