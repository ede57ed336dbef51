// Reductions, in passes that each shorten the list of terms.
#pragma once

#include "backend/cuda/arguments.h"
#include "backend/cuda/cuda_gpu.h"

namespace CNTK::backend::cuda {

class Reducer {
public:
    /// `method` is one of Part's, in device/reduce.cuh.
    Reducer(CudaGpu& gpu, ir::Element element, std::string_view method);

    /// Reduces x along the axes where y has size 1. The order of the terms depends only on the sizes and strides.
    void operator()(const ir::Tensor& x, const ir::Tensor& y) const;

private:
    void RunPasses(ReduceArguments arguments, size_t elementBytes) const;

    CudaGpu& m_gpu;
    bool m_findsPositions;
    KernelCache::Handle m_kernel;
};

}  // namespace CNTK::backend::cuda
