#include "backend/cpu/cblas/module.h"

#include <cblas.h>

namespace CNTK::backend::cpu {
namespace {

template <typename T, auto Gemm>
void Multiply(const BlasProduct<T>& product) {
    const auto form = [](const auto& factor) { return factor.isTransposed ? CblasTrans : CblasNoTrans; };
    Gemm(CblasColMajor, form(product.a), form(product.b), product.m, product.n, product.k, 1, product.a.data,
         product.a.leading, product.b.data, product.b.leading, product.accumulates ? 1 : 0, product.c,
         product.cLeading);
}

constexpr BlasModule kModule = {Multiply<float, cblas_sgemm>, Multiply<double, cblas_dgemm>};

}  // namespace
}  // namespace CNTK::backend::cpu

const CNTK::backend::cpu::BlasModule* CntkBlasModule() { return &CNTK::backend::cpu::kModule; }
