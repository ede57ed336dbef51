#include "data/corpus/frame_corpus.h"

#include <algorithm>

namespace CNTK::data {
namespace {

/// Where each utterance begins among a chunk's frames.
class FrameIndex {
public:
    explicit FrameIndex(const std::vector<SequenceEntry>& utterances) {
        m_starts.reserve(utterances.size() + 1);
        for (const SequenceEntry& utterance : utterances) m_starts.push_back(m_starts.back() + utterance.length);
    }

    size_t Utterances() const { return m_starts.size() - 1; }
    size_t StartOf(size_t utterance) const { return m_starts[utterance]; }
    size_t UtteranceOf(size_t frame) const { return std::ranges::upper_bound(m_starts, frame) - m_starts.begin() - 1; }

private:
    std::vector<size_t> m_starts = {0};
};

class FrameChunk final : public Chunk {
public:
    FrameChunk(std::shared_ptr<const Chunk> utterances, FrameIndex index)
        : Chunk(std::vector<size_t>(utterances->Size().samples, 1)),
          m_utterances(std::move(utterances)),
          m_index(std::move(index)),
          m_fetched(m_index.Utterances()) {}

    Sequence Get(size_t frame) const override {
        const size_t utterance = m_index.UtteranceOf(frame);
        if (m_fetched[utterance].empty()) m_fetched[utterance] = m_utterances->Get(utterance);
        Sequence streams = m_fetched[utterance];
        // A stream of another length is left empty, which the timeline reports with its place.
        for (Samples& samples : streams)
            samples = samples.Count() == m_utterances->Length(utterance)
                          ? samples.Part(frame - m_index.StartOf(utterance), 1)
                          : Samples{};
        return streams;
    }

private:
    std::shared_ptr<const Chunk> m_utterances;
    FrameIndex m_index;
    mutable std::vector<Sequence> m_fetched;  ///< Getting an utterance may take as long as it is.
};

class FrameCorpus final : public Corpus {
public:
    explicit FrameCorpus(std::unique_ptr<Corpus> utterances) : m_utterances(std::move(utterances)) {
        m_streams = m_utterances->Streams();
        for (const ChunkSize& size : m_utterances->Sizes()) m_sizes.push_back({size.samples, size.samples});
    }

    CorpusKind Kind() const override { return m_utterances->Kind(); }
    bool CallsUser() const override { return m_utterances->CallsUser(); }

    std::vector<SequenceEntry> Entries(size_t chunk) const override {
        std::vector<SequenceEntry> frames;
        for (const SequenceEntry& utterance : m_utterances->Entries(chunk))
            frames.insert(frames.end(), utterance.length, {utterance.key, 1});
        return frames;
    }

    std::shared_ptr<const Chunk> Load(size_t chunk, std::uint64_t seed) override {
        return std::make_shared<FrameChunk>(m_utterances->Load(chunk, seed), FrameIndex(m_utterances->Entries(chunk)));
    }

    std::string Locate(Place place) const override {
        const FrameIndex index(m_utterances->Entries(place.chunk));
        return m_utterances->Locate({place.chunk, index.UtteranceOf(place.sequence)});
    }

private:
    std::unique_ptr<Corpus> m_utterances;
};

}  // namespace

std::unique_ptr<Corpus> SplitIntoFrames(std::unique_ptr<Corpus> utterances) {
    return std::make_unique<FrameCorpus>(std::move(utterances));
}

}  // namespace CNTK::data
