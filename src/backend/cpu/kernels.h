// The CPU's kernels, by instruction. `first` is the type of the first operand.
#pragma once

#include "backend/cpu/epilogue.h"

namespace CNTK::backend::cpu {

std::unique_ptr<Kernel> Compile(const ir::MapOp& op, const ir::Type& first, size_t operandCount, bool readsOnlyInputs);
std::unique_ptr<Kernel> Compile(const ir::ReduceOp& op, const ir::Type& first);
std::unique_ptr<FusibleKernel> Compile(const ir::MatMulOp& op, const ir::Type& first);
std::unique_ptr<FusibleKernel> Compile(const ir::QuantizedMatMulOp& op, const ir::Type& first);
/// `isTrained` if the program has a backward phase, so that the filter is likely to change after each run.
std::unique_ptr<FusibleKernel> Compile(const ir::ConvolutionOp& op, const ir::Type& first, bool isTrained);
std::unique_ptr<Kernel> Compile(const ir::PoolOp& op, const ir::Type& first);
std::unique_ptr<Kernel> Compile(const ir::AttentionOp& op, const ir::Type& first);
std::unique_ptr<Kernel> Compile(const ir::GatherOp& op, const ir::Type& first);
std::unique_ptr<Kernel> Compile(const ir::ShiftOp& op, const ir::Type& first);
std::unique_ptr<Kernel> Compile(const ir::ScatterOp& op, const ir::Type& first);
std::unique_ptr<Kernel> Compile(const ir::ConvertOp& op, const ir::Type& first);
std::unique_ptr<Kernel> Compile(const ir::RandomOp& op, const ir::Type& result);

}  // namespace CNTK::backend::cpu
