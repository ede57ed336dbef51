// What a deserializer gives the minibatch source. Shuffling, batching and checkpoints are built on this alone.
#pragma once

#include <cstdint>
#include <memory>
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
    size_t sequences, samples;
};

constexpr size_t kMaxDimension = INT32_MAX;

/// The sequences of each chunk. There is at least one chunk, and none is empty.
using CorpusIndex = std::vector<std::vector<SequenceEntry>>;

/// A sequence's place in the index.
struct Place {
    size_t chunk, sequence;
};

/// Sequences that are read from storage together.
class Chunk {
public:
    virtual ~Chunk() = default;
    /// The result may outlive the chunk.
    virtual Sequence Get(size_t sequence) const = 0;
};

/// Sequences, in chunks that can be loaded in any order.
class Corpus {
public:
    virtual ~Corpus() = default;
    /// A stream's id is its position.
    virtual const std::vector<StreamInformation>& Streams() const = 0;
    virtual const CorpusIndex& Index() const = 0;
    virtual std::shared_ptr<const Chunk> Load(size_t chunk) = 0;
    /// Where a person finds the sequence, for messages.
    virtual std::string Locate(Place place) const = 0;
};

}  // namespace CNTK::data
