#include "data/truncation.h"

#include <algorithm>
#include <unordered_set>

namespace CNTK::data {

/// Hands out the columns that no continuing sequence holds, from the left.
class Truncator::Columns {
public:
    explicit Columns(const std::vector<Lane>& lanes) {
        for (const Lane& lane : lanes)
            if (!lane.queue.empty() && lane.queue.front().delivered > 0) m_held.insert(lane.queue.front().column);
    }

    size_t Take() {
        while (m_held.contains(m_next)) ++m_next;
        return m_next++;
    }

private:
    std::unordered_set<size_t> m_held;
    size_t m_next = 0;
};

Draw Truncator::Next(Timeline& timeline, size_t samples, Worker worker) {
    // If the size has shrunk, the surplus lanes are not refilled, but still deliver what they hold.
    const size_t lanes = worker.ShareOf(samples / m_length);
    for (size_t lane = 0; lane < lanes; ++lane) {
        if (lane == m_lanes.size()) m_lanes.emplace_back();
        if (!Refill(m_lanes[lane], timeline, worker)) break;
    }
    Draw draw;
    Columns columns(m_lanes);
    for (Lane& lane : m_lanes) Deliver(lane, columns, draw);
    return draw;
}

bool Truncator::Refill(Lane& lane, Timeline& timeline, Worker worker) const {
    while (lane.steps <= m_length) {
        Draw next = timeline.Next(1, worker);
        if (next.sequences.empty()) return false;
        lane.queue.push_back({std::move(next.sequences.front()), next.endsSweep});
        lane.steps += lane.queue.back().StepsLeft();
    }
    return true;
}

void Truncator::Deliver(Lane& lane, Columns& columns, Draw& draw) const {
    for (size_t room = m_length; room > 0 && !lane.queue.empty();) {
        Waiting& waiting = lane.queue.front();
        const bool starts = waiting.delivered == 0;
        if (starts) waiting.column = columns.Take();
        if (waiting.column >= draw.sequences.size()) {
            draw.sequences.resize(waiting.column + 1, Sequence(waiting.sequence.size()));
            draw.starts.resize(waiting.column + 1, true);
        }
        const size_t steps = std::min(room, waiting.StepsLeft());
        std::ranges::transform(waiting.sequence, draw.sequences[waiting.column].begin(),
                               [&](const Samples& samples) { return samples.Part(waiting.delivered, steps); });
        draw.starts[waiting.column] = starts;
        waiting.delivered += steps;
        lane.steps -= steps;
        room -= steps;
        if (waiting.StepsLeft() > 0) break;
        draw.endsSweep |= waiting.endsSweep;
        lane.queue.pop_front();
    }
}

}  // namespace CNTK::data
