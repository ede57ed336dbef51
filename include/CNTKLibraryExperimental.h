// The interface for deserializers that a program writes itself. The built-in source shuffles and batches their data.
#pragma once

#include <climits>

#include "CNTKLibrary.h"

namespace CNTK {

using ChunkIdType = unsigned int;
/// The largest id of a chunk, and the largest length of a sequence.
constexpr ChunkIdType ChunkIdMax = UINT_MAX;
constexpr unsigned int SequenceLenMax = UINT_MAX;

/// Matches a sequence with those of other deserializers.
struct SequenceKey {
    SequenceKey() = default;
    /// Takes the fields in their order.
    SequenceKey(size_t sequence, unsigned int sample) : m_sequence(sequence), m_sample(sample) {}

    size_t m_sequence = 0;      ///< The sequence's id.
    unsigned int m_sample = 0;  ///< A sample within it. The built-in source does not look at this.
};

/// What is known about a sequence without reading it.
struct SequenceInfo {
    size_t m_indexInChunk;           ///< What `Chunk::GetSequence` takes.
    unsigned int m_numberOfSamples;  ///< What it counts toward a minibatch's size. With 0, it is left out.
    ChunkIdType m_chunkId;           ///< The chunk that holds it.
    SequenceKey m_key;               ///< Its id.
};

/// What is known about a chunk without reading it.
struct ChunkInfo {
    ChunkIdType m_id;            ///< What the deserializer's members take.
    size_t m_numberOfSamples;    ///< In all its sequences.
    size_t m_numberOfSequences;  ///< How many those are.
};

/// One stream of one sequence. Derive from DenseSequenceData or SparseSequenceData.
struct CNTK_API SequenceDataBase {
    /// Takes the number of samples, and whether they could be read.
    SequenceDataBase(unsigned int samples, bool isValid) : m_numberOfSamples(samples), m_isValid(isValid) {}
    virtual ~SequenceDataBase() = default;

    /// The shape of one sample. It has as many elements as the stream's or, if that has free dimensions, binds them.
    virtual const NDShape& GetSampleShape() = 0;
    /// The samples' elements end to end, or their non-zeros, in the stream's element type.
    virtual const void* GetDataBuffer() = 0;

    unsigned int m_numberOfSamples;              ///< How many samples there are.
    DataType m_elementType = DataType::Unknown;  ///< Unknown, or that of the stream.
    bool m_isValid;                              ///< If false, the source throws.
    SequenceKey m_key;                           ///< The sequence's id.
    std::shared_ptr<uint8_t> m_holdingBuffer;    ///< May keep the elements alive.
};

/// The data of a dense stream.
struct CNTK_API DenseSequenceData : SequenceDataBase {
    /// As for the base.
    DenseSequenceData(unsigned int samples = 0, bool isValid = true) : SequenceDataBase(samples, isValid) {}
};

/// The data of a sparse stream.
struct CNTK_API SparseSequenceData : SequenceDataBase {
    /// As for the base.
    SparseSequenceData(unsigned int samples = 0, bool isValid = true) : SequenceDataBase(samples, isValid) {}

    SparseIndexType* m_indices = nullptr;      ///< Each non-zero's index within its sample.
    std::vector<SparseIndexType> m_nnzCounts;  ///< Each sample's number of non-zeros.
    SparseIndexType m_totalNnzCount = 0;       ///< Their sum.
};

using SequenceDataPtr = std::shared_ptr<SequenceDataBase>;
using DenseSequenceDataPtr = std::shared_ptr<DenseSequenceData>;
using SparseSequenceDataPtr = std::shared_ptr<SparseSequenceData>;

/// Sequences that are read from storage together. The source copies them, and then lets the chunk go.
class CNTK_API Chunk {
public:
    virtual ~Chunk() = default;

    /// Appends the sequence's data for each stream, in the order of `DataDeserializer::StreamInfos`.
    virtual void GetSequence(size_t index, std::vector<SequenceDataPtr>& streams) = 0;
    /// Appends the chunk's sequences. The built-in source does not call this, and the base throws `std::logic_error`.
    virtual void SequenceInfos(std::vector<SequenceInfo>& sequences);

protected:
    Chunk() = default;
};

using ChunkPtr = std::shared_ptr<Chunk>;

/// A kind of data. A source may call it on any thread, but makes one call at a time.
class CNTK_API DataDeserializer {
public:
    virtual ~DataDeserializer() = default;

    /// The streams, each with a name, a storage format, an element type and a sample shape. Where the shape has free
    /// dimensions, or is unknown, each sequence gives its own.
    virtual std::vector<StreamInformation> StreamInfos() = 0;
    /// The chunks, which are the units of reading and of the shuffling window.
    virtual std::vector<ChunkInfo> ChunkInfos() = 0;
    /// Appends the chunk's sequences, which must be the same at every call.
    virtual void SequenceInfosForChunk(ChunkIdType chunk, std::vector<SequenceInfo>& sequences) = 0;
    /// Finds the sequence with another's key. The built-in source does not call this: it matches keys itself.
    virtual bool GetSequenceInfo(const SequenceInfo& primary, SequenceInfo& found) = 0;
    /// Reads a chunk. What this throws comes out of the `GetNextMinibatch` that needs the chunk.
    virtual ChunkPtr GetChunk(ChunkIdType chunk) = 0;

protected:
    DataDeserializer() = default;
};

using DataDeserializerPtr = std::shared_ptr<DataDeserializer>;

/// Makes the built-in source for the configuration's files, of which there may be none, followed by `deserializers`.
CNTK_API MinibatchSourcePtr CreateCompositeMinibatchSource(const MinibatchSourceConfig& configuration,
                                                           const std::vector<DataDeserializerPtr>& deserializers);

}  // namespace CNTK
