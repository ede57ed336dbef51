// The methods of convolution that take any geometry. Winograd's has a header of its own.
#pragma once

#include <functional>

#include "backend/cpu/epilogue.h"
#include "backend/cpu/lines.h"
#include "backend/derived_weights.h"

namespace CNTK::backend::cpu {

/// One launch of a convolution, none of whose tensors is empty.
struct Convolution {
    const ir::ConvolutionOp& op;
    ConvolutionTensors tensors;
    const Lines& lines;
    DerivedWeights& filter;    ///< For the method's own form of it.
    const Epilogue& epilogue;  ///< Only the forward direction has one.
    int threads;

    ir::Index Pixels() const { return tensors.Samples() * lines.Outputs(); }
};

/// As matrix products, with each window copied into a column.
template <typename T>
void ConvolveByIm2col(const Convolution& convolution);

/// Directly, a vector of channels at a time. Each group must have one channel and one map.
template <typename T>
void ConvolveDepthwise(const Convolution& convolution);

/// With strides of 1, the data's gradient is a forward convolution of dy with the filter flipped. That stores each
/// result once. The launch has the two images exchanged, and its lines run from dy to dx.
template <typename T>
void ConvolveDepthwiseFlipped(const Convolution& convolution);

/// Sets `total` to the sum of what `add(piece, sums)` adds to `count` zeros for each piece.
template <typename T>
void SumPieces(ir::Index pieces, int threads, ir::Index count, T* total, const std::function<void(ir::Index, T*)>& add);

/// Transposes `count` matrices that lie end to end, each with `rows` adjacent numbers to a column.
template <typename T>
void TransposeEach(const T* from, ir::Index rows, ir::Index columns, ir::Index count, T* to, int threads);

}  // namespace CNTK::backend::cpu
