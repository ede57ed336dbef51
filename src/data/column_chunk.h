// The usual form of a chunk in memory: each stream's samples, end to end.
#pragma once

#include "data/corpus.h"

namespace CNTK::data {

/// One stream of a chunk.
class Column {
public:
    explicit Column(DataType type) : m_width(DataTypeSize(type)) {}

    /// `rows` is null for a dense sample. Neither pointer need be aligned.
    void AddSample(size_t entries, const void* values, const void* rows = nullptr) {
        Append(m_values, values, entries * m_width);
        if (rows) Append(m_rows, rows, entries * sizeof(SparseIndexType));
        m_sampleStarts.push_back(m_sampleStarts.back() + entries);
    }
    void AddDenseSamples(size_t samples, size_t dimension, const void* values);
    /// Throws `std::runtime_error` unless the counts add up to `entries`, and all rows are below `dimension`.
    void AddSparseSamples(std::span<const SparseIndexType> counts, std::span<const SparseIndexType> rows,
                          size_t dimension, const void* values);

    /// The samples since the last sequence was closed.
    size_t OpenSamples() const { return m_sampleStarts.size() - 1 - m_sequenceStarts.back(); }
    void CloseSequence() { m_sequenceStarts.push_back(m_sampleStarts.size() - 1); }

    void ShrinkToFit();
    Samples Get(size_t sequence, std::shared_ptr<const void> owner) const;

private:
    static void Append(std::vector<std::byte>& bytes, const void* more, size_t size) {
        bytes.insert(bytes.end(), static_cast<const std::byte*>(more), static_cast<const std::byte*>(more) + size);
    }

    size_t m_width;
    std::vector<size_t> m_sequenceStarts = {0};  ///< In samples.
    std::vector<size_t> m_sampleStarts = {0};    ///< In entries.
    std::vector<std::byte> m_values, m_rows;
};

std::vector<Column> ColumnsFor(const std::vector<StreamInformation>& streams);

/// `lengths` are those of the sequences' entries.
std::shared_ptr<const Chunk> MakeChunk(std::vector<Column> columns, std::vector<size_t> lengths);

}  // namespace CNTK::data
