// Values as a corpus.
#include <algorithm>

#include "core/error.h"
#include "data/batching/composite_source.h"
#include "data/corpus/column_chunk.h"
#include "tensor/array_state.h"
#include "tensor/batch.h"

namespace CNTK {
namespace data {
namespace {

using detail::Reject;

detail::Batch ReadSequences(const ValuePtr& value) {
    if (!value) Reject("its Value is null.");
    const NDShape& shape = value->Shape();
    if (shape.Rank() < 2) Reject("its shape {} is not [sample x steps x sequences].", shape);
    detail::Batch batch = detail::ReadBatch(*value, shape.SubShape(0, shape.Rank() - 2), 2);
    if (std::ranges::count(batch.starts, false) > 0) Reject("it continues a sequence from elsewhere.");
    return batch;
}

Column CopyDense(const NDArrayView& array, const detail::Batch& batch) {
    const size_t dimension = batch.sample.TotalSize(), sampleBytes = dimension * DataTypeSize(array.GetDataType());
    Column column(array.GetDataType());
    for (size_t i = 0; i < batch.lengths.size(); ++i) {
        column.AddDenseSamples(batch.lengths[i], dimension, array.State().Dense() + i * batch.steps * sampleBytes);
        column.CloseSequence();
    }
    return column;
}

Column CopySparse(const NDArrayView& array, const detail::Batch& batch) {
    if (batch.sample.Rank() != 1) Reject("a sparse sample must have one axis, not the shape {}.", batch.sample);
    const NDArrayViewPtr matrix = detail::InFormat(array, StorageFormat::SparseCSC);
    const detail::SparseEntries& entries = matrix->State().storage->sparse;
    const size_t width = DataTypeSize(array.GetDataType());
    Column column(array.GetDataType());
    for (size_t i = 0; i < batch.lengths.size(); ++i) {
        for (size_t sample = i * batch.steps; sample < i * batch.steps + batch.lengths[i]; ++sample) {
            const SparseIndexType first = entries.perColumn[sample], count = entries.perColumn[sample + 1] - first;
            column.AddSparseSamples({&count, 1}, std::span(entries.perEntry).subspan(first, count), batch.sample[0],
                                    entries.values.data() + first * width);
        }
        column.CloseSequence();
    }
    return column;
}

class MemoryCorpus final : public Corpus {
public:
    explicit MemoryCorpus(const std::map<std::wstring, ValuePtr>& streams) {
        std::vector<Column> columns;
        std::vector<size_t> lengths;
        for (const auto& stream : streams)
            detail::WithContext([&] { columns.push_back(Copy(stream.first, stream.second, lengths)); },
                                [&] { return fmt::format("stream '{}'", detail::Utf8(stream.first)); });
        if (lengths.empty()) Reject("there must be at least one stream and one sequence.");
        if (const auto empty = std::ranges::find(lengths, 0); empty != lengths.end())
            Reject("sequence {} has no sample in any stream.", empty - lengths.begin());
        m_chunk = MakeChunk(std::move(columns), std::move(lengths));
        m_sizes = {m_chunk->Size()};
    }

    CorpusKind Kind() const override { return CorpusKind::Memory; }
    bool HasIds() const override { return false; }

    std::vector<SequenceEntry> Entries(size_t) const override {
        std::vector<SequenceEntry> entries(m_sizes.front().sequences);
        for (size_t i = 0; i < entries.size(); ++i) entries[i] = {i, m_chunk->Length(i)};
        return entries;
    }

    std::shared_ptr<const Chunk> Load(size_t, std::uint64_t) override { return m_chunk; }
    std::string Locate(Place place) const override { return fmt::format("sequence {} in memory", place.sequence); }

private:
    /// Raises `longest` to the stream's lengths.
    Column Copy(const std::wstring& name, const ValuePtr& value, std::vector<size_t>& longest) {
        const detail::Batch batch = ReadSequences(value);
        if (m_streams.empty()) longest.resize(batch.lengths.size());
        if (batch.lengths.size() != longest.size())
            Reject("it has {} sequences, but '{}' has {}.", batch.lengths.size(),
                   detail::Utf8(m_streams.front().m_name), longest.size());
        for (size_t i = 0; i < longest.size(); ++i) longest[i] = std::max(longest[i], batch.lengths[i]);
        AddStream({.m_name = name,
                   .m_storageFormat = value->IsSparse() ? StorageFormat::SparseCSC : StorageFormat::Dense,
                   .m_elementType = value->GetDataType(),
                   .m_sampleLayout = batch.sample});
        return value->IsSparse() ? CopySparse(*value->Data(), batch) : CopyDense(*value->Data(), batch);
    }

    std::shared_ptr<const Chunk> m_chunk;
};

}  // namespace
}  // namespace data

MinibatchSourcePtr InMemoryMinibatchSource(const std::map<std::wstring, ValuePtr>& streams, size_t maxSamples,
                                           bool randomize) {
    MinibatchSourceConfig configuration({}, randomize);
    configuration.maxSamples = maxSamples;
    return InMemoryMinibatchSource(streams, configuration);
}

MinibatchSourcePtr InMemoryMinibatchSource(const std::map<std::wstring, ValuePtr>& streams,
                                           const MinibatchSourceConfig& configuration) {
    // A Value may be of the user's own class, whose code has no place in WithContext.
    std::map<std::wstring, ValuePtr> plain;
    for (const auto& [name, value] : streams)
        plain[name] = value ? std::make_shared<Value>(value->Data(), value->Mask()) : nullptr;
    data::Corpora parts;
    parts.push_back(detail::WithContext([&] { return std::make_unique<data::MemoryCorpus>(plain); },
                                        [] { return "MinibatchSource"; }));
    return data::CreateSource(configuration, std::move(parts));
}

}  // namespace CNTK
