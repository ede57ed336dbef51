// Kernels with one thread for each position of tensors of one shape.
#pragma once

#include "backend/cuda/cuda_gpu.h"

namespace CNTK::backend::cuda {

/// The text does not depend on sizes or strides, so one compiled kernel serves wherever the expression recurs.
class Elementwise {
public:
    /// The body reads and writes `cell.At<Type>(tensor)`. `rank` is the most axes of a size other than 1.
    Elementwise(CudaGpu& gpu, size_t tensors, size_t rank, const std::string& body);

    /// Neighbouring threads take neighbouring elements of the leader, which is one of the tensors.
    void Run(std::span<const ir::Tensor> tensors, const ir::Tensor& leader) const;

private:
    CudaGpu& m_gpu;
    size_t m_axes;
    KernelCache::Handle m_kernel;
};

/// Copies between any strides, and converts.
class Copier {
public:
    Copier(CudaGpu& gpu, ir::Element from, ir::Element to, size_t rank);

    void operator()(const ir::Tensor& from, const ir::Tensor& to) const { m_kernel.Run(std::array{to, from}, to); }

private:
    Elementwise m_kernel;
};

}  // namespace CNTK::backend::cuda
