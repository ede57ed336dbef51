// Exact sums of arrays over the workers.
#pragma once

#include <vector>

#include "cntk/array.h"
#include "distributed/transport.h"

namespace CNTK::distributed {

/// Sums writable, dense arrays in place. Those below `packBytes` travel together.
void SumDense(Transport& transport, const std::vector<NDArrayViewPtr>& arrays, size_t packBytes);

/// The same for SparseBlockCol arrays. Each ends up with the columns that any worker had.
void SumSparse(Transport& transport, const std::vector<NDArrayViewPtr>& arrays, size_t packBytes);

}  // namespace CNTK::distributed
