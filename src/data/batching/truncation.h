// Cuts sequences into pieces, for truncated backpropagation through time.
#pragma once

#include <deque>

#include "data/batching/timeline.h"

namespace CNTK::data {

/// Each lane holds sequences back to back, and gives its next `length` steps to each minibatch.
///
/// A Value has one sequence per column, and a recurrence carries its state by column. So every piece gets a column of
/// its own, and a sequence keeps its column until it ends. A column that no piece needs stays empty.
class Truncator {
public:
    explicit Truncator(size_t length) : m_length(length) {}

    Draw Next(Timeline& timeline, size_t samples, Worker worker);

    /// Adds to a checkpoint which sequences are in the lanes, and how far each has come.
    void Save(Dictionary& checkpoint) const;
    /// Reads those sequences again, which moves the timeline. A checkpoint without them leaves the lanes empty.
    void Restore(const Dictionary& checkpoint, Timeline& timeline);

private:
    struct Waiting {
        Sequence sequence;
        size_t position;  ///< On the timeline.
        bool endsSweep;
        size_t delivered = 0;
        size_t column = 0;  ///< Set with its first piece.

        size_t StepsLeft() const { return sequence.front().Count() - delivered; }
    };
    struct Lane {
        std::deque<Waiting> queue;
        size_t steps = 0;
    };
    class Columns;

    /// Returns false if the data ran out.
    bool Refill(Lane& lane, Timeline& timeline, Worker worker) const;
    void Deliver(Lane& lane, Columns& columns, Draw& draw) const;

    size_t m_length;
    std::vector<Lane> m_lanes;
};

}  // namespace CNTK::data
