#include "data/corpus/growing_array.h"

#include <new>

#include "core/platform/pages.h"

namespace CNTK::data {

void* Resize(void* block, size_t bytes) {
    constexpr size_t kLargeBytes = size_t{4} << 20;
    void* const moved = std::realloc(block, bytes);
    if (!moved) throw std::bad_alloc();
    // Faults on small pages cost a quarter of a parse.
    if (bytes >= kLargeBytes) platform::AdviseHugePages(moved);
    return moved;
}

}  // namespace CNTK::data
