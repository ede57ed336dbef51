#include "data/column_chunk.h"

#include <algorithm>
#include <numeric>

#include "core/error.h"

namespace CNTK::data {
namespace {

class ColumnChunk final : public Chunk, public std::enable_shared_from_this<ColumnChunk> {
public:
    ColumnChunk(std::vector<Column> columns, std::vector<size_t> lengths)
        : m_columns(std::move(columns)), m_lengths(std::move(lengths)) {
        for (Column& column : m_columns) column.ShrinkToFit();
    }

    size_t Length(size_t sequence) const { return m_lengths[sequence]; }

    Sequence Get(size_t sequence) const override {
        Sequence streams;
        streams.reserve(m_columns.size());
        for (const Column& column : m_columns) streams.push_back(column.Get(sequence, shared_from_this()));
        return streams;
    }

private:
    std::vector<Column> m_columns;
    std::vector<size_t> m_lengths;
};

}  // namespace

void Column::AddDenseSamples(size_t samples, size_t dimension, const void* values) {
    Append(m_values, values, samples * dimension * m_width);
    for (size_t sample = 0; sample < samples; ++sample) m_sampleStarts.push_back(m_sampleStarts.back() + dimension);
}

void Column::AddSparseSamples(std::span<const SparseIndexType> counts, std::span<const SparseIndexType> rows,
                              size_t dimension, const void* values) {
    if (std::ranges::any_of(counts, [](SparseIndexType count) { return count < 0; }) ||
        std::accumulate(counts.begin(), counts.end(), size_t{0}) != rows.size())
        detail::Fail("the samples' counts of non-zeros do not add up to {}.", rows.size());
    for (const SparseIndexType row : rows)
        if (row < 0 || std::cmp_greater_equal(row, dimension))
            detail::Fail("the index {} is outside its dimension, {}.", row, dimension);
    Append(m_values, values, rows.size() * m_width);
    Append(m_rows, rows.data(), rows.size_bytes());
    for (const SparseIndexType count : counts) m_sampleStarts.push_back(m_sampleStarts.back() + count);
}

void Column::ShrinkToFit() {
    m_values.shrink_to_fit();
    m_rows.shrink_to_fit();
}

Samples Column::Get(size_t sequence, std::shared_ptr<const void> owner) const {
    const size_t first = m_sequenceStarts[sequence], count = m_sequenceStarts[sequence + 1] - first;
    return {std::span(m_sampleStarts).subspan(first, count + 1), m_values.data(),
            reinterpret_cast<const SparseIndexType*>(m_rows.data()), std::move(owner)};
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
