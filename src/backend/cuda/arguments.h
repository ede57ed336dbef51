// The parameters of our kernels. Both the host's compiler and NVRTC read this file, so it includes nothing. Every
// member takes eight bytes, which leaves the two no room to disagree about the layout.
#ifndef CNTK_BACKEND_CUDA_ARGUMENTS_H
#define CNTK_BACKEND_CUDA_ARGUMENTS_H

namespace CNTK::backend::cuda {

using Long = long long;

constexpr int kMaxAxes = 16;

/// A tensor. Strides count elements, and are zero along an axis of size 1.
template <int kAxes>
struct View {
    void* data;
    Long strides[kAxes];
};

/// One thread for each position of the operands and results, which have one shape.
template <int kTensors, int kAxes>
struct ElementwiseArguments {
    Long threads, rank;
    Long sizes[kAxes];
    View<kAxes> tensors[kTensors];
};

/// Some axes of two tensors, x and y.
struct AxisList {
    Long count, rank;
    Long sizes[kMaxAxes], xStrides[kMaxAxes], yStrides[kMaxAxes];
};

/// One thread for each of the parts of each result. Part p takes the terms p, p + parts, p + 2 parts, and so on.
struct ReduceArguments {
    Long threads, parts;
    Long partsAreAdjacent;  ///< Whether neighbouring threads differ in their part, rather than in their result.
    AxisList kept, reduced;
    void *x, *y;  ///< With several parts, y has an element for each thread.
    /// Where the extremes in x and y were found. Null if x is the operand itself, or y the result.
    Long *xPositions, *yPositions;
};

struct GatherArguments {
    Long threads, width, perItem;
    View<3> source, indices, fill, result;
};

struct ScatterArguments {
    Long threads, width, columns, overwrites;
    View<3> source, to, from, weights, result;
};

struct RandomArguments {
    Long threads;
    void *key, *result;
};

struct WindowAxis {
    Long input, output, window, stride, dilation, padding;
};

/// A convolution or a pooling, with one thread for each element of its result.
struct WindowArguments {
    Long threads, rank;
    WindowAxis axes[kMaxAxes];
    Long inputs, outputs, taps, channels, maps, groups, samples;
    void *x, *w, *y, *result;
};

}  // namespace CNTK::backend::cuda

#endif
