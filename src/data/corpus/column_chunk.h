// The usual form of a chunk in memory: each stream's samples, end to end.
#pragma once

#include "data/corpus/corpus.h"
#include "data/corpus/growing_array.h"

namespace CNTK::data {

/// One stream of a chunk.
class Column {
public:
    explicit Column(DataType type);

    /// Where the next sample may be written in place, for `KeepSample`.
    template <typename Element>
    Element* RoomForValues(size_t entries) {
        return reinterpret_cast<Element*>(m_values.Room(entries * m_width));
    }
    SparseIndexType* RoomForRows(size_t entries) { return m_rows.Room(entries); }
    void KeepSample(size_t entries, bool isSparse) {
        m_values.Keep(entries * m_width);
        m_rows.Keep(isSparse ? entries : 0);
        CloseSample(entries);
    }

    /// `values` need not be aligned.
    void AddDenseSamples(size_t samples, size_t dimension, const void* values);
    /// Throws `std::runtime_error` unless the counts add up to the number of rows, and each row is below `dimension`.
    void AddSparseSamples(std::span<const SparseIndexType> counts, std::span<const SparseIndexType> rows,
                          size_t dimension, const void* values);

    size_t LastSampleEntries() const { return m_sampleStarts.Items().back() - m_sampleStarts.Items().last(2).front(); }
    /// The samples since the last sequence was closed.
    size_t OpenSamples() const { return SampleCount() - m_sequenceStarts.Items().back(); }
    void CloseSequence() { m_sequenceStarts.Append(SampleCount()); }
    /// For every sequence of a stream whose layout is free.
    void CloseSequence(const NDShape& sample) {
        m_shapes.push_back(sample);
        CloseSequence();
    }

    void ShrinkToFit();
    Samples Get(size_t sequence, std::shared_ptr<const void> owner) const;

private:
    size_t SampleCount() const { return m_sampleStarts.Items().size() - 1; }
    void CloseSample(size_t entries) { m_sampleStarts.Append(m_sampleStarts.Items().back() + entries); }

    size_t m_width;
    GrowingArray<size_t> m_sequenceStarts;  ///< In samples.
    GrowingArray<size_t> m_sampleStarts;    ///< In entries.
    GrowingArray<std::byte> m_values;
    GrowingArray<SparseIndexType> m_rows;
    std::vector<NDShape> m_shapes;
};

std::vector<Column> ColumnsFor(const std::vector<StreamInformation>& streams);

/// `lengths` are those of the sequences' entries.
std::shared_ptr<const Chunk> MakeChunk(std::vector<Column> columns, std::vector<size_t> lengths);

}  // namespace CNTK::data
