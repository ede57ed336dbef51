#include "data/batching/truncation.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "core/error.h"
#include "data/corpus/options.h"

namespace CNTK::data {
namespace {

constexpr const wchar_t* kWaitingKey = L"waitingSequences";

// Every lane and column before the last one that a checkpoint names takes memory, even if it is empty.
constexpr size_t kMaxColumns = size_t{1} << 16;

/// A source's checkpoint is a flat dictionary of counts, so the sequences are numbered in their keys.
std::wstring Key(size_t sequence, const wchar_t* field) { return L"waiting" + std::to_wstring(sequence) + field; }

struct SavedSequence {
    size_t lane;
    bool endsSweep;
    size_t delivered, column;
};

/// By position: in the timeline's order, which is also each lane's, one pass finds them all.
std::map<size_t, SavedSequence> ReadWaiting(const Dictionary& checkpoint) {
    std::map<size_t, SavedSequence> saved;
    for (size_t i = 0; i < CountOption(checkpoint, kWaitingKey, 0); ++i) {
        const auto count = [&](const wchar_t* field) { return CountOption(checkpoint, Key(i, field)); };
        const size_t position = count(L"Position");
        saved[position] = {count(L"Lane"), FlagOption(checkpoint, Key(i, L"EndsSweep")), count(L"Delivered"),
                           count(L"Column")};
    }
    return saved;
}

}  // namespace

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

void Truncator::Save(Dictionary& checkpoint) const {
    size_t count = 0;
    for (size_t lane = 0; lane < m_lanes.size(); ++lane) {
        for (const Waiting& waiting : m_lanes[lane].queue) {
            checkpoint.Add(Key(count, L"Lane"), lane, Key(count, L"Position"), waiting.position,
                           Key(count, L"EndsSweep"), size_t{waiting.endsSweep}, Key(count, L"Delivered"),
                           waiting.delivered, Key(count, L"Column"), waiting.column);
            ++count;
        }
    }
    checkpoint[kWaitingKey] = count;
}

void Truncator::Restore(const Dictionary& checkpoint, Timeline& timeline) {
    const auto saved =
        detail::WithContext([&] { return ReadWaiting(checkpoint); }, [] { return "RestoreFromCheckpoint"; });
    std::vector<Lane> lanes;
    for (const auto& [position, entry] : saved) {
        timeline.Seek(position);
        const Waiting waiting{timeline.ReadCurrent(), position, entry.endsSweep, entry.delivered, entry.column};
        const size_t lane = entry.lane;
        if (timeline.Position() != position || waiting.sequence.empty() ||
            waiting.delivered >= waiting.sequence.front().Count() || std::max(lane, waiting.column) >= kMaxColumns)
            detail::Reject("RestoreFromCheckpoint: the sequence in lane {} does not fit this source's data.", lane);
        if (lane >= lanes.size()) lanes.resize(lane + 1);
        lanes[lane].queue.push_back(waiting);
        lanes[lane].steps += waiting.StepsLeft();
    }
    m_lanes = std::move(lanes);
}

bool Truncator::Refill(Lane& lane, Timeline& timeline, Worker worker) const {
    while (lane.steps <= m_length) {
        Draw next = timeline.Next(1, worker);
        if (next.sequences.empty()) return false;
        lane.queue.push_back({std::move(next.sequences.front()), next.position, next.endsSweep});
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
