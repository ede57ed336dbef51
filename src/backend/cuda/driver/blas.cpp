// The calls of cuBLAS.
#include "backend/cuda/driver/context.h"

namespace CNTK::backend::cuda {
namespace {

cublasOperation_t OperationOn(const Product::Factor& factor) { return factor.transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

template <typename T>
void Multiply(cublasHandle_t blas, const Product& p, cudaDataType type, cublasComputeType_t computed) {
    const T alpha = 1, beta = p.accumulates ? 1 : 0;
    if (p.batch == 1)
        Check(cublasGemmEx(blas, OperationOn(p.a), OperationOn(p.b), p.m, p.n, p.k, &alpha, p.a.data, type, p.a.leading,
                           p.b.data, type, p.b.leading, &beta, p.c, type, p.m, computed, CUBLAS_GEMM_DEFAULT));
    else
        Check(cublasGemmStridedBatchedEx(blas, OperationOn(p.a), OperationOn(p.b), p.m, p.n, p.k, &alpha, p.a.data,
                                         type, p.a.leading, p.a.batchStride, p.b.data, type, p.b.leading,
                                         p.b.batchStride, &beta, p.c, type, p.m, ir::Index{p.m} * p.n, p.batch,
                                         computed, CUBLAS_GEMM_DEFAULT));
}

}  // namespace

void MultiplyWithBlas(Context& context, const Product& product) {
    const Current current(context);
    const std::scoped_lock lock(context.handlesMutex);
    if (context.blas == nullptr) {
        cublasHandle_t blas = nullptr;
        Check(cublasCreate(&blas));
        Check(cublasSetStream(blas, context.stream));
        context.blas = blas;
    }
    if (product.isDouble) return Multiply<double>(context.blas, product, CUDA_R_64F, CUBLAS_COMPUTE_64F);
    Multiply<float>(context.blas, product, CUDA_R_32F,
                    product.allowsTf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F);
}

}  // namespace CNTK::backend::cuda
