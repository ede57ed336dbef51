// The one pool of threads, which all callers share.
//
// A caller waits for work, never for threads. It claims pieces of its job just as the workers do, and the job ends when
// its pieces have. So a worker that is asleep, descheduled or serving another caller only helps less.
#pragma once

#include <cstdint>

namespace CNTK::detail {

struct ParallelJob {
    void (*run)(const void* work, std::int64_t piece);
    const void* work;
    std::int64_t pieces;
    int threads;  ///< The most that are worth waking, the caller's included.
};

/// Runs every piece once, and then passes on the first exception. Workers compute in the kernels' floating-point mode.
/// A piece may start a job of its own.
void RunInPool(const ParallelJob& job);

}  // namespace CNTK::detail
