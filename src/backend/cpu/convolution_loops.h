// The inner loops of im2col and of depthwise convolution, for the best instruction set that the processor has.
#pragma once

#include "backend/cpu/chain.h"
#include "backend/cpu/lines.h"

namespace CNTK::backend::cpu {

/// Some adjacent channels of a batch of channels-last images.
template <typename T>
struct Channels {
    T* first;
    ir::Index count;
    ir::Index perPixel;  ///< How many the images have in all.
};

/// `pixels` are of the output, and count through the batch.
template <typename T>
struct ConvolutionLoops {
    /// Writes each pixel's window as a column [channels x taps], with zeros for padding.
    void (*im2col)(const Lines& lines, Channels<T> x, Range pixels, T* columns);
    /// The adjoint: adds the columns into their windows, but only within `inputLines`.
    void (*col2im)(const Lines& lines, Channels<T> x, Range pixels, const T* columns, Range inputLines);

    /// Each channel has a filter of its own, so all three tensors have the same channels: w is [channels x taps].
    using Depthwise = void (*)(const Lines& lines, Channels<T> x, T* w, T* y, Range pixels);
    /// Sets y. Returns whether it has applied the chain, which it may not be able to.
    bool (*depthwise)(const Lines& lines, Channels<T> x, T* w, T* y, Range pixels, const Chain<T>& chain);
    Depthwise depthwiseData;    ///< Adds to x.
    Depthwise depthwiseFilter;  ///< Adds to w.
};

template <typename T>
const ConvolutionLoops<T>& BestConvolutionLoops();

}  // namespace CNTK::backend::cpu
