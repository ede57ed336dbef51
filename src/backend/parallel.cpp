#include "backend/parallel.h"

#include <omp.h>

#include <exception>
#include <mutex>

#include "cntk/settings.h"

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

namespace CNTK::backend {

#ifdef __x86_64__
FlushDenormals::FlushDenormals() : m_previous(_mm_getcsr()) {
    _mm_setcsr(m_previous | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
}
FlushDenormals::~FlushDenormals() { _mm_setcsr(m_previous); }
#else
// AArch64 handles denormals at full speed.
FlushDenormals::FlushDenormals() = default;
FlushDenormals::~FlushDenormals() = default;
#endif

namespace {

// Not inlined, or Clang would make every caller join OpenMP's runtime, even one that works alone.
[[gnu::noinline]] void RunOnTeam(int shares, void (*run)(const void*, int), const void* work) {
    std::exception_ptr failure;
    std::mutex failureMutex;
    // Always the whole team: libgomp ends the threads that a smaller one leaves out, and must then start them again.
#pragma omp parallel num_threads(static_cast<int>(GetMaxNumCPUThreads()))
    try {
        const FlushDenormals mode;
        for (int share = omp_get_thread_num(); share < shares; share += omp_get_num_threads()) run(work, share);
    } catch (...) {
        const std::scoped_lock lock(failureMutex);
        if (!failure) failure = std::current_exception();
    }
    if (failure) std::rethrow_exception(failure);
}

}  // namespace

void RunShares(int shares, void (*run)(const void*, int), const void* work) {
    if (shares != 1) return RunOnTeam(shares, run, work);
    const FlushDenormals mode;
    run(work, 0);
}

}  // namespace CNTK::backend
