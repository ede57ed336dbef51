#include "data/batching/sweep_order.h"

#include <algorithm>
#include <numeric>

namespace CNTK::data {
namespace {

// The draws are reduced by a plain remainder, as the standard distributions differ between vendors and from CNTK.
void ShuffleChunks(std::vector<size_t>& chunks, std::uint64_t seed) {
    std::mt19937_64 random(seed);
    for (size_t& chunk : chunks) std::swap(chunk, chunks[random() % chunks.size()]);
}

}  // namespace

SweepOrder::SweepOrder(std::span<const ChunkSize> sizes, Window window, std::uint64_t seed)
    : m_shuffles(window.Shuffles()), m_random(seed), m_chunks(sizes.size()), m_turns(sizes.size()) {
    std::iota(m_chunks.begin(), m_chunks.end(), 0);
    if (m_shuffles) ShuffleChunks(m_chunks, seed);
    std::vector<size_t> sampleStarts = {0};
    for (size_t turn = 0; turn < m_chunks.size(); ++turn) {
        const size_t chunk = m_chunks[turn];
        m_turns[chunk] = turn;
        m_starts.push_back(m_starts.back() + sizes[chunk].sequences);
        sampleStarts.push_back(sampleStarts.back() + sizes[chunk].samples);
    }
    m_reaches = window.chunks > 0 ? ReachesInChunks(sizes.size(), window.chunks)
                                  : ReachesInSamples(sampleStarts, window.samples);
    ShuffleToCursor();
}

bool SweepOrder::Advance() {
    m_places.pop_front();
    ++m_cursor;
    ShuffleToCursor();
    return !m_places.empty();
}

std::vector<SweepOrder::Reach> SweepOrder::ReachesInChunks(size_t chunks, size_t window) {
    window = std::min(window, chunks);
    std::vector<Reach> reaches;
    for (size_t turn = 0; turn < chunks; ++turn) {
        const size_t begin = std::min(turn - std::min(turn, window / 2), chunks - window);
        reaches.push_back({begin, begin + window});
    }
    return reaches;
}

// Half the window lies on each side of a chunk's first sample.
std::vector<SweepOrder::Reach> SweepOrder::ReachesInSamples(const std::vector<size_t>& sampleStarts, size_t window) {
    const size_t chunks = sampleStarts.size() - 1;
    std::vector<Reach> reaches;
    Reach reach{0, 0};
    for (size_t turn = 0; turn < chunks; ++turn) {
        while (sampleStarts[turn] - sampleStarts[reach.begin] > window / 2) ++reach.begin;
        reach.end = std::max(reach.end, turn + 1);
        while (reach.end < chunks && sampleStarts[reach.end + 1] - sampleStarts[turn] < window / 2) ++reach.end;
        reaches.push_back(reach);
    }
    return reaches;
}

size_t SweepOrder::TurnAround(size_t position) const {
    return std::ranges::upper_bound(m_starts, position) - m_starts.begin() - 1;
}

// The place at the cursor is final once every turn that reaches back to it has been shuffled.
void SweepOrder::ShuffleToCursor() {
    for (; m_shuffledTurns < m_chunks.size() && m_starts[m_reaches[m_shuffledTurns].begin] <= m_cursor;
         ++m_shuffledTurns) {
        for (; m_listedTurns < m_reaches[m_shuffledTurns].end; ++m_listedTurns)
            for (size_t i = 0; i < m_starts[m_listedTurns + 1] - m_starts[m_listedTurns]; ++i)
                m_places.push_back({m_chunks[m_listedTurns], i});
        if (m_shuffles) Shuffle(m_shuffledTurns);
    }
}

// Swaps each of the turn's places with a random one, such that both sequences stay within reach.
void SweepOrder::Shuffle(size_t turn) {
    const Reach reach = m_reaches[turn];
    const auto draw = [&] {
        return m_starts[reach.begin] + m_random() % (m_starts[reach.end] - m_starts[reach.begin]);
    };
    const auto originOf = [&](size_t position) { return m_turns[At(position).chunk]; };
    for (size_t position = m_starts[turn]; position < m_starts[turn + 1]; ++position) {
        size_t other = draw();
        while (!reach.Contains(originOf(other)) || !m_reaches[TurnAround(other)].Contains(originOf(position)))
            other = draw();
        std::swap(At(position), At(other));
    }
}

}  // namespace CNTK::data
