#include "ir/sequence_layout.h"

#include <algorithm>
#include <numeric>

namespace CNTK::ir {

SequenceLayout::SequenceLayout(std::vector<size_t> lengths, std::vector<bool> starts)
    : m_lengths(std::move(lengths)), m_starts(std::move(starts)), m_lanes(m_lengths.size()) {
    std::vector<Index> longestFirst(m_lengths.size());
    std::iota(longestFirst.begin(), longestFirst.end(), 0);
    std::ranges::sort(longestFirst, {}, [&](Index sequence) { return std::pair(-Length(sequence), sequence); });
    for (Index lane = 0; lane < Sequences(); ++lane) m_lanes[longestFirst[lane]] = lane;

    for (Index width = Sequences(); width > 0; --width)
        while (Steps() < Length(longestFirst[width - 1])) m_firstRows.push_back(Rows() + width);
}

}  // namespace CNTK::ir
