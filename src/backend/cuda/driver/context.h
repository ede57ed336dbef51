// What all the calls on one GPU share.
#pragma once

#include <mutex>

#include "backend/cuda/driver.h"
#include "backend/cuda/driver/status.h"

namespace CNTK::backend::cuda {

/// The GPU's primary context, which the CUDA runtime uses too, so that the user's own code can share pointers with
/// ours. Nothing here is ever destroyed.
struct Context {
    CUcontext context = nullptr;
    CUstream stream = nullptr;
    cublasHandle_t blas = nullptr;  ///< Made at its first use, as is the next: they take time and memory.
    cudnnHandle_t dnn = nullptr;
    std::mutex handlesMutex;  ///< A handle serves one thread at a time.
};

/// Makes the context this thread's while it lives, and then restores the user's.
class Current {
public:
    explicit Current(const Context& context) { Check(cuCtxPushCurrent(context.context)); }
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    // It can fail only once CUDA has shut down.
    ~Current() { cuCtxPopCurrent(&m_popped); }

private:
    CUcontext m_popped = nullptr;
};

/// Machine code for a compute capability, such as 90.
std::string CompileToCubin(const std::string& source, int capability);

void MultiplyWithBlas(Context& context, const Product& product);

std::unique_ptr<ConvolutionPlan> PlanWithDnn(Context& context, const ConvolutionShape& shape);

}  // namespace CNTK::backend::cuda
