// Convolution and pooling.
#include "cntk/ops/convolution.h"
#include "cntk/ops/elementwise.h"
#include "cntk/ops/shape.h"
#include "core/error.h"
#include "layers/block.h"

namespace CNTK::Layers {
namespace {

using detail::Reject;
using detail::Weights;

/// A window's sizes, strides and dilations, checked, with an entry for each spatial axis.
struct Window {
    Window(const std::wstring& kind, const NDShape& windowSizes, const NDShape& windowStrides,
           const NDShape& windowDilation = {1})
        : rank(windowSizes.Rank()) {
        if (rank < 1 || rank > 3)
            Reject("{}: the window {} must have one to three axes.", detail::Utf8(kind), windowSizes);
        sizes = PerAxis(kind, "the window", windowSizes);
        strides = PerAxis(kind, "the strides", windowStrides);
        dilation = PerAxis(kind, "the dilation", windowDilation);
    }

    NDShape PerAxis(const std::wstring& kind, const char* argument, const NDShape& given) const {
        for (const size_t entry : given.Dimensions()) detail::RequirePositive(kind, argument, entry);
        if (given.Rank() != 1 && given.Rank() != rank)
            Reject("{}: {} {} must have one entry, or one for each axis of the window.", detail::Utf8(kind), argument,
                   given);
        return given.Rank() == 1 ? NDShape(rank, given[0]) : given;
    }

    size_t ChannelsOf(const Variable& image) const {
        if (image.Shape().Rank() != rank + 1)
            Reject("the window {} needs an input of {} axes, the last for the channels.", sizes, rank + 1);
        return image.Shape()[rank];
    }

    /// To an operator the channels are one more axis to slide along, so they must not be padded.
    std::vector<bool> Padding(bool pad) const {
        std::vector<bool> padding(rank, pad);
        padding.push_back(false);
        return padding;
    }

    size_t rank;
    NDShape sizes, strides, dilation;
};

Variable WithBias(const Variable& image, Weights& weights, const ConvOptions& options) {
    if (!options.bias) return image;
    const size_t rank = image.Shape().Rank() - 1;
    const NDShape shape = NDShape(rank, 1).AppendShape({image.Shape()[rank]});
    return image + weights.Learned(L"b", shape, image.GetDataType(), ConstantInitializer());
}

/// The size of a transposed convolution's output; `{0}` leaves it to the operator.
NDShape UpsampledShape(const NDShape& image, const Window& window, size_t channels, bool pad) {
    if (!pad || window.strides == NDShape(window.rank, 1)) return {0};
    if (image.HasUnboundDimension()) Reject("with both padding and strides, the image's size must be fixed.");
    NDShape shape = window.strides;
    for (size_t axis = 0; axis < window.rank; ++axis) shape[axis] *= image[axis];
    return shape.AppendShape({channels});
}

Layer Pool(const std::wstring& kind, PoolingType type, const NDShape& sizes, const PoolOptions& options) {
    const Window window(kind, sizes, options.strides.Rank() == 0 ? sizes : options.strides);
    return detail::BlockLayer(kind, [=](Weights&, const Variable& image) {
        window.ChannelsOf(image);
        return Pooling(image, type, window.sizes, window.strides, {options.pad});
    });
}

Layer GlobalPool(const std::wstring& kind, PoolingType type) {
    return detail::BlockLayer(kind, [=](Weights&, const Variable& image) {
        const size_t rank = image.Shape().Rank();
        if (rank < 2) Reject("the input needs a spatial axis before its channels.");
        return CNTK::Reshape(Pooling(image, type, NDShape::Unknown()), {image.Shape()[rank - 1]});
    });
}

}  // namespace

Layer Conv(const NDShape& window, size_t channels, const ConvOptions& options) {
    const Window filter(L"Conv", window, options.strides, options.dilation);
    detail::RequirePositive(L"Conv", "the number of channels", channels);
    detail::RequirePositive(L"Conv", "the number of groups", options.groups);
    const ParameterInitializer init = RandomInitializerWithRank(options.init, -1, static_cast<int>(filter.rank));

    return detail::BlockLayer(L"Conv", [=](Weights& weights, const Variable& image) {
        const size_t inputs = filter.ChannelsOf(image), groups = options.groups;
        if (inputs % groups != 0 || channels % groups != 0)
            Reject("{} groups cannot share {} input and {} output channels equally.", groups, inputs, channels);
        const Variable kernel =
            weights.Learned(L"W", window.AppendShape({inputs / groups, channels}), image.GetDataType(), init);
        return WithBias(Convolution(kernel, image, filter.strides.AppendShape({inputs}), {true},
                                    filter.Padding(options.pad), filter.dilation.AppendShape({1}), 1, groups),
                        weights, options);
    });
}

Layer ConvTranspose(const NDShape& window, size_t channels, const ConvOptions& options) {
    const Window filter(L"ConvTranspose", window, options.strides, options.dilation);
    detail::RequirePositive(L"ConvTranspose", "the number of channels", channels);
    if (options.groups != 1) Reject("ConvTranspose: there must be one group, not {}.", options.groups);
    const ParameterInitializer init = RandomInitializerWithRank(options.init, 1, static_cast<int>(filter.rank));

    return detail::BlockLayer(L"ConvTranspose", [=](Weights& weights, const Variable& image) {
        const Variable kernel =
            weights.Learned(L"W", window.AppendShape({channels, filter.ChannelsOf(image)}), image.GetDataType(), init);
        return WithBias(ConvolutionTranspose(kernel, image, filter.strides.AppendShape({channels}), {true},
                                             filter.Padding(options.pad),
                                             UpsampledShape(image.Shape(), filter, channels, options.pad),
                                             filter.dilation.AppendShape({1})),
                        weights, options);
    });
}

Layer MaxPool(const NDShape& window, const PoolOptions& options) {
    return Pool(L"MaxPool", PoolingType::Max, window, options);
}

Layer AveragePool(const NDShape& window, const PoolOptions& options) {
    return Pool(L"AveragePool", PoolingType::Average, window, options);
}

Layer GlobalMaxPool() { return GlobalPool(L"GlobalMaxPool", PoolingType::Max); }

Layer GlobalAveragePool() { return GlobalPool(L"GlobalAveragePool", PoolingType::Average); }

}  // namespace CNTK::Layers
