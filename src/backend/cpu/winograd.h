// Float convolution by Winograd's method, which needs a quarter of the multiplications for 3 x 3 windows, and about a
// third for 5 x 5. Small images get small tiles, which need under half for 3 x 3.
#pragma once

#include "backend/cpu/epilogue.h"
#include "backend/derived_weights.h"
#include "backend/windows.h"

namespace CNTK::backend::cpu {

class WinogradConvolution {
public:
    WinogradConvolution(const ir::ConvolutionOp& op, bool isTrained) : m_op(op), m_isTrained(isTrained) {}

    /// Whether the method applies, and there is enough work to repay the transforms. If so, Run may take such launches.
    bool Plan(const Launch& launch, const Geometry& geometry);
    void Run(const Launch& launch, const Geometry& geometry, const Epilogue& epilogue);

private:
    bool Repays(const ConvolutionTensors& tensors, ir::Index points) const;

    const ir::ConvolutionOp& m_op;
    bool m_isTrained;
    ir::Index m_points = 0;
    DerivedWeights m_filter{"Winograd planes"};
};

}  // namespace CNTK::backend::cpu
