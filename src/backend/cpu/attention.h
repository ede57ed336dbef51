// Attention whose keys and values pile up from call to call, as in generation.
#pragma once

#include <cstddef>
#include <vector>

#include "backend/backend.h"

namespace CNTK::backend::cpu {

/// The vectors of one head's steps so far, end to end.
struct CachedHead {
    std::vector<std::byte> keys, values;
};

/// By sequence, and then by head.
using KeyValueCache = std::vector<std::vector<CachedHead>>;

/// An AttentionOp's forward phase, which first appends the keys and values to the cache, and then reads them there. The
/// bias counts its steps from the start of the cache, must have them all, and repeats along axes of size 1.
void AttendWithCache(const ir::AttentionOp& op, const Launch& launch, KeyValueCache& cache);

}  // namespace CNTK::backend::cpu
