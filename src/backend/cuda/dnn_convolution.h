// Convolutions as cuDNN wants them: float, over two or three axes, padded evenly, and with channels-last filters.
#pragma once

#include "backend/cuda/elementwise.h"
#include "backend/windows.h"

namespace CNTK::backend::cuda {

class DnnConvolution {
public:
    DnnConvolution(CudaGpu& gpu, const ir::ConvolutionOp& op);

    /// Returns false if this convolution is not one for cuDNN.
    bool TryRun(const Launch& launch) const;

private:
    bool TryPadded(const ConvolutionTensors& tensors, Geometry geometry) const;
    bool TryEven(const ConvolutionTensors& tensors, const Geometry& geometry) const;

    CudaGpu& m_gpu;
    const ir::ConvolutionOp& m_op;
    Copier m_copy;
};

}  // namespace CNTK::backend::cuda
