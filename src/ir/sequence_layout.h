// Where the steps of ragged sequences lie once they are packed.
#pragma once

#include <vector>

#include "ir/dim.h"

namespace CNTK::ir {

/// Sequences packed into rows without padding: all first steps, then all second steps, and so on.
///
///     lengths 2, 3, 1      lane 0   lane 1   lane 2
///     step 0               b0       a0       c0          rows 0 to 2
///     step 1               b1       a1                   rows 3 and 4
///     step 2               b2                            row 5
///
/// Each sequence keeps one lane, and longer ones have lower lanes. So a step's rows are adjacent, and it is always the
/// last lanes that have ended.
///
/// For several threads, the sequences are dealt into as many bands, each packed in that way after the one before. A
/// thread then meets the same rows in a loop as in the kernels around it, which cut the rows into equal runs.
class SequenceLayout {
public:
    struct Band {
        Index firstLane = 0;
        std::vector<Index> firstRows;  ///< Of each step, and then the end.

        Index Steps() const { return std::ssize(firstRows) - 1; }
        /// How many of its sequences reach that step.
        Index Width(Index step) const { return firstRows[step + 1] - firstRows[step]; }
    };

    SequenceLayout() = default;
    /// `starts` is false for a sequence that continues one of the previous minibatch.
    SequenceLayout(std::vector<size_t> lengths, std::vector<bool> starts, Index bands);

    Index Rows() const { return m_rows; }
    Index Steps() const { return m_steps; }
    Index Sequences() const { return std::ssize(m_lengths); }

    Index Length(Index sequence) const { return static_cast<Index>(m_lengths[sequence]); }
    const std::vector<size_t>& Lengths() const { return m_lengths; }
    const std::vector<bool>& Starts() const { return m_starts; }
    const std::vector<Band>& Bands() const { return m_bands; }

    /// The row of a sequence's step, or -1 if it has no such step.
    Index Row(Index sequence, Index step) const {
        const Seat& seat = m_seats[sequence];
        return step >= 0 && step < Length(sequence) ? m_bands[seat.band].firstRows[step] + seat.lane : -1;
    }

    /// Calls `visit(sequence, step, row)` for every row, a sequence at a time.
    template <typename Visit>
    void ForEachRow(const Visit& visit) const {
        for (Index sequence = 0; sequence < Sequences(); ++sequence)
            for (Index step = 0; step < Length(sequence); ++step) visit(sequence, step, Row(sequence, step));
    }

private:
    struct Seat {
        Index band, lane;
    };

    std::vector<std::vector<Index>> Deal(Index bands) const;

    std::vector<size_t> m_lengths;
    std::vector<bool> m_starts;
    std::vector<Seat> m_seats;
    std::vector<Band> m_bands;
    Index m_rows = 0, m_steps = 0;
};

}  // namespace CNTK::ir
