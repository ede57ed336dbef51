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

// ---- Host calls, which are known by name ----

struct HostRule {
    std::string_view name;
    /// Returns the last result, and defines any others itself. Null if the call's only reader does its work.
    Tensor (*translate)(const Context&);
};

std::span<const HostRule> SequenceRules();
std::span<const HostRule> IndexRules();
std::span<const HostRule> RnnRules();

/// Lowers an OptimizedRNNStack to host calls that stand for ONNX's recurrent layers.
ops::Lowered LowerToRnnLayers(ops::LowerContext& op);

}  // namespace CNTK::onnx
