#include "data/batching/timeline.h"

#include "core/error.h"

namespace CNTK::data {
namespace {

ChunkSize Total(const Corpus& corpus) {
    ChunkSize total;
    for (const ChunkSize& size : corpus.Sizes())
        total = {total.sequences + size.sequences, total.samples + size.samples};
    return total;
}

size_t EndPosition(const MinibatchSourceConfig& configuration, size_t sweepSamples) {
    if (configuration.maxSamples == MinibatchSource::FullDataSweep) return sweepSamples;
    const bool sweepsAreLimited = configuration.maxSweeps <= SIZE_MAX / sweepSamples;
    return std::min(configuration.maxSamples, sweepsAreLimited ? configuration.maxSweeps * sweepSamples : SIZE_MAX);
}

Window WindowFor(const Corpus& corpus, const MinibatchSourceConfig& configuration) {
    const Window window{configuration.randomizationWindowInChunks, configuration.randomizationWindowInSamples};
    // Shuffling the chunks shuffles single images fully. A window would only hold them in memory.
    return window.Shuffles() && corpus.Kind() == CorpusKind::Images ? Window{.chunks = 1} : window;
}

size_t LoadingThreads(const Corpus& corpus, const Internal::Optional<bool>& isMultithreaded) {
    // The user's code takes one call at a time. It may also need a lock that the source's thread holds while it waits
    // for a chunk, and then it can only run on that thread.
    if (corpus.CallsUser()) return !isMultithreaded.IsInitialized() || isMultithreaded.Get() ? 1 : 0;
    const bool usesAll = isMultithreaded.IsInitialized() ? isMultithreaded.Get() : corpus.Kind() == CorpusKind::Images;
    return usesAll ? GetMaxNumCPUThreads() : 1;
}

bool KeepsAllChunks(const Corpus& corpus, Window window) {
    return corpus.Kind() != CorpusKind::Images &&
           (std::max<size_t>(window.chunks, 1) >= corpus.Sizes().size() || window.samples >= Total(corpus).samples);
}

}  // namespace

Timeline::Timeline(std::unique_ptr<Corpus> corpus, const MinibatchSourceConfig& configuration)
    : m_corpus(std::move(corpus)),
      m_total(Total(*m_corpus)),
      m_window(WindowFor(*m_corpus, configuration)),
      m_seed(configuration.randomizationSeed),
      m_end(EndPosition(configuration, m_total.samples)),
      // Whole chunks are dealt so that a worker parses only its share of the data.
      m_dealsChunks(m_window.Shuffles() && m_corpus->Kind() != CorpusKind::Memory),
      m_needsSingleSamples(configuration.isFrameModeEnabled),
      m_needsEqualLengths(configuration.truncationLength > 0),
      m_order(m_corpus->Sizes(), m_window, m_seed),
      m_cache(*m_corpus, LoadingThreads(*m_corpus, configuration.isMultithreaded),
              KeepsAllChunks(*m_corpus, m_window)) {
    m_cache.BeginSweep(m_seed);
}

Draw Timeline::Next(size_t samples, Worker worker) {
    Draw draw;
    if (m_dealsChunks && worker.rank >= m_corpus->Sizes().size()) return draw;
    for (size_t taken = 0; taken < samples && m_position < m_end;) {
        if (CurrentBelongsTo(worker)) {
            if (m_order.TurnOf(m_order.Current().chunk) >= m_turnsReadAhead) ReadAhead(samples - taken, worker);
            const size_t length = m_cache.Get(m_order.Current().chunk).Length(m_order.Current().sequence);
            if (taken > 0 && length > samples - taken) break;
            draw.sequences.push_back(ReadCurrent());
            draw.starts.push_back(true);
            draw.position = m_position;
            taken += length;
        }
        draw.endsSweep |= Advance();
    }
    // The rest of a sweep may be the other workers' chunks, and then this minibatch is the one that ends it.
    while (m_dealsChunks && m_order.Cursor() > 0 && m_position < m_end && !CurrentBelongsTo(worker))
        draw.endsSweep |= Advance();
    return draw;
}

void Timeline::ReadAhead(size_t samples, Worker worker) {
    const std::vector<ChunkSize>& sizes = m_corpus->Sizes();
    const size_t wanted = std::min(std::min(samples, m_total.samples) * worker.count, SamplesLeft());
    if (wanted == 0) return;
    size_t end = m_order.WindowEnd();
    for (size_t beyond = 0; beyond < wanted && end < sizes.size(); ++end) beyond += sizes[m_order.ChunkAt(end)].samples;
    for (size_t& turn = m_turnsReadAhead; turn < end; ++turn) {
        const size_t chunk = m_order.ChunkAt(turn);
        if (IsDealt(worker, turn, m_order.StartOf(turn), sizes[chunk].sequences)) m_cache.Prefetch(chunk);
    }
}

void Timeline::Seek(size_t position) {
    constexpr size_t kMaxPosition = size_t{1} << 62;
    if (position > kMaxPosition) detail::Reject("RestoreFromCheckpoint: no source reaches the position {}.", position);
    const size_t sweep = position / m_total.samples;
    if (sweep != m_sweep || position < m_position) BeginSweep(sweep);
    while (m_position < position) Advance();
}

Sequence Timeline::ReadCurrent() {
    Sequence sequence = m_cache.Get(m_order.Current().chunk).Get(m_order.Current().sequence);
    CheckLengths(sequence);
    return sequence;
}

bool Timeline::IsDealt(Worker worker, size_t turn, size_t cursor, size_t count) const {
    if (worker.count == 1) return true;
    if (m_dealsChunks) return turn % worker.count == worker.rank;
    const size_t firstRank = (m_sweep * m_total.sequences + cursor) % worker.count;
    return (worker.rank + worker.count - firstRank) % worker.count < count;
}

bool Timeline::CurrentBelongsTo(Worker worker) const {
    return IsDealt(worker, m_order.TurnOf(m_order.Current().chunk), m_order.Cursor(), 1);
}

void Timeline::CheckLengths(const Sequence& sequence) const {
    if (!m_needsSingleSamples && !m_needsEqualLengths) return;
    const size_t needed = m_needsSingleSamples ? 1 : std::max<size_t>(1, sequence.front().Count());
    for (const StreamInformation& stream : Streams()) {
        if (sequence[stream.m_id].Count() == needed) continue;
        detail::Fail("{}: the stream '{}' has {} samples, but {} needs {} in every stream.",
                     m_corpus->Locate(m_order.Current()), detail::Utf8(stream.m_name), sequence[stream.m_id].Count(),
                     m_needsSingleSamples ? "frame mode" : "truncation", needed);
    }
}

bool Timeline::Advance() {
    m_position += m_cache.Length(m_order.Current());
    m_cache.Leave(m_order.Current().chunk);
    if (m_order.Advance()) return false;
    BeginSweep(m_sweep + 1);
    return true;
}

void Timeline::BeginSweep(size_t sweep) {
    m_order = SweepOrder(m_corpus->Sizes(), m_window, m_seed + sweep);
    m_cache.BeginSweep(m_seed + sweep);
    m_sweep = sweep;
    m_position = sweep * m_total.samples;
    m_turnsReadAhead = 0;
}

}  // namespace CNTK::data
