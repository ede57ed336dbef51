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
    std::span<const size_t> starts;  ///< Each sample's first entry, and then the end of the last.
    const std::byte* values;         ///< By entry, in the stream's element type.
    const SparseIndexType* rows;     ///< By entry; sparse streams only.
    std::shared_ptr<const void> owner;

    size_t Count() const { return starts.empty() ? 0 : starts.size() - 1; }
    Samples Part(size_t first, size_t count) const { return {starts.subspan(first, count + 1), values, rows, owner}; }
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

/// The most elements that a sample may have.
constexpr size_t kMaxDimension = INT32_MAX;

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
    /// Only the thread that uses the source calls this. The result may outlive the chunk.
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
