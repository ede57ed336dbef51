#include "data/sweep_order.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace CNTK::data {
namespace {

/// The chunks whose sequences may take the places of one chunk's, by their turns.
struct Reach {
    size_t begin, end;

    bool Contains(size_t turn) const { return begin <= turn && turn < end; }
};

std::vector<Reach> ReachesInChunks(size_t chunks, size_t window) {
    window = std::min(window, chunks);
    std::vector<Reach> reaches;
    for (size_t turn = 0; turn < chunks; ++turn) {
        const size_t begin = std::min(turn - std::min(turn, window / 2), chunks - window);
        reaches.push_back({begin, begin + window});
    }
    return reaches;
}

/// Half the window lies on each side of a chunk's first sample. `starts` counts samples, by turn.
std::vector<Reach> ReachesInSamples(const std::vector<size_t>& starts, size_t window) {
    const size_t chunks = starts.size() - 1;
    std::vector<Reach> reaches;
    Reach reach{0, 0};
    for (size_t turn = 0; turn < chunks; ++turn) {
        while (starts[turn] - starts[reach.begin] > window / 2) ++reach.begin;
        reach.end = std::max(reach.end, turn + 1);
        while (reach.end < chunks && starts[reach.end + 1] - starts[turn] < window / 2) ++reach.end;
        reaches.push_back(reach);
    }
    return reaches;
}

// The draws are reduced by a plain remainder, as the standard distributions differ between vendors and from CNTK.
void ShuffleChunks(std::vector<size_t>& chunks, std::uint64_t seed) {
    std::mt19937_64 random(seed);
    for (size_t& chunk : chunks) std::swap(chunk, chunks[random() % chunks.size()]);
}

/// Swaps each place with a random one such that both sequences stay within reach. `starts` counts sequences, by turn.
void ShuffleSequences(SweepOrder& order, const std::vector<size_t>& starts, const std::vector<Reach>& reaches,
                      std::uint64_t seed) {
    std::vector<Place>& places = order.places;
    const auto reachAt = [&](size_t position) {
        return reaches[std::ranges::upper_bound(starts, position) - starts.begin() - 1];
    };
    const auto turnAt = [&](size_t position) { return order.turnOfChunk[places[position].chunk]; };
    std::mt19937_64 random(seed);
    for (size_t position = 0; position < places.size(); ++position) {
        const Reach reach = reachAt(position);
        const auto draw = [&] { return starts[reach.begin] + random() % (starts[reach.end] - starts[reach.begin]); };
        size_t other = draw();
        while (!reach.Contains(turnAt(other)) || !reachAt(other).Contains(turnAt(position))) other = draw();
        std::swap(places[position], places[other]);
    }
}

}  // namespace

size_t SampleCount(std::span<const SequenceEntry> chunk) {
    size_t samples = 0;
    for (const SequenceEntry& entry : chunk) samples += entry.length;
    return samples;
}

SweepOrder OrderSweep(const CorpusIndex& index, Window window, std::uint64_t seed) {
    std::vector<size_t> chunks(index.size());
    std::iota(chunks.begin(), chunks.end(), 0);
    if (window.Shuffles()) ShuffleChunks(chunks, seed);

    SweepOrder order{.turnOfChunk = std::vector<size_t>(chunks.size()), .windowHoldsAll = chunks.size() == 1};
    std::vector<size_t> sequenceStarts = {0}, sampleStarts = {0};
    for (size_t turn = 0; turn < chunks.size(); ++turn) {
        const size_t chunk = chunks[turn];
        order.turnOfChunk[chunk] = turn;
        for (size_t sequence = 0; sequence < index[chunk].size(); ++sequence) order.places.push_back({chunk, sequence});
        sequenceStarts.push_back(order.places.size());
        sampleStarts.push_back(sampleStarts.back() + SampleCount(index[chunk]));
    }
    if (!window.Shuffles()) return order;

    const std::vector<Reach> reaches = window.chunks > 0 ? ReachesInChunks(chunks.size(), window.chunks)
                                                         : ReachesInSamples(sampleStarts, window.samples);
    ShuffleSequences(order, sequenceStarts, reaches, seed);
    order.windowHoldsAll |= window.chunks >= chunks.size() || window.samples >= sampleStarts.back();
    return order;
}

}  // namespace CNTK::data
