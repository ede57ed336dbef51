// cuDNN's convolutions. The descriptors are the real library's, and it is asked what they say and whether they agree.
#include <cudnn.h>

#include <array>
#include <numeric>
#include <utility>

#include "cuda/simulator/reference.h"

using namespace simulator;
using CNTK::ir::ConvolutionOp;

namespace {

constexpr int kMaxAxes = 5;
constexpr size_t kWorkspaceBytes = 1000;

using Sizes = std::array<int, kMaxAxes>;

std::vector<Index> Reversed(const Sizes& list, int count) { return {list.rend() - count, list.rend()}; }

// A tensor as the reference kernels see it, with no elements unless it is dense and channels-last.
Tensor Described(const void* data, const Sizes& sizes, int rank, bool isChannelsLast) {
    Tensor tensor = TensorAt(data, Element::Float, Reversed(sizes, rank), {});
    std::exclusive_scan(tensor.sizes.begin(), tensor.sizes.begin() + rank - 1, tensor.strides.begin(),
                        tensor.sizes[rank - 2], std::multiplies());
    tensor.strides[rank - 1] = std::exchange(tensor.strides[rank - 2], 1);
    if (!isChannelsLast) tensor.sizes[0] = 0;
    return tensor;
}

Tensor Described(const void* data, cudnnTensorDescriptor_t descriptor) {
    Sizes sizes{}, strides{};
    int rank = 0;
    cudnnDataType_t type{};
    cudnnGetTensorNdDescriptor(descriptor, kMaxAxes, &type, &rank, sizes.data(), strides.data());
    const bool stridesAgree =
        Described(data, sizes, rank, true).strides == TensorAt(data, {}, {}, Reversed(strides, rank)).strides;
    return Described(data, sizes, rank, type == CUDNN_DATA_FLOAT && stridesAgree);
}

Tensor Described(const void* data, cudnnFilterDescriptor_t descriptor) {
    Sizes sizes{};
    int rank = 0;
    cudnnDataType_t type{};
    cudnnTensorFormat_t format{};
    cudnnGetFilterNdDescriptor(descriptor, kMaxAxes, &type, &format, &rank, sizes.data());
    return Described(data, sizes, rank, type == CUDNN_DATA_FLOAT && format == CUDNN_TENSOR_NHWC);
}

// The reference kernel wants the filter with axis 0 varying fastest.
void RunWithPlainFilter(const ConvolutionOp& op, const std::vector<Index>& padding, const Tensor& x, const Tensor& w,
                        const Tensor& y) {
    std::vector<float> weights(w.Count());
    Tensor plain = w;
    plain.data = reinterpret_cast<std::byte*>(weights.data());
    std::exclusive_scan(w.sizes.begin(), w.sizes.end(), plain.strides.begin(), Index{1}, std::multiplies());
    if (op.direction == ConvolutionOp::Direction::Filter) {
        RunReference(op, {x, y}, plain, padding);
        return RunReference(CNTK::ir::ConvertOp{}, {plain}, w);
    }
    RunReference(CNTK::ir::ConvertOp{}, {w}, plain);
    const bool isForward = op.direction == ConvolutionOp::Direction::Forward;
    RunReference(op, {isForward ? x : y, plain}, isForward ? y : x, padding);
}

struct Descriptors {
    cudnnTensorDescriptor_t x;
    cudnnFilterDescriptor_t w;
    cudnnConvolutionDescriptor_t convolution;
    cudnnTensorDescriptor_t y;
};

struct Call {
    cudnnHandle_t handle;
    const void *alpha, *beta, *x, *w, *y, *workspace;
    size_t workspaceBytes;
    int algorithm;

