// What a deserializer gives the minibatch source. Shuffling, batching and checkpoints are built on this alone.
#pragma once

#include <cstdint>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "cntk/minibatch.h"

namespace CNTK::data {

/// A run of one stream's samples. A sample is a run of entries: a sparse one's non-zeros, or the leading elements of
/// a dense one, whose other elements are zero.
struct Samples {
    std::span<const size_t> starts;         ///< Each sample's first entry, and then the end of the last.
    const std::byte* values = nullptr;      ///< By entry, in the stream's element type.
    const SparseIndexType* rows = nullptr;  ///< By entry; sparse streams only.
    std::shared_ptr<const void> owner;
    size_t overlap = 0;              ///< A dense sample goes on for so many entries past the next one's start.
    const NDShape* shape = nullptr;  ///< Of each sample, if the stream leaves that to its sequences.

    size_t Count() const { return starts.empty() ? 0 : starts.size() - 1; }
    Samples Part(size_t first, size_t count) const {
        return {starts.subspan(first, count + 1), values, rows, owner, overlap, shape};
    }
};

/// The samples of each stream. The default for a stream stands for no samples.
using Sequence = std::vector<Samples>;

/// What is known about a sequence without reading it.
struct SequenceEntry {
    std::uint64_t key;  ///< Matches it with the sequences of other deserializers.
    size_t length;      ///< What it counts toward a minibatch's size: at least 1.
};

struct ChunkSize {
    size_t sequences = 0, samples = 0;

    void Add(size_t length) { *this = {sequences + 1, samples + length}; }
    bool operator==(const ChunkSize&) const = default;
};

inline ChunkSize SizeOf(std::span<const SequenceEntry> entries) {
    ChunkSize size;
    for (const SequenceEntry& entry : entries) size.Add(entry.length);
    return size;
}

inline std::vector<size_t> LengthsOf(std::span<const SequenceEntry> entries) {
    std::vector<size_t> lengths;
    lengths.reserve(entries.size());
    for (const SequenceEntry& entry : entries) lengths.push_back(entry.length);
    return lengths;
}

/// The most elements that a sample may have.
constexpr size_t kMaxDimension = INT32_MAX;

/// Whether a stream with this layout leaves the shape of its samples, or some of it, to each sequence.
inline bool IsFree(const NDShape& layout) { return layout.IsUnknown() || layout.HasUnboundDimension(); }

/// A sequence's place in a corpus.
struct Place {
    size_t chunk, sequence;
};

/// Sequences that are read from storage together.
class Chunk {
public:
    /// The lengths are those of the sequences' entries.
    explicit Chunk(std::vector<size_t> lengths) : m_lengths(std::move(lengths)) {}
    virtual ~Chunk() = default;

    size_t Length(size_t sequence) const { return m_lengths[sequence]; }
    ChunkSize Size() const { return {m_lengths.size(), std::reduce(m_lengths.begin(), m_lengths.end())}; }
    /// Only the thread that uses the source calls this. The result may outlive the chunk. It has no streams if the
    /// sequence cannot be read and that is tolerated.
    virtual Sequence Get(size_t sequence) const = 0;

private:
    std::vector<size_t> m_lengths;
};

enum class CorpusKind {
    Memory,   ///< One chunk, which costs nothing to load.
    Records,  ///< Chunks that are the same whenever they are loaded.
    Images,   ///< A chunk is one sequence, which is slow to decode and comes out anew in every sweep.
};

/// Sequences, in chunks that can be loaded in any order, and by several threads at once.
class Corpus {
public:
    virtual ~Corpus() = default;
    virtual CorpusKind Kind() const { return CorpusKind::Records; }
    /// Whether `Entries` and `Load` run the user's code. Then they are called one at a time, under no lock.
    virtual bool CallsUser() const { return false; }
    /// If not, the keys only count the sequences from 0, and nothing would show that one is missing in between.
    virtual bool HasIds() const { return true; }
    /// Whether the sequences are speech, which frame mode takes apart.
    virtual bool HasUtterances() const { return false; }
    /// Whether each sequence is one dense sample, to be repeated to the length that the leading corpus gives it.
    virtual bool Broadcasts() const { return false; }
    /// Tells the first of a source's corpora that its chunks will be shuffled. It may regroup them, or refuse.
    virtual void Lead() {}

    /// A stream's id is its position.
    const std::vector<StreamInformation>& Streams() const { return m_streams; }
    /// There is at least one chunk, and none is empty.
    const std::vector<ChunkSize>& Sizes() const { return m_sizes; }

    /// The chunk's sequences. This is asked for seldom, so they may be found anew rather than kept.
    virtual std::vector<SequenceEntry> Entries(size_t chunk) const = 0;
    /// `seed` is the sweep's, for what is random.
    virtual std::shared_ptr<const Chunk> Load(size_t chunk, std::uint64_t seed) = 0;
    /// Where a person finds the sequence, for messages.
    virtual std::string Locate(Place place) const = 0;

protected:
    void AddStream(StreamInformation stream) {
        stream.m_id = m_streams.size();
        m_streams.push_back(std::move(stream));
    }

    std::vector<StreamInformation> m_streams;
    std::vector<ChunkSize> m_sizes;
};

}  // namespace CNTK::data
