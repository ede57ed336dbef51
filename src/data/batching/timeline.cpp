#include "data/batching/timeline.h"

#include <algorithm>
#include <utility>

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

/// Whether every worker finds a chunk of its own in the window, and none gets a sixteenth less than another.
bool ChunksComeOutEven(std::span<const ChunkSize> sizes, const SweepOrder& order, Window window, size_t workers) {
    const size_t largest = std::ranges::max(sizes, {}, &ChunkSize::samples).samples;
    if (std::min(sizes.size(), std::max(window.chunks, window.samples / largest)) < workers) return false;
    std::vector<size_t> shares(workers);
    for (size_t turn = 0; turn < sizes.size(); ++turn) shares[turn % workers] += sizes[order.ChunkAt(turn)].samples;
    const auto [least, most] = std::ranges::minmax(shares);
    return most - least <= most / 16;
}

bool HaveEqualShapes(const Samples& left, const Samples& right) { return !left.shape || *left.shape == *right.shape; }

}  // namespace

Timeline::Timeline(std::unique_ptr<Corpus> corpus, const MinibatchSourceConfig& configuration)
    : m_corpus(std::move(corpus)),
      m_total(Total(*m_corpus)),
      m_window(WindowFor(*m_corpus, configuration)),
      m_seed(configuration.randomizationSeed),
      m_end(EndPosition(configuration, m_total.samples)),
      m_needsSingleSamples(configuration.isFrameModeEnabled),
      m_needsEqualLengths(configuration.truncationLength > 0),
      m_order(m_corpus->Sizes(), m_window, m_seed),
      m_cache(*m_corpus, LoadingThreads(*m_corpus, configuration.isMultithreaded),
              KeepsAllChunks(*m_corpus, m_window)) {
    m_cache.BeginSweep(m_seed);
}

Draw Timeline::Next(size_t samples, Worker worker) {
    const bool isInStep = worker.count > 1 && m_window.Shuffles() && !DealsChunks(worker.count);
    const size_t start = m_position;
    try {
        return isInStep ? NextInStep(samples, worker) : NextAlone(samples, worker);
    } catch (...) {
        Seek(start);  // A caller that tries again must not miss what had been drawn.
        throw;
    }
}

Draw Timeline::NextAlone(size_t samples, Worker worker) {
    Draw draw;
    const size_t share = worker.ShareOf(samples), start = m_position;
    for (size_t taken = 0; taken < share && m_position < m_end; draw.endsSweep |= Advance()) {
        if (CurrentOwner(worker.count) != worker.rank) continue;
        const size_t length = LoadCurrent(share - taken, worker);
        if (taken > 0 && length > share - taken) break;
        const Taken outcome = Take(draw);
        if (outcome == Taken::OtherShape) break;
        if (outcome == Taken::Yes) taken += length;
    }
    // Passing the others' part of this minibatch brings all workers to one position, if their sequences are equally
    // long. And if the rest of the sweep is the others' chunks, this minibatch is the one that ends it.
    const auto isOver = [&] { return DealsChunks(worker.count) ? m_order.Cursor() > 0 : m_position - start < samples; };
    while (m_position < m_end && CurrentOwner(worker.count) != worker.rank && isOver()) draw.endsSweep |= Advance();
    return draw;
}

Draw Timeline::NextInStep(size_t samples, Worker worker) {
    Draw draw;
    const size_t share = (samples - 1) / worker.count + 1, start = m_position;
    std::vector<size_t> taken(worker.count);
    for (; m_position < m_end; draw.endsSweep |= Advance()) {
        const size_t owner = CurrentOwner(worker.count), total = m_position - start;
        const bool isOwn = owner == worker.rank, mayEnd = taken[owner] > 0 && !draw.sequences.empty();
        const auto exceeds = [&](size_t more) {
            return mayEnd && (taken[owner] + more > share || total + more > samples);
        };
        if (exceeds(1)) break;
        const size_t length = isOwn ? LoadCurrent(share, worker) : m_cache.Length(m_order.Current());
        if (exceeds(length) || (isOwn && Take(draw) == Taken::OtherShape)) break;
        taken[owner] += length;
    }
    return draw;
}

size_t Timeline::LoadCurrent(size_t samples, Worker worker) {
    const Place place = m_order.Current();
    if (m_order.TurnOf(place.chunk) >= m_turnsReadAhead) ReadAhead(samples, worker);
    return m_cache.Get(place.chunk).Length(place.sequence);
}

Timeline::Taken Timeline::Take(Draw& draw) {
    Sequence sequence = ReadCurrent();
    m_unreadableInARow = sequence.empty() ? m_unreadableInARow + 1 : 0;
    if (m_unreadableInARow > 2 * m_total.sequences)
        detail::Fail("{}: no sequence has been readable for two sweeps.", m_corpus->Locate(m_order.Current()));
    if (sequence.empty()) return Taken::Unreadable;
    if (!draw.sequences.empty() && !std::ranges::equal(sequence, draw.sequences.front(), HaveEqualShapes))
        return Taken::OtherShape;
    draw.sequences.push_back(std::move(sequence));
    draw.starts.push_back(true);
    draw.position = m_position;
    return Taken::Yes;
}

void Timeline::ReadAhead(size_t samples, Worker worker) {
    const std::vector<ChunkSize>& sizes = m_corpus->Sizes();
    const size_t wanted = std::min(std::min(samples, m_total.samples) * worker.count, SamplesLeft());
    if (wanted == 0) return;
    size_t end = m_order.WindowEnd();
    for (size_t beyond = 0; beyond < wanted && end < sizes.size(); ++end) beyond += sizes[m_order.ChunkAt(end)].samples;
    for (size_t& turn = m_turnsReadAhead; turn < end; ++turn) {
        const size_t chunk = m_order.ChunkAt(turn);
        const size_t owners = DealsChunks(worker.count) ? 1 : sizes[chunk].sequences;
        const size_t firstOwner = Owner(worker.count, turn, m_order.StartOf(turn));
        if ((worker.rank + worker.count - firstOwner) % worker.count < owners) m_cache.Prefetch(chunk);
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

bool Timeline::DealsChunks(size_t workers) {
    if (workers == 1 || !m_window.Shuffles()) return false;
    if (std::exchange(m_dealtWorkers, workers) != workers)
        m_dealsChunks = ChunksComeOutEven(m_corpus->Sizes(), m_order, m_window, workers);
    return m_dealsChunks;
}

size_t Timeline::Owner(size_t workers, size_t turn, size_t cursor) {
    return (DealsChunks(workers) ? turn : m_sweep * m_total.sequences + cursor) % workers;
}

size_t Timeline::CurrentOwner(size_t workers) {
    return workers == 1 ? 0 : Owner(workers, m_order.TurnOf(m_order.Current().chunk), m_order.Cursor());
}

void Timeline::CheckLengths(const Sequence& sequence) const {
    if (sequence.empty() || (!m_needsSingleSamples && !m_needsEqualLengths)) return;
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
    m_turnsReadAhead = m_dealtWorkers = 0;
}

}  // namespace CNTK::data
