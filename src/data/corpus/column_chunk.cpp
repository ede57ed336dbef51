#include "data/corpus/column_chunk.h"

#include <algorithm>
#include <numeric>

#include "core/error.h"

namespace CNTK::data {
namespace {

class ColumnChunk final : public Chunk, public std::enable_shared_from_this<ColumnChunk> {
public:
    ColumnChunk(std::vector<Column> columns, std::vector<size_t> lengths)
        : Chunk(std::move(lengths)), m_columns(std::move(columns)) {
        for (Column& column : m_columns) column.ShrinkToFit();
    }

    Sequence Get(size_t sequence) const override {
        Sequence streams;
        streams.reserve(m_columns.size());
        for (const Column& column : m_columns) streams.push_back(column.Get(sequence, shared_from_this()));
        return streams;
    }

private:
    std::vector<Column> m_columns;
};

}  // namespace

Column::Column(DataType type) : m_width(DataTypeSize(type)) {
    m_sequenceStarts.Append(0);
    m_sampleStarts.Append(0);
}

void Column::AddDenseSamples(size_t samples, size_t dimension, const void* values) {
    m_values.Append({static_cast<const std::byte*>(values), samples * dimension * m_width});
    for (size_t sample = 0; sample < samples; ++sample) CloseSample(dimension);
}

void Column::AddSparseSamples(std::span<const SparseIndexType> counts, std::span<const SparseIndexType> rows,
                              size_t dimension, const void* values) {
    if (std::ranges::any_of(counts, [](SparseIndexType count) { return count < 0; }) ||
        std::accumulate(counts.begin(), counts.end(), size_t{0}) != rows.size())
        detail::Fail("the samples' counts of non-zeros do not add up to {}.", rows.size());
    for (const SparseIndexType row : rows)
        if (row < 0 || std::cmp_greater_equal(row, dimension))
            detail::Fail("the index {} is outside its dimension, {}.", row, dimension);
    m_values.Append({static_cast<const std::byte*>(values), rows.size() * m_width});
    m_rows.Append(rows);
    for (const SparseIndexType count : counts) CloseSample(count);
}

void Column::ShrinkToFit() {
    m_sequenceStarts.ShrinkToFit();
    m_sampleStarts.ShrinkToFit();
    m_values.ShrinkToFit();
    m_rows.ShrinkToFit();
}

Samples Column::Get(size_t sequence, std::shared_ptr<const void> owner) const {
    const size_t first = m_sequenceStarts.Items()[sequence], count = m_sequenceStarts.Items()[sequence + 1] - first;
    return {.starts = m_sampleStarts.Items().subspan(first, count + 1),
            .values = m_values.Items().data(),
            .rows = m_rows.Items().data(),
            .owner = std::move(owner),
            .shape = m_shapes.empty() ? nullptr : &m_shapes[sequence]};
}

std::vector<Column> ColumnsFor(const std::vector<StreamInformation>& streams) {
    std::vector<Column> columns;
    columns.reserve(streams.size());
    for (const StreamInformation& stream : streams) columns.emplace_back(stream.m_elementType);
    return columns;
}

std::shared_ptr<const Chunk> MakeChunk(std::vector<Column> columns, std::vector<size_t> lengths) {
    return std::make_shared<ColumnChunk>(std::move(columns), std::move(lengths));
}

}  // namespace CNTK::data
