// The sweeps over a corpus, end to end, with a position that counts samples.
#pragma once

#include "cntk/minibatch_source.h"
#include "data/sweep_order.h"

namespace CNTK::data {

/// One of several readers that divide the same data between them.
struct Worker {
    size_t count, rank;

    /// This worker's part of `total`, and at least 1.
    size_t ShareOf(size_t total) const { return std::max<size_t>(1, total / count + (rank < total % count ? 1 : 0)); }
};

/// The sequences of a minibatch, before they are packed.
struct Draw {
    std::vector<Sequence> sequences;
    std::vector<bool> starts;  ///< False for a sequence that continues the previous minibatch's.
    bool endsSweep = false;
};

/// Keeps only the chunks that the current sweep still needs, which its window bounds.
class Timeline {
public:
    Timeline(std::unique_ptr<Corpus> corpus, const MinibatchSourceConfig& configuration);

    const std::vector<StreamInformation>& Streams() const { return m_corpus->Streams(); }

    /// The worker's next sequences that fit in `samples`, and at least one while it has any left.
    Draw Next(size_t samples, Worker worker);

    size_t Position() const { return m_position; }
    size_t SamplesLeft() const { return m_end - std::min(m_end, m_position); }
    /// Goes to the first sequence that starts at or after `position`.
    void Seek(size_t position);

private:
    Place Current() const { return m_order.places[m_cursor]; }
    size_t CurrentLength() const { return m_corpus->Index()[Current().chunk][Current().sequence].length; }
    bool CurrentBelongsTo(Worker worker) const;
    Sequence ReadCurrent();
    void CheckLengths(const Sequence& sequence) const;
    /// Returns whether that completed a sweep.
    bool Advance();
    void BeginSweep(size_t sweep);

    std::unique_ptr<Corpus> m_corpus;
    Window m_window;
    std::uint64_t m_seed;
    bool m_needsSingleSamples, m_needsEqualLengths;
    size_t m_sweepSamples = 0, m_end = 0;

    SweepOrder m_order;
    size_t m_sweep = 0, m_cursor = 0, m_position = 0;
    std::vector<std::shared_ptr<const Chunk>> m_loaded;
    std::vector<size_t> m_sequencesLeft;  ///< In this sweep, by chunk.
};

}  // namespace CNTK::data
