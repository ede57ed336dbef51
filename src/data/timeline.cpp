#include "data/timeline.h"

#include "core/error.h"

namespace CNTK::data {
namespace {

size_t EndPosition(const MinibatchSourceConfig& configuration, size_t sweepSamples) {
    if (configuration.maxSamples == MinibatchSource::FullDataSweep) return sweepSamples;
    const bool sweepsAreLimited = configuration.maxSweeps <= SIZE_MAX / sweepSamples;
    return std::min(configuration.maxSamples, sweepsAreLimited ? configuration.maxSweeps * sweepSamples : SIZE_MAX);
}

}  // namespace

Timeline::Timeline(std::unique_ptr<Corpus> corpus, const MinibatchSourceConfig& configuration)
    : m_corpus(std::move(corpus)),
      m_window{configuration.randomizationWindowInChunks, configuration.randomizationWindowInSamples},
      m_seed(configuration.randomizationSeed),
      m_needsSingleSamples(configuration.isFrameModeEnabled),
      m_needsEqualLengths(configuration.truncationLength > 0),
      m_loaded(m_corpus->Index().size()) {
    for (const auto& chunk : m_corpus->Index()) m_sweepSamples += SampleCount(chunk);
    m_end = EndPosition(configuration, m_sweepSamples);
    BeginSweep(0);
}

Draw Timeline::Next(size_t samples, Worker worker) {
    Draw draw;
    const bool isDealtNoChunk = m_window.Shuffles() && worker.rank >= m_loaded.size();
    if (isDealtNoChunk) return draw;
    for (size_t taken = 0; taken < samples && m_position < m_end;) {
        if (CurrentBelongsTo(worker)) {
            if (taken > 0 && CurrentLength() > samples - taken) break;
            draw.sequences.push_back(ReadCurrent());
            draw.starts.push_back(true);
            taken += CurrentLength();
        }
        draw.endsSweep |= Advance();
    }
    // The rest of a shuffled sweep may be the other workers' chunks, and then this minibatch is the one that ends it.
    while (m_window.Shuffles() && m_cursor > 0 && m_position < m_end && !CurrentBelongsTo(worker))
        draw.endsSweep |= Advance();
    return draw;
}

void Timeline::Seek(size_t position) {
    BeginSweep(position / m_sweepSamples);
    while (m_position < position) Advance();
}

// A shuffled sweep deals whole chunks, so that a worker parses only its share of the data.
bool Timeline::CurrentBelongsTo(Worker worker) const {
    const size_t turn =
        m_window.Shuffles() ? m_order.turnOfChunk[Current().chunk] : m_sweep * m_order.places.size() + m_cursor;
    return turn % worker.count == worker.rank;
}

Sequence Timeline::ReadCurrent() {
    std::shared_ptr<const Chunk>& chunk = m_loaded[Current().chunk];
    if (!chunk) chunk = m_corpus->Load(Current().chunk);
    Sequence sequence = chunk->Get(Current().sequence);
    CheckLengths(sequence);
    return sequence;
}

void Timeline::CheckLengths(const Sequence& sequence) const {
    if (!m_needsSingleSamples && !m_needsEqualLengths) return;
    const size_t needed = m_needsSingleSamples ? 1 : sequence.front().Count();
    for (const StreamInformation& stream : Streams()) {
        if (sequence[stream.m_id].Count() == needed) continue;
        detail::Fail("{}: the stream '{}' has {} samples, but {} needs {} in every stream.",
                     m_corpus->Locate(Current()), detail::Utf8(stream.m_name), sequence[stream.m_id].Count(),
                     m_needsSingleSamples ? "frame mode" : "truncation", needed);
    }
}

bool Timeline::Advance() {
    const size_t chunk = Current().chunk;
    if (--m_sequencesLeft[chunk] == 0 && !m_order.windowHoldsAll) m_loaded[chunk].reset();
    m_position += CurrentLength();
    if (++m_cursor < m_order.places.size()) return false;
    BeginSweep(m_sweep + 1);
    return true;
}

void Timeline::BeginSweep(size_t sweep) {
    m_order = OrderSweep(m_corpus->Index(), m_window, m_seed + sweep);
    m_sweep = sweep;
    m_cursor = 0;
    m_position = sweep * m_sweepSamples;
    m_sequencesLeft.clear();
    for (const auto& chunk : m_corpus->Index()) m_sequencesLeft.push_back(chunk.size());
    if (!m_order.windowHoldsAll) std::ranges::fill(m_loaded, nullptr);
}

}  // namespace CNTK::data
