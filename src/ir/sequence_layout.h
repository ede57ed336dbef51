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
class SequenceLayout {
public:
    SequenceLayout() = default;
    /// `starts` is false for a sequence that continues one of the previous minibatch.
    SequenceLayout(std::vector<size_t> lengths, std::vector<bool> starts);

    Index Rows() const { return m_firstRows.back(); }
    Index Steps() const { return std::ssize(m_firstRows) - 1; }
    Index Sequences() const { return std::ssize(m_lengths); }

    Index Length(Index sequence) const { return static_cast<Index>(m_lengths[sequence]); }
    const std::vector<size_t>& Lengths() const { return m_lengths; }
    const std::vector<bool>& Starts() const { return m_starts; }

    Index FirstRow(Index step) const { return m_firstRows[step]; }
    /// How many sequences reach that step.
    Index Width(Index step) const { return m_firstRows[step + 1] - m_firstRows[step]; }
    /// The row of a sequence's step, or -1 if it has no such step.
    Index Row(Index sequence, Index step) const {
        return step >= 0 && step < Length(sequence) ? m_firstRows[step] + m_lanes[sequence] : -1;
    }

    /// Calls `visit(sequence, step, row)` for every row.
    template <typename Visit>
    void ForEachRow(const Visit& visit) const {
        for (Index sequence = 0; sequence < Sequences(); ++sequence)
            for (Index step = 0; step < Length(sequence); ++step) visit(sequence, step, Row(sequence, step));
    }

private:
    std::vector<size_t> m_lengths;
    std::vector<bool> m_starts;
    std::vector<Index> m_lanes;
    std::vector<Index> m_firstRows = {0};
};

}  // namespace CNTK::ir
