// The reference kernels, by instruction.
#pragma once

#include "backend/backend.h"

namespace CNTK::backend::reference {

void Run(const ir::MapOp& op, const Launch& launch);
void Run(const ir::ReduceOp& op, const Launch& launch);
void Run(const ir::MatMulOp& op, const Launch& launch);
void Run(const ir::RandomOp& op, const Launch& launch);

void Run(const ir::ConvolutionOp& op, const Launch& launch);
void Run(const ir::PoolOp& op, const Launch& launch);

void Run(const ir::GatherOp& op, const Launch& launch);
inline void Run(const ir::ShiftOp& /*op*/, const Launch& launch) { Run(ir::GatherOp{}, launch); }
void Run(const ir::ScatterOp& op, const Launch& launch);
void Run(const ir::ConvertOp& op, const Launch& launch);

/// An element of a Float or Double tensor.
inline double Read(const ir::Tensor& tensor, ir::Index offset) {
    return tensor.element == ir::Element::Double ? tensor.As<double>()[offset] : tensor.As<float>()[offset];
}

inline void Write(const ir::Tensor& tensor, ir::Index offset, double value) {
    if (tensor.element == ir::Element::Double)
        tensor.As<double>()[offset] = value;
    else
        tensor.As<float>()[offset] = static_cast<float>(value);
}

}  // namespace CNTK::backend::reference
