// Turns the statuses of NVIDIA's libraries into exceptions.
#pragma once

#include <cublas_v2.h>
#include <cuda.h>
#include <cudnn.h>
#include <fmt/core.h>
#include <nvrtc.h>

#include <source_location>
#include <stdexcept>

namespace CNTK::backend::cuda {

inline const char* Explain(CUresult status) {
    const char* text = nullptr;
    return cuGetErrorString(status, &text) == CUDA_SUCCESS ? text : "an unknown error";
}
inline const char* Explain(cublasStatus_t status) { return cublasGetStatusString(status); }
inline const char* Explain(cudnnStatus_t status) { return cudnnGetErrorString(status); }
inline const char* Explain(nvrtcResult status) { return nvrtcGetErrorString(status); }

/// All four libraries report success as zero.
template <typename Status>
void Check(Status status, const std::source_location& where = std::source_location::current()) {
    if (status == Status{}) return;
    throw std::runtime_error(
        fmt::format("CUDA reports \"{}\" at {}:{}", Explain(status), where.file_name(), where.line()));
}

}  // namespace CNTK::backend::cuda
