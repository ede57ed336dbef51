#include "data/corpus/growing_array.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

namespace CNTK::data {

void* Resize(void* block, size_t bytes) {
    constexpr size_t kLargeBytes = size_t{4} << 20;
    void* const moved = std::realloc(block, bytes);
    if (!moved) throw std::bad_alloc();
    if (bytes < kLargeBytes) return moved;
    // Faults on small pages cost a quarter of a parse. Advice on only part of the block would keep it from moving.
    const size_t offset = reinterpret_cast<std::uintptr_t>(moved) % sysconf(_SC_PAGESIZE);
    madvise(static_cast<char*>(moved) - offset, offset + malloc_usable_size(moved), MADV_HUGEPAGE);
    return moved;
}

}  // namespace CNTK::data
