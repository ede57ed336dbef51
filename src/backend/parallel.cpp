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

void RunShares(int shares, void (*run)(const void*, int), const void* work) {
    if (shares == 1) {
        const FlushDenormals mode;
        return run(work, 0);
    }
    std::exception_ptr failure;
    std::mutex failureMutex;
    // Always the whole team: libgomp ends the threads that a smaller one leaves out, and would have to start them
    // again.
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

}  // namespace CNTK::backend
