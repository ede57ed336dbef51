// The sweeps over a corpus, end to end, with a position that counts samples.
#pragma once

#include "cntk/minibatch_source.h"
#include "data/batching/chunk_cache.h"
#include "data/batching/sweep_order.h"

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
    size_t position = 0;  ///< Of the last sequence.
};

/// Keeps only the chunks that the current sweep still needs, which its window bounds. The position is the caller's
/// alone: reading ahead only fills the cache, and so changes neither the minibatches nor a checkpoint.
class Timeline {
public:
    Timeline(std::unique_ptr<Corpus> corpus, const MinibatchSourceConfig& configuration);

    const std::vector<StreamInformation>& Streams() const { return m_corpus->Streams(); }

    /// The worker's next sequences that fit in its share of `samples`, and at least one while it has any left. They end
    /// before a sequence whose samples have another shape.
    Draw Next(size_t samples, Worker worker);
    /// Starts to load the worker's chunks in the window, and those that the next `samples` will bring into it.
    void ReadAhead(size_t samples, Worker worker);

    size_t Position() const { return m_position; }
    size_t SamplesLeft() const { return m_end - std::min(m_end, m_position); }
    /// Goes to the first sequence that starts at or after `position`.
    void Seek(size_t position);
    /// The sequence at the position, whichever worker it belongs to. It has no streams if it cannot be read.
    Sequence ReadCurrent();

private:
    enum class Taken { Yes, Unreadable, OtherShape };

    /// Whole chunks let a worker parse only its share of the data, but they must come out even.
    bool DealsChunks(size_t workers);
    /// The worker that has the sequence at `cursor`, which comes from the chunk of `turn`.
    size_t Owner(size_t workers, size_t turn, size_t cursor);
    size_t CurrentOwner(size_t workers);

    /// Each worker fills its share by itself, as in CNTK.
    Draw NextAlone(size_t samples, Worker worker);
    /// All workers stop at the same position, so that any number of them can resume from it.
    Draw NextInStep(size_t samples, Worker worker);
    /// The length of the current sequence, which is this worker's, with `samples` still to be drawn.
    size_t LoadCurrent(size_t samples, Worker worker);
    /// Adds the current sequence, if it can be read.
    Taken Take(Draw& draw);
    void CheckLengths(const Sequence& sequence) const;
    /// Returns whether that completed a sweep.
    bool Advance();
    void BeginSweep(size_t sweep);

    std::unique_ptr<Corpus> m_corpus;
    ChunkSize m_total;
    Window m_window;
    std::uint64_t m_seed;
    size_t m_end;
    bool m_needsSingleSamples, m_needsEqualLengths;

    SweepOrder m_order;
    ChunkCache m_cache;
    size_t m_sweep = 0, m_position = 0;
    size_t m_turnsReadAhead = 0, m_unreadableInARow = 0;
    size_t m_dealtWorkers = 0;  ///< For whom the next has been worked out, in this sweep.
    bool m_dealsChunks = false;
};

}  // namespace CNTK::data
