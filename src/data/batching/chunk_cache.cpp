#include "data/batching/chunk_cache.h"

#include <utility>

namespace CNTK::data {

void ChunkCache::BeginSweep(std::uint64_t seed) {
    m_seed = seed;
    m_sequencesLeft.clear();
    for (const ChunkSize& size : m_corpus.Sizes()) m_sequencesLeft.push_back(size.sequences);
    if (m_keepsAll) return;
    m_prefetcher.Cancel();
    m_slots.clear();
}

void ChunkCache::Prefetch(size_t chunk) {
    if (m_sequencesLeft[chunk] == 0) return;
    Slot& slot = m_slots[chunk];
    if (!slot.chunk && !slot.ticket) slot.ticket = m_prefetcher.Order(chunk, m_seed);
}

const Chunk& ChunkCache::Get(size_t chunk) {
    Slot& slot = m_slots[chunk];
    if (!slot.chunk) {
        Prefetch(chunk);
        slot.chunk = m_prefetcher.Await(std::exchange(slot.ticket, nullptr));
    }
    return *slot.chunk;
}

size_t ChunkCache::Length(Place place) {
    const ChunkSize& size = m_corpus.Sizes()[place.chunk];
    if (size.samples == size.sequences) return 1;
    Slot& slot = m_slots[place.chunk];
    if (slot.chunk) return slot.chunk->Length(place.sequence);
    if (slot.entries.empty()) slot.entries = m_prefetcher.Entries(place.chunk);
    return slot.entries[place.sequence].length;
}

void ChunkCache::Leave(size_t chunk) {
    if (--m_sequencesLeft[chunk] == 0 && !m_keepsAll) m_slots.erase(chunk);
}

}  // namespace CNTK::data
