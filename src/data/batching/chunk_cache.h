// The chunks that a sweep has in memory, or on their way there.
#pragma once

#include <unordered_map>

#include "data/batching/prefetcher.h"

namespace CNTK::data {

class ChunkCache {
public:
    /// Unless it `keepsAll`, a chunk is dropped when its last sequence has gone by.
    ChunkCache(Corpus& corpus, size_t threads, bool keepsAll)
        : m_corpus(corpus), m_keepsAll(keepsAll), m_prefetcher(corpus, threads) {}

    /// Starts over, with all sequences to come. Chunks are loaded with this seed from now on.
    void BeginSweep(std::uint64_t seed);

    /// Has the chunk loaded in the background, if that is still of use.
    void Prefetch(size_t chunk);
    /// Waits for the chunk. If loading it failed, this throws, and the next call tries again.
    const Chunk& Get(size_t chunk);
    /// Needs no load, so that passing over a sequence is cheap.
    size_t Length(Place place);
    /// Tells that one more of the chunk's sequences has gone by.
    void Leave(size_t chunk);

private:
    struct Slot {
        Prefetcher::Ticket ticket;
        std::shared_ptr<const Chunk> chunk;
        std::vector<SequenceEntry> entries;
    };

    Corpus& m_corpus;
    bool m_keepsAll;
    std::uint64_t m_seed = 0;
    std::vector<size_t> m_sequencesLeft;
    std::unordered_map<size_t, Slot> m_slots;
    Prefetcher m_prefetcher;
};

}  // namespace CNTK::data
