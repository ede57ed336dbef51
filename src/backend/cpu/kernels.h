// The kernels that the CPU back end does faster than the reference. `first` is the type of the first operand.
#pragma once

#include "backend/backend.h"

namespace CNTK::backend::cpu {

std::unique_ptr<Kernel> Compile(const ir::MapOp& op, const ir::Type& first, size_t operandCount);
std::unique_ptr<Kernel> Compile(const ir::ReduceOp& op, const ir::Type& first);
std::unique_ptr<Kernel> Compile(const ir::MatMulOp& op, const ir::Type& first);
std::unique_ptr<Kernel> Compile(const ir::ConvolutionOp& op, const ir::Type& first);
std::unique_ptr<Kernel> Compile(const ir::PoolOp& op, const ir::Type& first);

}  // namespace CNTK::backend::cpu
