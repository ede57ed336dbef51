// A program's own DataDeserializer as a corpus. Nothing that it returns is taken on trust.
#include <algorithm>

#include "CNTKLibraryExperimental.h"
#include "core/error.h"
#include "core/platform/floating_point.h"
#include "data/batching/composite_source.h"
#include "data/corpus/column_chunk.h"

namespace CNTK {
namespace data {
namespace {

using detail::Fail;
using detail::Utf8;

bool FitsFreeLayout(const NDShape& shape, const NDShape& layout) {
    const auto fits = [](size_t size, size_t declared) { return size == declared || IsFree({declared}); };
    return !IsFree(shape) && (layout.IsUnknown() || std::ranges::equal(shape.Dimensions(), layout.Dimensions(), fits));
}

void CheckData(const SequenceDataBase& data, const NDShape& shape, const StreamInformation& stream) {
    if (data.m_elementType != DataType::Unknown && data.m_elementType != stream.m_elementType)
        Fail("its elements are {}, not {}.", data.m_elementType, stream.m_elementType);
    const NDShape& layout = stream.m_sampleLayout;
    if (IsFree(layout) ? !FitsFreeLayout(shape, layout) : shape.TotalSize() != layout.TotalSize())
        Fail("its samples have the shape {}, not {}.", shape, layout);
    if (shape.TotalSize() == 0 || shape.TotalSize() > kMaxDimension)
        Fail("a sample must have from 1 to {} elements, not the shape {}.", kMaxDimension, shape);
}

void AddDense(const SequenceDataBase& data, const void* values, size_t dimension, Column& column) {
    if (dynamic_cast<const SparseSequenceData*>(&data)) Fail("it is sparse, but the stream is dense.");
    if (!values && data.m_numberOfSamples > 0) Fail("its buffer is null.");
    column.AddDenseSamples(data.m_numberOfSamples, dimension, values);
}

void AddSparse(const SequenceDataBase& data, const void* values, size_t dimension, Column& column) {
    const auto* sparse = dynamic_cast<const SparseSequenceData*>(&data);
    if (!sparse) Fail("it is not a SparseSequenceData.");
    if (sparse->m_nnzCounts.size() != data.m_numberOfSamples || sparse->m_totalNnzCount < 0)
        Fail("it has {} samples, but {} counts of non-zeros, for a total of {}.", data.m_numberOfSamples,
             sparse->m_nnzCounts.size(), sparse->m_totalNnzCount);
    const size_t entries = sparse->m_totalNnzCount;
    if (entries > 0 && (!values || !sparse->m_indices)) Fail("its buffer or its indices are null.");
    column.AddSparseSamples(sparse->m_nnzCounts, {sparse->m_indices, entries}, dimension, values);
}

/// The user's members are called outside the checks, so that what they throw gets no context.
template <typename Context>
void AddSequence(const SequenceDataPtr& data, const StreamInformation& stream, Column& column, const Context& context) {
    if (!data) Fail("{}: its data is null.", context());
    if (!data->m_isValid) Fail("{}: it is marked as not valid.", context());
    const NDShape shape = data->GetSampleShape();
    detail::WithContext([&] { CheckData(*data, shape, stream); }, context);
    const void* values = data->GetDataBuffer();
    const auto add = stream.m_storageFormat == StorageFormat::Dense ? AddDense : AddSparse;
    detail::WithContext([&] { add(*data, values, shape.TotalSize(), column); }, context);
    IsFree(stream.m_sampleLayout) ? column.CloseSequence(shape) : column.CloseSequence();
}

std::vector<SequenceEntry> EntriesOf(const std::vector<SequenceInfo>& sequences) {
    std::vector<SequenceEntry> entries;
    entries.reserve(sequences.size());
    for (const SequenceInfo& sequence : sequences)
        entries.push_back({sequence.m_key.m_sequence, sequence.m_numberOfSamples});
    return entries;
}

class UserCorpus final : public Corpus {
public:
    explicit UserCorpus(DataDeserializerPtr deserializer) : m_deserializer(std::move(deserializer)) {
        if (!m_deserializer) detail::Reject("MinibatchSource: a DataDeserializer is null.");
        for (const StreamInformation& stream : m_deserializer->StreamInfos()) AddStream(stream);
        for (const ChunkInfo& chunk : m_deserializer->ChunkInfos()) {
            const ChunkSize size = SizeOf(EntriesOf(SequencesOf(chunk.m_id)));
            if (size.sequences == 0) continue;
            m_ids.push_back(chunk.m_id);
            m_sizes.push_back(size);
        }
        if (m_streams.empty() || m_sizes.empty())
            detail::Reject("MinibatchSource: a DataDeserializer has no streams or no samples.");
    }

