// The order of the sequences in one pass over a corpus. A seed gives the same shuffle as in CNTK.
#pragma once

#include "data/corpus.h"

namespace CNTK::data {

/// How much data is shuffled together. At most one is set; with neither, nothing is shuffled.
struct Window {
    size_t chunks = 0, samples = 0;

    bool Shuffles() const { return chunks > 0 || samples > 0; }
};

struct SweepOrder {
    std::vector<Place> places;
    std::vector<size_t> turnOfChunk;  ///< Each chunk's position in the order of chunks.
    bool windowHoldsAll = false;      ///< Whether all the chunks may be in memory at once.
};

size_t SampleCount(std::span<const SequenceEntry> chunk);

SweepOrder OrderSweep(const CorpusIndex& index, Window window, std::uint64_t seed);

}  // namespace CNTK::data