    bool IsValid() const {
        return handle == TheOnly<cudnnHandle_t>() && g_contextDepth > 0 && *static_cast<const float*>(alpha) == 1 &&
               *static_cast<const float*>(beta) == 0 && algorithm == 1 && workspaceBytes >= kWorkspaceBytes &&
               Device::Instance().Holds(workspace, workspaceBytes);
    }
};

cudnnStatus_t Convolve(ConvolutionOp::Direction direction, const Descriptors& descriptors, const Call& call) {
    const Tensor x = Described(call.x, descriptors.x), w = Described(call.w, descriptors.w),
                 y = Described(call.y, descriptors.y);
    Sizes padding{}, strides{}, dilations{}, expected{};
    int axes = 0, groups = 0;
    cudnnConvolutionMode_t mode{};
    cudnnDataType_t type{};
    cudnnGetConvolutionNdDescriptor(descriptors.convolution, kMaxAxes - 2, &axes, padding.data(), strides.data(),
                                    dilations.data(), &mode, &type);
    cudnnGetConvolutionGroupCount(descriptors.convolution, &groups);
    const cudnnStatus_t status = cudnnGetConvolutionNdForwardOutputDim(descriptors.convolution, descriptors.x,
                                                                       descriptors.w, axes + 2, expected.data());
    if (status != CUDNN_STATUS_SUCCESS) return status;
    if (!call.IsValid() || mode != CUDNN_CROSS_CORRELATION || !IsOnDevice(x) || !IsOnDevice(w) || !IsOnDevice(y) ||
        !std::ranges::equal(y.Sizes(), Reversed(expected, axes + 2)))
        return CUDNN_STATUS_BAD_PARAM;

    const ConvolutionOp op{direction, Reversed(strides, axes), Reversed(dilations, axes), groups};
    ++Device::Instance().counts.convolutions;
    Device::Instance().Queue([=] { RunWithPlainFilter(op, Reversed(padding, axes), x, w, y); });
    return CUDNN_STATUS_SUCCESS;
}

// Algorithm 0 never works and algorithm 1 does, except with five groups, so that a test can reach our own kernel.
template <typename Performance>
cudnnStatus_t Rank(cudnnConvolutionDescriptor_t convolution, int* count, Performance* ranked) {
    int groups = 0;
    cudnnGetConvolutionGroupCount(convolution, &groups);
    *count = 2;
    for (const int i : {0, 1})
        ranked[i] = {static_cast<decltype(Performance::algo)>(i),
                     i == 1 && groups != 5 ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED};
    ++Device::Instance().counts.plans;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t Measure(size_t* bytes) {
    *bytes = kWorkspaceBytes;
    return CUDNN_STATUS_SUCCESS;
}

using Handle = cudnnHandle_t;
using Images = cudnnTensorDescriptor_t;
using Filter = cudnnFilterDescriptor_t;
using Convolution = cudnnConvolutionDescriptor_t;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.
cudnnStatus_t cudnnCreate(Handle* handle) {
    *handle = TheOnly<Handle>();
    return g_contextDepth > 0 ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_INITIALIZED;
}

cudnnStatus_t cudnnSetStream(Handle, cudaStream_t stream) {
    return stream == TheOnly<cudaStream_t>() ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
}

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(Handle, Images, Filter, Convolution convolution, Images, int,
                                                     int* count, cudnnConvolutionFwdAlgoPerf_t* ranked) {
    return Rank(convolution, count, ranked);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm_v7(Handle, Filter, Images, Convolution convolution, Images, int,
                                                          int* count, cudnnConvolutionBwdDataAlgoPerf_t* ranked) {
    return Rank(convolution, count, ranked);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(Handle, Images, Images, Convolution convolution, Filter,
                                                            int, int* count,
                                                            cudnnConvolutionBwdFilterAlgoPerf_t* ranked) {
    return Rank(convolution, count, ranked);
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(Handle, Images, Filter, Convolution, Images,
                                                      cudnnConvolutionFwdAlgo_t, size_t* bytes) {
    return Measure(bytes);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(Handle, Filter, Images, Convolution, Images,
                                                           cudnnConvolutionBwdDataAlgo_t, size_t* bytes) {
    return Measure(bytes);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(Handle, Images, Images, Convolution, Filter,
                                                             cudnnConvolutionBwdFilterAlgo_t, size_t* bytes) {
    return Measure(bytes);
}

cudnnStatus_t cudnnConvolutionForward(Handle handle, const void* alpha, Images xForm, const void* x, Filter wForm,
                                      const void* w, Convolution convolution, cudnnConvolutionFwdAlgo_t algorithm,
                                      void* workspace, size_t bytes, const void* beta, Images yForm, void* y) {
    return Convolve(ConvolutionOp::Direction::Forward, {xForm, wForm, convolution, yForm},
                    {handle, alpha, beta, x, w, y, workspace, bytes, algorithm});
}

cudnnStatus_t cudnnConvolutionBackwardData(Handle handle, const void* alpha, Filter wForm, const void* w, Images yForm,
                                           const void* y, Convolution convolution,
                                           cudnnConvolutionBwdDataAlgo_t algorithm, void* workspace, size_t bytes,
                                           const void* beta, Images xForm, void* x) {
    return Convolve(ConvolutionOp::Direction::Data, {xForm, wForm, convolution, yForm},
                    {handle, alpha, beta, x, w, y, workspace, bytes, algorithm});
}

cudnnStatus_t cudnnConvolutionBackwardFilter(Handle handle, const void* alpha, Images xForm, const void* x,
                                             Images yForm, const void* y, Convolution convolution,
                                             cudnnConvolutionBwdFilterAlgo_t algorithm, void* workspace, size_t bytes,
                                             const void* beta, Filter wForm, void* w) {
    return Convolve(ConvolutionOp::Direction::Filter, {xForm, wForm, convolution, yForm},
                    {handle, alpha, beta, x, w, y, workspace, bytes, algorithm});
}
// NOLINTEND(readability-identifier-naming)