    bool CallsUser() const override { return true; }

    std::vector<SequenceEntry> Entries(size_t chunk) const override {
        const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Host);
        return EntriesOf(UnchangedSequences(chunk));
    }

    std::shared_ptr<const Chunk> Load(size_t chunk, std::uint64_t) override {
        const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Host);
        const ChunkPtr loaded = m_deserializer->GetChunk(m_ids[chunk]);
        if (!loaded) Fail("DataDeserializer: chunk {} is null.", m_ids[chunk]);
        std::vector<Column> columns = ColumnsFor(m_streams);
        std::vector<size_t> lengths;
        for (const SequenceInfo& sequence : UnchangedSequences(chunk)) {
            std::vector<SequenceDataPtr> data;
            loaded->GetSequence(sequence.m_indexInChunk, data);
            AddStreams(data, {chunk, lengths.size()}, columns);
            lengths.push_back(sequence.m_numberOfSamples);
        }
        return MakeChunk(std::move(columns), std::move(lengths));
    }

    std::string Locate(Place place) const override {
        return fmt::format("DataDeserializer, chunk {}, sequence {}", m_ids[place.chunk], place.sequence);
    }

private:
    std::vector<SequenceInfo> SequencesOf(ChunkIdType id) const {
        std::vector<SequenceInfo> sequences;
        m_deserializer->SequenceInfosForChunk(id, sequences);
        std::erase_if(sequences, [](const SequenceInfo& sequence) { return sequence.m_numberOfSamples == 0; });
        return sequences;
    }

    std::vector<SequenceInfo> UnchangedSequences(size_t chunk) const {
        std::vector<SequenceInfo> sequences = SequencesOf(m_ids[chunk]);
        if (SizeOf(EntriesOf(sequences)) != m_sizes[chunk])
            Fail("DataDeserializer: the sequences of chunk {} have changed.", m_ids[chunk]);
        return sequences;
    }

    void AddStreams(const std::vector<SequenceDataPtr>& data, Place place, std::vector<Column>& columns) const {
        if (data.size() != m_streams.size())
            Fail("{}: it has data for {} streams, not {}.", Locate(place), data.size(), m_streams.size());
        for (const StreamInformation& stream : m_streams)
            AddSequence(data[stream.m_id], stream, columns[stream.m_id],
                        [&] { return fmt::format("{}, stream '{}'", Locate(place), Utf8(stream.m_name)); });
    }

    DataDeserializerPtr m_deserializer;
    std::vector<ChunkIdType> m_ids;
};

}  // namespace
}  // namespace data

void Chunk::SequenceInfos(std::vector<SequenceInfo>&) {
    detail::Throw<std::logic_error>("Chunk::SequenceInfos: this chunk does not list its sequences.");
}

MinibatchSourcePtr CreateCompositeMinibatchSource(const MinibatchSourceConfig& configuration,
                                                  const std::vector<DataDeserializerPtr>& deserializers) {
    data::Corpora parts;
    for (const DataDeserializerPtr& deserializer : deserializers)
        parts.push_back(std::make_unique<data::UserCorpus>(deserializer));
    return data::CreateSource(configuration, std::move(parts));
}

}  // namespace CNTK
