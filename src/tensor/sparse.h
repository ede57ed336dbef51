// Conversions to and from the sparse formats.
#pragma once

#include "tensor/array_state.h"

namespace CNTK::detail {

/// Throws unless the format's 32-bit indices can count the array's rows and columns.
void RequireSparseSize(const ArrayState& array);

/// An all-zero matrix.
SparseEntries NoEntries(StorageFormat format, size_t columns);

/// Copies a user's compressed columns, and throws if they contradict each other or the shape.
SparseEntries CheckedColumns(const ArrayState& array, const SparseIndexType* starts, const SparseIndexType* rows,
                             const void* values, size_t count);

/// Appends the columns from `begin` to `end` of a SparseCSC array to compressed columns.
void AppendColumns(SparseEntries& to, const ArrayState& from, size_t begin, size_t end);

/// The non-zero elements, or columns, of a dense array.
SparseEntries Compress(const ArrayState& dense, StorageFormat format);

/// Writes all the elements of a sparse array. Entries at one place add up.
void Expand(const ArrayState& sparse, std::byte* dense);

}  // namespace CNTK::detail
