// cuBLAS's matrix products, with the limits that its manual sets on their arguments.
#include <cublas_v2.h>

#include "cuda/simulator/reference.h"

using namespace simulator;

namespace {

// op(X), of so many rows and columns. It has no elements if the leading dimension is too small.
Tensor Operand(const void* data, Element element, cublasOperation_t op, int rows, int columns, int leading,
               Index batchStride, int batch) {
    if (leading < (op == CUBLAS_OP_N ? rows : columns) || batchStride < 0) batch = 0;
    return TensorAt(data, element, {rows, columns, batch},
                    {op == CUBLAS_OP_N ? 1 : leading, op == CUBLAS_OP_N ? leading : 1, batchStride});
}

double Number(const void* number, Element element) {
    return CNTK::backend::reference::Read(TensorAt(number, element, {}, {}), 0);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.
cublasStatus_t cublasCreate(cublasHandle_t* handle) {
    *handle = TheOnly<cublasHandle_t>();
    return g_contextDepth > 0 ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t cublasSetStream(cublasHandle_t /*handle*/, cudaStream_t stream) {
    return stream == TheOnly<cudaStream_t>() ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t aOp, cublasOperation_t bOp, int m,
                                          int n, int k, const void* alpha, const void* aData, cudaDataType aType,
                                          int aLeading, long long aStride, const void* bData, cudaDataType bType,
                                          int bLeading, long long bStride, const void* beta, void* cData,
                                          cudaDataType cType, int cLeading, long long cStride, int batch,
                                          cublasComputeType_t computed, cublasGemmAlgo_t /*algorithm*/) {
    if (handle != TheOnly<cublasHandle_t>() || g_contextDepth == 0) return CUBLAS_STATUS_NOT_INITIALIZED;
    const Element element = computed == CUBLAS_COMPUTE_64F ? Element::Double : Element::Float;
    const cudaDataType type = element == Element::Double ? CUDA_R_64F : CUDA_R_32F;
    if (aType != type || bType != type || cType != type || Number(alpha, element) != 1)
        return CUBLAS_STATUS_NOT_SUPPORTED;

    std::vector operands = {Operand(aData, element, aOp, m, k, aLeading, aStride, batch),
                            Operand(bData, element, bOp, k, n, bLeading, bStride, batch)};
    const Tensor c = Operand(cData, element, CUBLAS_OP_N, m, n, cLeading, cStride, batch);
    if (!std::ranges::all_of(operands, IsOnDevice) || !IsOnDevice(c)) return CUBLAS_STATUS_INVALID_VALUE;
    if (Number(beta, element) != 0) operands.push_back(c);

    Device& device = Device::Instance();
    ++(computed == CUBLAS_COMPUTE_32F_FAST_TF32 ? device.counts.tf32Products : device.counts.products);
    device.Queue([=] { RunReference(CNTK::ir::MatMulOp{}, operands, c); });
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t aOp, cublasOperation_t bOp, int m, int n, int k,
                            const void* alpha, const void* a, cudaDataType aType, int aLeading, const void* b,
                            cudaDataType bType, int bLeading, const void* beta, void* c, cudaDataType cType,
                            int cLeading, cublasComputeType_t computed, cublasGemmAlgo_t algorithm) {
    return cublasGemmStridedBatchedEx(handle, aOp, bOp, m, n, k, alpha, a, aType, aLeading, 0, b, bType, bLeading, 0,
                                      beta, c, cType, cLeading, 0, 1, computed, algorithm);
}
// NOLINTEND(readability-identifier-naming)
