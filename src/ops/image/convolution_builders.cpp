// The forms of convolution that users call, as graphs around the primitives.
#include "cntk/ops/convolution.h"
#include "cntk/ops/elementwise.h"
#include "cntk/ops/sequence.h"
#include "cntk/ops/shape.h"
#include "cntk/ops/storage.h"
#include "ops/image/windows.h"

namespace CNTK {

using namespace ops;

namespace {

struct Options {
    NDShape strides;
    std::vector<bool> sharing, autoPadding;
    NDShape dilation;
    size_t maxTempMem;
    size_t groups = 1;
    bool transpose = false;
    NDShape outputShape = {0}, lowerPad = {0}, upperPad = {0};
    size_t reductionRank = 1;
};

FunctionPtr WithChannels(const Variable& kernel, const Variable& operand, const Options& options, bool countsSteps,
                         const std::wstring& name) {
    const Dictionary attributes = Attributes(
        L"strides", options.strides, L"dilation", options.dilation, L"sharing", ToList(options.sharing), L"autoPadding",
        ToList(options.autoPadding), L"lowerPad", options.lowerPad, L"upperPad", options.upperPad, L"transpose",
        options.transpose, L"outputShape", options.outputShape, L"kernelShape", NDShape{0}, L"groups", options.groups,
        L"maxTempMemSizeInSamples", options.maxTempMem, L"sequential", countsSteps);
    return ConvolutionPrimitive(kernel, operand, attributes, name);
}

Variable WithUnitAxis(const Variable& x, size_t position) {
    const Axis axis(static_cast<int>(position));
    return Reshape(x, {1}, axis, axis);
}

// Gives the operand, and the kernel, one channel.
FunctionPtr WithoutChannels(const Variable& kernel, const Variable& operand, Options options, bool countsSteps,
                            const std::wstring& name) {
    if (options.groups != 1)
        detail::Reject("with reductionRank 0 there are no channels to make {} groups of.", options.groups);
    const size_t steps = countsSteps ? 1 : 0, kernelRank = kernel.Shape().Rank();
    const size_t rank =
        operand.Shape().IsUnknown() ? std::max<size_t>(kernelRank, 2) - 1 : operand.Shape().Rank() + steps;
    if (options.strides.Rank() == rank) options.strides = options.strides.AppendShape({1});
    if (options.autoPadding.size() == rank) options.autoPadding.push_back(false);
    return WithChannels(WithUnitAxis(kernel, options.transpose ? kernelRank : rank),
                        WithUnitAxis(operand, rank - steps), options, countsSteps, name);
}

FunctionPtr Convolve(const Variable& kernel, const Variable& operand, const Options& options,
                     const std::wstring& name) {
    const wchar_t* opName = options.transpose ? L"ConvolutionTranspose" : L"Convolution";
    if (options.reductionRank > 1)
        detail::Reject("{}: its reductionRank must be 0 or 1, not {}.", detail::Utf8(opName), options.reductionRank);
    if (options.reductionRank == 1) return WithChannels(kernel, operand, options, false, name);
    return BlockOf(
        {opName, name}, [&](const Variable& x) { return WithoutChannels(kernel, x, options, false, name); }, operand);
}

FunctionPtr CountSteps(const Variable& kernel, const Variable& operand, const Options& options,
                       const std::wstring& name) {
    if (options.reductionRank == 0) return WithoutChannels(kernel, operand, options, true, name);
    return WithChannels(kernel, operand, options, true, name);
}

// ---- Along a sequence ----

// Convolves the padded sequences as one more spatial axis, the one at `stepAxis`, which the result has last.
Variable ConvolveUnpacked(const Variable& kernel, const Variable& operand, const Options& options, size_t stepAxis,
                          const std::wstring& name) {
    const auto swapLastAxes = [axis = static_cast<int>(stepAxis)](const Variable& x) -> Variable {
        return TransposeAxes(x, Axis(axis + 1), Axis(axis));
    };
    const Variable unpacked = Sequence::Unpack(operand, 0, true);
    return swapLastAxes(
        Convolve(kernel, options.reductionRank == 0 ? unpacked : swapLastAxes(unpacked), options, name));
}

// Every `stride`-th step, with what is left over split between the two ends of each sequence.
FunctionPtr CentredSteps(const Variable& x, size_t stride) {
    // Float16 is too coarse to divide step numbers in. Its constants stay, since checkpoints match them by type.
    const bool isHalf = x.GetDataType() == DataType::Float16;
    const auto widened = [&](const Variable& v) { return isHalf ? Variable(Cast(v, DataType::Float)) : v; };
    const auto scalar = [&](double value) { return widened(ScalarLike(x, value)); };
    const auto remainder = [&](const Variable& whole) {
        const auto divisor = static_cast<double>(stride);
        const Variable half = scalar(0.5), reciprocal = scalar(1 / divisor), period = scalar(divisor);
        const auto reduced = [&](const Variable& v) -> Variable {
            return v - ElementTimes(Floor(ElementTimes(v + half, reciprocal)), period);
        };
        // The reciprocal then has 11 bits, so a second round takes what the first leaves.
        return isHalf ? reduced(reduced(whole)) : reduced(whole);
    };
    const Variable step = ReconcileDynamicAxes(widened(Sequence::Where(OnesLike(Sequence::IsFirst(x)))), x);
    const Variable first = Floor(ElementTimes(remainder(Sequence::Last(step)), scalar(0.5)));
    return Sequence::Gather(x, Equal(remainder(step), Sequence::BroadcastAs(first, x)));
}

FunctionPtr ConvolveSequences(const Variable& kernel, const Variable& operand, Options options,
                              const std::wstring& name) {
    const NDShape& shape = operand.Shape();
    const size_t channelAxes = std::min<size_t>(options.reductionRank, 1);
    const size_t rank = shape.IsUnknown() ? std::max<size_t>(kernel.Shape().Rank(), 2) - 2 : shape.Rank();
    if (rank < channelAxes)
        detail::Reject("Convolution: {} has no channel axis, so its reductionRank must be 0.", Describe(operand));
    const size_t stepAxis = rank - channelAxes;

    std::vector<size_t> strides = Extended<size_t>(options.strides.Dimensions(), stepAxis + 1, stepAxis + 1, 1);
    const bool isPadded = Extended(options.autoPadding, stepAxis + 1, stepAxis + 1, false)[stepAxis];
    if (isPadded && strides[stepAxis] > 2) {
        // Where the first window lies now depends on a sequence's length, which the padded batch has lost.
        const size_t stride = std::exchange(strides[stepAxis], 1);
        if (strides.size() == stepAxis + 1 && channelAxes == 1) strides.push_back(stride);
        options.strides = strides;
        return CentredSteps(ToSequenceLike(ConvolveUnpacked(kernel, operand, options, stepAxis, name), operand),
                            stride);
    }
    const Variable convolved = ConvolveUnpacked(kernel, operand, options, stepAxis, name);
    return ToSequence(convolved, StopGradient(CountSteps(kernel, operand, options, name + L"_sequence_shape")),
                      L"ConvOverSequenceAxisPrefix");
}

}  // namespace

FunctionPtr Convolution(const Variable& kernel, const Variable& operand, const NDShape& strides,
                        const std::vector<bool>& sharing, const std::vector<bool>& autoPadding, const NDShape& dilation,
                        size_t reductionRank, size_t groups, size_t maxTempMemSizeInSamples, bool sequential,
                        const std::wstring& name) {
    Options options{strides, sharing, autoPadding, dilation, maxTempMemSizeInSamples, groups};
    options.reductionRank = reductionRank;
    return sequential ? ConvolveSequences(kernel, operand, options, name) : Convolve(kernel, operand, options, name);
}

FunctionPtr ConvolutionTranspose(const Variable& kernel, const Variable& operand, const NDShape& strides,
                                 const std::vector<bool>& sharing, const std::vector<bool>& autoPadding,
                                 const NDShape& outputShape, const NDShape& dilation, size_t reductionRank,
                                 size_t maxTempMemSizeInSamples, const std::wstring& name) {
    Options options{strides, sharing, autoPadding, dilation, maxTempMemSizeInSamples, 1, true, outputShape};
    options.reductionRank = reductionRank;
    return Convolve(kernel, operand, options, name);
}

FunctionPtr ConvolutionTranspose(const Variable& kernel, const Variable& operand, const NDShape& strides,
                                 const std::vector<bool>& sharing, const std::vector<size_t>& lowerPad,
                                 const std::vector<size_t>& upperPad, const NDShape& outputShape,
                                 const NDShape& dilation, size_t maxTempMemSizeInSamples, const std::wstring& name) {
    return Internal::Convolution(kernel, operand, strides, sharing, lowerPad, upperPad, dilation, true, outputShape, 1,
                                 maxTempMemSizeInSamples, name);
}

FunctionPtr Internal::Convolution(const Variable& kernel, const Variable& operand, const NDShape& strides,
                                  const std::vector<bool>& sharing, const std::vector<bool>& autoPadding,
                                  const NDShape& dilation, bool transpose, const NDShape& outputShape, size_t groups,
                                  size_t maxTempMemSizeInSamples, const std::wstring& name) {
    return Convolve(kernel, operand,
                    {strides, sharing, autoPadding, dilation, maxTempMemSizeInSamples, groups, transpose, outputShape},
                    name);
}

FunctionPtr Internal::Convolution(const Variable& kernel, const Variable& operand, const NDShape& strides,
                                  const std::vector<bool>& sharing, const std::vector<size_t>& lowerPad,
                                  const std::vector<size_t>& upperPad, const NDShape& dilation, bool transpose,
                                  const NDShape& outputShape, size_t groups, size_t maxTempMemSizeInSamples,
                                  const std::wstring& name) {
    return Convolve(kernel, operand,
                    {strides,
                     sharing,
                     {false},
                     dilation,
                     maxTempMemSizeInSamples,
                     groups,
                     transpose,
                     outputShape,
                     lowerPad,
                     upperPad},
                    name);
}

FunctionPtr Internal::SpatialConvolution(const Variable& kernel, const Variable& operand, const NDShape& strides,
                                         const std::vector<bool>& sharing, const std::vector<bool>& autoPadding,
                                         const NDShape& dilation, size_t maxTempMemSizeInSamples,
                                         const std::wstring& name) {
    return CNTK::Convolution(kernel, operand, strides, sharing, autoPadding, dilation, 0, 1, maxTempMemSizeInSamples,
                             false, name);
}

FunctionPtr Internal::ConvolutionSequenceShape(const Variable& kernel, const Variable& operand, const NDShape& strides,
                                               const std::vector<bool>& sharing, const std::vector<bool>& autoPadding,
                                               const NDShape& dilation, bool transpose, const NDShape& outputShape,
                                               size_t groups, size_t maxTempMemSizeInSamples,
                                               const std::wstring& name) {
    return CountSteps(
        kernel, operand,
        {strides, sharing, autoPadding, dilation, maxTempMemSizeInSamples, groups, transpose, outputShape}, name);
}

FunctionPtr Internal::SpatialConvolutionSequenceShape(const Variable& kernel, const Variable& operand,
                                                      const NDShape& strides, const std::vector<bool>& sharing,
                                                      const std::vector<bool>& autoPadding, const NDShape& dilation,
                                                      size_t maxTempMemSizeInSamples, const std::wstring& name) {
    return WithoutChannels(kernel, operand, {strides, sharing, autoPadding, dilation, maxTempMemSizeInSamples}, true,
                           name);
}

}  // namespace CNTK
