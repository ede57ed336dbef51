#include "tensor/sparse.h"

#include <algorithm>
#include <limits>

#include "core/data_type.h"
#include "core/platform/floating_point.h"

namespace CNTK::detail {
namespace {

constexpr size_t kMaxIndex = std::numeric_limits<SparseIndexType>::max();

SparseIndexType AsIndex(size_t count) {
    if (count > kMaxIndex) Reject("A sparse array holds at most {} non-zeros.", kMaxIndex);
    return static_cast<SparseIndexType>(count);
}

template <typename T>
void AppendValues(SparseEntries& to, std::span<const T> values) {
    const std::span<const std::byte> bytes = std::as_bytes(values);
    to.values.insert(to.values.end(), bytes.begin(), bytes.end());
}

}  // namespace

void RequireSparseSize(const ArrayState& array) {
    if (array.Rows() == 0 || std::max(array.Rows(), array.Columns()) > kMaxIndex)
        Reject("A sparse array needs 1 to {0} rows and at most {0} columns, but its shape is {1}.", kMaxIndex,
               array.shape);
    array.DenseBytes();  // Throws if the elements cannot be counted, or have no type.
}

SparseEntries NoEntries(StorageFormat format, size_t columns) {
    SparseEntries entries;
    if (format == StorageFormat::SparseCSC)
        entries.perColumn.assign(columns + 1, 0);
    else
        entries.perColumn.assign(columns, -1);
    return entries;
}

SparseEntries CheckedColumns(const ArrayState& array, const SparseIndexType* starts, const SparseIndexType* rows,
                             const void* values, size_t count) {
    if (starts == nullptr || (count > 0 && (rows == nullptr || values == nullptr)))
        Reject("Sparse NDArrayView {}: a buffer is null.", array.shape);
    SparseEntries entries;
    entries.perColumn.assign(starts, starts + array.Columns() + 1);
    if (starts[0] != 0 || entries.perColumn.back() != AsIndex(count) || !std::ranges::is_sorted(entries.perColumn))
        Reject("Sparse NDArrayView {}: the column starts must rise from 0 to the {} non-zeros.", array.shape, count);
    entries.perEntry.assign(rows, rows + count);
    for (const SparseIndexType row : entries.perEntry)
        if (row < 0 || std::cmp_greater_equal(row, array.Rows()))
            Reject("Sparse NDArrayView {}: the row index {} is out of range.", array.shape, row);
    AppendValues(entries, std::span(static_cast<const std::byte*>(values), count * DataTypeSize(array.type)));
    return entries;
}

void AppendColumns(SparseEntries& to, const ArrayState& from, size_t begin, size_t end) {
    const SparseEntries& source = from.storage->sparse;
    const size_t first = source.perColumn[begin], last = source.perColumn[end], size = DataTypeSize(from.type);
    for (size_t column = begin; column < end; ++column)
        to.perColumn.push_back(AsIndex(to.perEntry.size() + source.perColumn[column + 1] - first));
    to.perEntry.insert(to.perEntry.end(), source.perEntry.data() + first, source.perEntry.data() + last);
    AppendValues(to, std::span(source.values).subspan(first * size, (last - first) * size));
}

SparseEntries Compress(const ArrayState& dense, StorageFormat format) {
    const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
    const size_t rows = dense.Rows(), columns = dense.Columns();
    SparseEntries entries = NoEntries(format, columns);
    WithElementType(dense.type, [&]<typename T>(T) {
        const auto isZero = [](T value) { return static_cast<double>(value) == 0; };
        for (size_t index = 0; index < columns; ++index) {
            const std::span column(reinterpret_cast<const T*>(dense.Dense()) + index * rows, rows);
            if (format == StorageFormat::SparseCSC) {
                for (size_t row = 0; row < rows; ++row) {
                    if (isZero(column[row])) continue;
                    entries.perEntry.push_back(AsIndex(row));
                    AppendValues(entries, column.subspan(row, 1));
                }
                entries.perColumn[index + 1] = AsIndex(entries.perEntry.size());
            } else if (!std::ranges::all_of(column, isZero)) {
                entries.perColumn[index] = AsIndex(entries.perEntry.size());
                entries.perEntry.push_back(AsIndex(index));
                AppendValues(entries, column);
            }
        }
    });
    return entries;
}

void Expand(const ArrayState& sparse, std::byte* dense) {
    const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
    const SparseEntries& entries = sparse.OnHost().sparse;
    const size_t rows = sparse.Rows(), columns = sparse.Columns();
    std::fill_n(dense, sparse.DenseBytes(), std::byte{});
    WithElementType(sparse.type, [&]<typename T>(T) {
        const auto* values = reinterpret_cast<const T*>(entries.values.data());
        for (size_t index = 0; index < columns; ++index) {
            T* column = reinterpret_cast<T*>(dense) + index * rows;
            if (sparse.format == StorageFormat::SparseCSC) {
                for (SparseIndexType i = entries.perColumn[index]; i < entries.perColumn[index + 1]; ++i)
                    column[entries.perEntry[i]] = static_cast<T>(column[entries.perEntry[i]] + values[i]);
            } else if (entries.perColumn[index] >= 0) {
                std::copy_n(values + entries.perColumn[index] * rows, rows, column);
            }
        }
    });
}

}  // namespace CNTK::detail
