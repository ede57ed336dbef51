// All that the library asks of a BLAS. The module beside this header implements it, and uses nothing else of the
// library. It is loaded only on use, so other programs get neither a BLAS's size nor its threads.
#pragma once

namespace CNTK::backend::cpu {

/// c = a b, or c += a b. The matrices are column-major.
template <typename T>
struct BlasProduct {
    struct Factor {
        const T* data;
        int leading;
        bool isTransposed;
    };

    int m, n, k;
    Factor a, b;
    T* c;
    int cLeading;
    bool accumulates;
};

struct BlasModule {
    void (*sgemm)(const BlasProduct<float>&);
    void (*dgemm)(const BlasProduct<double>&);
};

}  // namespace CNTK::backend::cpu

extern "C" __attribute__((visibility("default"))) const CNTK::backend::cpu::BlasModule* CntkBlasModule();
