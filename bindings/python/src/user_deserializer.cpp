#include "user_deserializer.h"

#include <numeric>

#include "bindings.h"

namespace CNTK::python {
namespace {

using Lengths = std::vector<unsigned>;

/// One stream of a chunk: all its samples end to end, and how many each sequence has.
using Column = std::pair<NDArrayViewPtr, Lengths>;

// Points into its column, which the chunk keeps.
template <typename Base>
struct Samples final : Base {
    Samples(unsigned count, const NDShape& sample) : Base(count), shape(sample) {}

    const NDShape& GetSampleShape() override { return shape; }
    const void* GetDataBuffer() override { return data; }

    NDShape shape;
    const void* data = nullptr;
};

template <typename T>
SequenceDataPtr SequenceOf(const NDArrayView& column, const NDShape& sample, size_t first, unsigned count) {
    if (!column.IsSparse()) {
        auto dense = std::make_shared<Samples<DenseSequenceData>>(count, sample);
        dense->data = column.DataBuffer<T>() + first * sample.TotalSize();
        return dense;
    }
    const auto [values, starts, indices, total] = column.SparseCSCDataBuffers<T>();
    auto sparse = std::make_shared<Samples<SparseSequenceData>>(count, sample);
    sparse->data = values + starts[first];
    sparse->m_indices = const_cast<SparseIndexType*>(indices + starts[first]);
    sparse->m_totalNnzCount = starts[first + count] - starts[first];
    for (size_t i = first; i < first + count; ++i) sparse->m_nnzCounts.push_back(starts[i + 1] - starts[i]);
    return sparse;
}

class PythonChunk final : public Chunk {
public:
    PythonChunk(const std::vector<StreamInformation>& streams, std::vector<Column> columns)
        : m_streams(streams), m_columns(std::move(columns)) {
        for (const auto& [data, lengths] : m_columns)
            std::exclusive_scan(lengths.begin(), lengths.end(), std::back_inserter(m_firsts.emplace_back()), size_t{0});
    }

    /// What each sequence counts for: its longest stream, unless one defines the size.
    Lengths Sizes() const {
        Lengths sizes(m_columns.at(0).second.size());
        for (size_t stream = 0; stream < m_streams.size(); ++stream) {
            const Lengths& lengths = m_columns.at(stream).second;
            if (m_streams[stream].m_definesMbSize) return lengths;
            for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = std::max(sizes[i], lengths.at(i));
        }
        return sizes;
    }

    void GetSequence(size_t index, std::vector<SequenceDataPtr>& streams) override {
        for (size_t stream = 0; stream < m_streams.size(); ++stream) {
            const auto& [data, lengths] = m_columns[stream];
            const auto sequenceOf = data->GetDataType() == DataType::Double ? SequenceOf<double> : SequenceOf<float>;
            streams.push_back(
                sequenceOf(*data, m_streams[stream].m_sampleLayout, m_firsts[stream].at(index), lengths[index]));
        }
    }

private:
    std::vector<StreamInformation> m_streams;
    std::vector<Column> m_columns;
    std::vector<std::vector<size_t>> m_firsts;
};

class PythonDeserializer final : public DataDeserializer {
public:
    explicit PythonDeserializer(nb::handle self) : m_owner(self) {
        for (const StreamFields& fields : m_owner.Call<std::vector<StreamFields>>("_stream_fields"))
            m_streams.push_back(StreamFrom(fields));
    }

    std::vector<StreamInformation> StreamInfos() override { return m_streams; }

    // Python's deserializers do not tell their sizes, so each chunk is read once for that.
    std::vector<ChunkInfo> ChunkInfos() override {
        std::vector<ChunkInfo> chunks;
        size_t firstId = 0;
        for (ChunkIdType id = 0, count = m_owner.Call<ChunkIdType>("_chunk_count"); id < count; ++id) {
            const Lengths& sizes = m_index.emplace_back(firstId, Read(id)->Sizes()).second;
            chunks.push_back({id, std::accumulate(sizes.begin(), sizes.end(), size_t{0}), sizes.size()});
            firstId += sizes.size();
        }
        return chunks;
    }

    void SequenceInfosForChunk(ChunkIdType chunk, std::vector<SequenceInfo>& sequences) override {
        const auto& [firstId, sizes] = m_index.at(chunk);
        for (size_t i = 0; i < sizes.size(); ++i) sequences.push_back({i, sizes[i], chunk, {firstId + i, 0}});
    }

    bool GetSequenceInfo(const SequenceInfo& /*primary*/, SequenceInfo& /*found*/) override { return false; }

    ChunkPtr GetChunk(ChunkIdType id) override {
        const std::shared_ptr<PythonChunk> chunk = Read(id);
        if (chunk->Sizes() != m_index.at(id).second)
            RuntimeError("UserDeserializer: get_chunk(%u) must give sequences of the same lengths at every call.", id);
        return chunk;
    }

private:
    std::shared_ptr<PythonChunk> Read(ChunkIdType id) const {
        const BackgroundCall scope;
        return std::make_shared<PythonChunk>(m_streams, m_owner.Call<std::vector<Column>>("_columns", id));
    }

    Owner m_owner;
    std::vector<StreamInformation> m_streams;
    std::vector<std::pair<size_t, Lengths>> m_index;  // Each chunk's first id, and its sequences' sizes.
};

}  // namespace

DataDeserializerPtr DeserializerInPython(nb::handle deserializer) {
    return std::make_shared<PythonDeserializer>(deserializer);
}

}  // namespace CNTK::python
