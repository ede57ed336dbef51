// Sequences in an ONNX graph. The program's rows are read as the cells of a padded batch, one sequence after another:
//
//     lengths 2, 3, 1      step 0   step 1   step 2
//     sequence 0           a0       a1       -           rows 0 to 2
//     sequence 1           b0       b1       b2          rows 3 to 5
//     sequence 2           c0       -        -           rows 6 to 8
//
// So packing and unpacking are reshapes. A row of padding may hold anything, and no other row depends on it.
#pragma once

#include "serialize/onnx/tensors.h"

namespace CNTK::onnx {

/// Its tensors are, or broadcast to, [steps x sequences].
struct Sequences {
    Tensor lengths;
    Dim steps, count;

    Tensor Step() const { return Positions(*lengths.builder, steps); }
    Tensor Sequence() const { return Positions(*lengths.builder, count, 1); }
    Tensor IsValid() const { return Less(Step(), lengths); }
    /// The row of that step of each sequence, or -1 if it has no such step.
    Tensor Row(const Tensor& step) const { return Where(IsIndex(step, lengths), Sequence() * steps + step, -1); }

    /// From [steps x sequences] to [rows].
    Tensor AsRows(const Tensor& cells) const { return Reshape(Expand(cells, {steps, count}), {steps * count}); }
    /// From [sample... x rows] to [sample... x steps x sequences].
    Tensor AsCells(const Tensor& x) const { return Reshape(x, ir::Join(ir::Leading(x.shape), Shape{steps, count})); }
};

}  // namespace CNTK::onnx
