#include "backend/cpu/cblas/module.h"

#include <cblas.h>

#include <mutex>

// NOLINTBEGIN(readability-identifier-naming): the names are OpenBLAS's.
extern "C" [[gnu::weak]] int openblas_get_parallel();
#ifdef CNTK_PRIVATE_OPENBLAS
extern "C" int blas_thread_shutdown_();
#endif
// NOLINTEND(readability-identifier-naming)

namespace CNTK::backend::cpu {
namespace {

std::mutex g_oneAtATime;

template <typename T, auto Gemm>
void Multiply(const BlasProduct<T>& product) {
    // An OpenBLAS that was built without threads may share its buffers among callers, and mix up their products.
    std::unique_lock lock(g_oneAtATime, std::defer_lock);
    if (&openblas_get_parallel != nullptr && openblas_get_parallel() == 0) lock.lock();

    const auto form = [](const auto& factor) { return factor.isTransposed ? CblasTrans : CblasNoTrans; };
    Gemm(CblasColMajor, form(product.a), form(product.b), product.m, product.n, product.k, 1, product.a.data,
         product.a.leading, product.b.data, product.b.leading, product.accumulates ? 1 : 0, product.c,
         product.cLeading);
}

#ifdef CNTK_PRIVATE_OPENBLAS
// It has started its threads by the time that the module is handed out.
void EndItsThreads() {
    openblas_set_num_threads(1);
    blas_thread_shutdown_();
}
#else
void EndItsThreads() {}
#endif

constexpr BlasModule kModule = {Multiply<float, cblas_sgemm>, Multiply<double, cblas_dgemm>};

}  // namespace
}  // namespace CNTK::backend::cpu

const CNTK::backend::cpu::BlasModule* CntkBlasModule() {
    using namespace CNTK::backend::cpu;
    static std::once_flag once;
    std::call_once(once, EndItsThreads);
    return &kModule;
}
