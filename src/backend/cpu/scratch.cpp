#include "backend/cpu/scratch.h"

#include <vector>

#include "core/memory.h"
#include "core/per_thread.h"

namespace CNTK::backend::cpu {

struct ScratchBytes::Stack {
    static constexpr size_t kMaxKeptBytes = size_t{12} << 20;

    std::vector<detail::Memory> blocks;
    size_t depth = 0;
};

ScratchBytes::ScratchBytes(size_t bytes) : m_stack(detail::PerThread<Stack>()), m_bytes(bytes) {
    if (m_stack.depth == m_stack.blocks.size()) m_stack.blocks.emplace_back();
    m_stack.blocks[m_stack.depth].Reserve(bytes);
    m_data = m_stack.blocks[m_stack.depth++].Data();
}

ScratchBytes::~ScratchBytes() {
    --m_stack.depth;
    if (m_bytes > Stack::kMaxKeptBytes) m_stack.blocks[m_stack.depth] = {};
}

}  // namespace CNTK::backend::cpu
