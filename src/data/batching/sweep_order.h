// The order of the sequences in one pass over a corpus. A seed gives the same shuffle as in CNTK.
#pragma once

#include <deque>
#include <random>

#include "data/corpus/corpus.h"

namespace CNTK::data {

/// How much data is shuffled together. At most one is set; with neither, nothing is shuffled.
struct Window {
    size_t chunks = 0, samples = 0;

    bool Shuffles() const { return chunks > 0 || samples > 0; }
};

/// Chunks take turns, and sequences move between nearby turns. Only the part of the order around the cursor is ever
/// worked out, so memory follows the window and not the corpus.
class SweepOrder {
public:
    SweepOrder(std::span<const ChunkSize> sizes, Window window, std::uint64_t seed);

    /// How many sequences have gone by.
    size_t Cursor() const { return m_cursor; }
    Place Current() const { return m_places.front(); }
    /// Returns false at the end of the sweep.
    bool Advance();

    size_t ChunkAt(size_t turn) const { return m_chunks[turn]; }
    size_t TurnOf(size_t chunk) const { return m_turns[chunk]; }
    /// How many sequences the turns before this one have.
    size_t StartOf(size_t turn) const { return m_starts[turn]; }
    /// The current sequence comes from a turn before this one.
    size_t WindowEnd() const { return m_reaches[TurnAround(m_cursor)].end; }

private:
    /// The turns whose sequences may take the places of one turn's.
    struct Reach {
        size_t begin, end;

        bool Contains(size_t turn) const { return begin <= turn && turn < end; }
    };

    static std::vector<Reach> ReachesInChunks(size_t chunks, size_t window);
    static std::vector<Reach> ReachesInSamples(const std::vector<size_t>& sampleStarts, size_t window);

    size_t TurnAround(size_t position) const;
    Place& At(size_t position) { return m_places[position - m_cursor]; }
    void ShuffleToCursor();
    void Shuffle(size_t turn);

    bool m_shuffles;
    std::mt19937_64 m_random;
    std::vector<size_t> m_chunks, m_turns, m_starts = {0};
    std::vector<Reach> m_reaches;
    std::deque<Place> m_places;  ///< From the cursor to the end of the listed turns.
    size_t m_cursor = 0, m_listedTurns = 0, m_shuffledTurns = 0;
};

}  // namespace CNTK::data
