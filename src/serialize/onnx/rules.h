// The rules that give instructions their ONNX form.
#pragma once

#include <span>

#include "ops/lower_context.h"
#include "serialize/onnx/translation.h"

namespace CNTK::onnx {

/// Adds the nodes of an instruction, and defines its results. Throws if it has no ONNX form.
void Translate(const Context& op);

/// Adds a Scan for the instructions of one loop. `users` is that of the program.
void TranslateLoop(Translation& translation, std::span<const ir::Instruction* const> loop, const detail::Edges& users);

Tensor Rule(const Context& op, const ir::MapOp& map);
Tensor Rule(const Context& op, const ir::ReduceOp& reduce);
Tensor Rule(const Context& op, const ir::ConvolutionOp& convolution);
Tensor Rule(const Context& op, const ir::PoolOp& pool);
Tensor Rule(const Context& op, const ir::RnnStackOp& stack);

/// These define the results themselves, since a table may have several, or leave its work to its only reader.
void TranslateTable(const Context& op, const ir::table::SequenceTable& table);
void TranslateTable(const Context& op, const ir::table::IndexTable& table);

/// Lowers an OptimizedRNNStack to one instruction, which stands for ONNX's recurrent layers.
ops::Lowered LowerToRnnLayers(ops::LowerContext& op);

}  // namespace CNTK::onnx
