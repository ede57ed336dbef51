// The translation of a kernel program into an ONNX graph, in progress.
#pragma once

#include <optional>

#include "core/error.h"
#include "ir/program.h"
#include "serialize/onnx/sequences.h"

namespace CNTK::onnx {

Type TypeOf(ir::Element element);

class Translation {
public:
    explicit Translation(ir::Program& lowered) : program(lowered), m_tensors(lowered.ValueCount()) {}

    // ---- Sizes ----

    /// Says that one of the program's symbols is another size.
    void Alias(const Dim& symbol, const Dim& size) { m_aliases[symbol] = size; }
    /// One of the program's sizes, as it is in the graph.
    Dim Resolve(const Dim& size) const;
    Shape Resolve(Shape sizes) const;
    Shape ShapeOf(ir::ValueId value) const { return Resolve(program.TypeOf(value).shape); }
    /// As Resolve, but rows of padding are not counted.
    Dim Unpadded(const Dim& size) const;

    // ---- Values ----

    /// The tensor may have size 1 along axes on which the value is the same throughout.
    void Define(ir::ValueId value, const Tensor& x);
    /// The value as it was defined or, in a loop, the current step of it.
    Tensor Compact(ir::ValueId value);
    Tensor Whole(ir::ValueId value) { return Expand(Compact(value), ShapeOf(value)); }
    /// Every row of a value, in a loop too.
    Tensor AllRows(ir::ValueId value) const;

    // ---- Sequences ----

    /// `lengths` holds one number per sequence, none above `steps`.
    void DefineLayout(ir::ValueId layout, const Tensor& lengths, const Dim& steps);
    const Sequences& Layout(ir::ValueId layout) const { return m_layouts.at(layout); }
    /// If the program's `size` counts rows, x with `fill` in those of padding, which lie along that axis.
    Tensor Masked(const Tensor& x, size_t axis, const Dim& size, double fill);

    // ---- Loops ----

    /// What a loop reads step by step: each tensor as [sample... x steps x sequences], and its input in the body.
    using Scanned = std::vector<std::pair<Tensor, Tensor>>;

    /// From here on, a loop's rows are those of one step.
    void EnterLoop(size_t loop);
    /// The current step of [sample... x rows].
    Tensor CurrentStep(const Tensor& x);
    Scanned LeaveLoop();

    ir::Program& program;
    Builder builder;

private:
    struct Defined {
        Tensor compact;
        Shape shape;
    };

    const Dim& LoopRows() const { return program.TypeOf(program.loops[m_loop].layout).shape[0]; }

    std::vector<std::optional<Defined>> m_tensors;
    std::map<Dim, Dim> m_aliases, m_unpaddedRows;
    std::map<ir::ValueId, Sequences> m_layouts;
    std::map<Dim, ir::ValueId> m_layoutOfRows;

    size_t m_loop = ir::kNone;
    Scanned m_scanned;
};

/// An instruction, as its rule sees it.
struct Context {
    Translation& translation;
    const ir::Instruction& instruction;

    Builder& Graph() const { return translation.builder; }
    const std::vector<ir::ValueId>& Operands() const { return instruction.operands; }
    Tensor Compact(size_t operand) const { return translation.Compact(instruction.operands[operand]); }
    Tensor Operand(size_t operand) const { return translation.Whole(instruction.operands[operand]); }
    const Sequences& Layout(size_t operand) const { return translation.Layout(instruction.operands[operand]); }
    Dim Size(size_t index) const { return translation.Resolve(instruction.sizes[index]); }
    Shape Sizes() const { return translation.Resolve(instruction.sizes); }
    Shape ResultShape() const { return translation.ShapeOf(instruction.results[0]); }

    /// The types that the program gives them.
    const ir::Type& OperandType(size_t operand) const {
        return translation.program.TypeOf(instruction.operands[operand]);
    }
    const ir::Type& ResultType(size_t result = 0) const {
        return translation.program.TypeOf(instruction.results[result]);
    }

    /// The instruction that computes a value, looking through views and conversions.
    Context Source(ir::ValueId value) const;

    void Define(const Tensor& x, size_t result = 0) const { translation.Define(instruction.results[result], x); }
    /// Throws `std::invalid_argument`, naming the graph's node.
    [[noreturn]] void Reject(std::string_view reason) const;
};

}  // namespace CNTK::onnx
