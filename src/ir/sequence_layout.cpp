#include "ir/sequence_layout.h"

#include <algorithm>
#include <numeric>

namespace CNTK::ir {

SequenceLayout::SequenceLayout(std::vector<size_t> lengths, std::vector<bool> starts, Index bands)
    : m_lengths(std::move(lengths)), m_starts(std::move(starts)), m_seats(m_lengths.size()) {
    Index lanes = 0;
    for (const std::vector<Index>& sequences : Deal(bands)) {
        for (Index lane = 0; lane < std::ssize(sequences); ++lane)
            m_seats[sequences[lane]] = {std::ssize(m_bands), lane};
        Band& band = m_bands.emplace_back(Band{lanes, {m_rows}});
        for (Index width = std::ssize(sequences); width > 0; --width)
            while (band.Steps() < Length(sequences[width - 1])) band.firstRows.push_back(m_rows += width);
        lanes += std::ssize(sequences);
        m_steps = std::max(m_steps, band.Steps());
    }
}

// Longest first, each sequence goes to the band that has the fewest rows so far.
std::vector<std::vector<Index>> SequenceLayout::Deal(Index bands) const {
    std::vector<Index> longestFirst(m_lengths.size());
    std::iota(longestFirst.begin(), longestFirst.end(), 0);
    std::ranges::sort(longestFirst, {}, [&](Index sequence) { return std::pair(-Length(sequence), sequence); });

    std::vector<std::vector<Index>> dealt(bands);
    std::vector<Index> rows(bands);
    for (const Index sequence : longestFirst) {
        const auto band = std::ranges::min_element(rows) - rows.begin();
        dealt[band].push_back(sequence);
        rows[band] += Length(sequence);
    }
    return dealt;
}

}  // namespace CNTK::ir
