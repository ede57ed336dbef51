// The normalizations that are blocks of other primitives.
#include <cmath>

#include "cntk/ops/convolution.h"
#include "cntk/ops/elementwise.h"
#include "cntk/ops/normalization.h"
#include "cntk/ops/reductions.h"
#include "cntk/ops/shape.h"
#include "ops/family.h"

namespace CNTK {

using namespace ops;

namespace {

constexpr size_t kMaxDepthRadius = 1 << 16;

// As [1 x 1 x channels]. CNTK splices scalars, which fixes the type; a single constant suits any that x may get later.
Variable PerChannel(const Variable& x, const std::vector<float>& numbers) {
    const NDShape shape{1, 1, numbers.size()};
    if (x.GetDataType() == DataType::Unknown) return Constant(NDArrayView(shape, numbers).DeepClone());
    std::vector<Variable> scalars;
    scalars.reserve(numbers.size());
    for (const float number : numbers) scalars.push_back(ScalarLike(x, number));
    return Reshape(Splice(scalars, Axis(0)), shape);
}

void RequireImage(const Variable& x) {
    if (!x.Shape().IsUnknown() && x.Shape().Rank() != 3)
        detail::Reject("{} must be [width x height x channels].", Describe(x));
}

}  // namespace

FunctionPtr LocalResponseNormalization(const Variable& operand, size_t depthRadius, double bias, double alpha,
                                       double beta, const std::wstring& name) {
    const auto body = [&](const Variable& x) {
        RequireImage(x);
        if (depthRadius > kMaxDepthRadius) detail::Reject("its depthRadius may be at most {}.", kMaxDepthRadius);
        const size_t depth = 2 * depthRadius + 1;

        const DataType type = x.GetDataType() == DataType::Unknown ? DataType::Float : x.GetDataType();
        const Constant box({1, 1, depth, 1}, type, alpha / static_cast<double>(depth), DeviceDescriptor::CPUDevice());

        const Variable squares = Reshape(Square(x), {NDShape::InferredDimension, 1}, Axis(2), Axis(3));
        const Variable sums = Reshape(Convolution(box, squares), {NDShape::InferredDimension}, Axis(2), Axis(4));
        return ElementDivide(x, Exp(ElementTimes(ScalarLike(box, beta), Log(ScalarLike(box, bias) + sums))));
    };
    return BlockOf({L"LocalResponseNormalization", name,
                    Attributes(L"depthRadius", depthRadius, L"bias", bias, L"alpha", alpha, L"beta", beta)},
                   body, operand);
}

FunctionPtr MeanVarianceNormalization(const Variable& operand, double epsilon, bool acrossChannels, bool scaleVariance,
                                      const std::wstring& name) {
    const auto body = [&](const Variable& x) {
        if (std::isnan(epsilon) || epsilon < 0) detail::Reject("its epsilon must not be negative, but is {}.", epsilon);
        const auto rank = static_cast<int>(x.Shape().Rank());
        if (rank == 0 || x.Shape().IsUnknown())
            detail::Reject("it needs to know the axes of {}, and at least one.", Describe(operand));
        std::vector<Axis> axes;
        axes.reserve(rank);
        for (int axis = 0; axis < rank; ++axis) axes.emplace_back(axis);
        if (!acrossChannels && rank > 1) axes.pop_back();

        FunctionPtr centred = Minus(x, ReduceMean(x, axes));
        if (!scaleVariance) return centred;
        return ElementDivide(centred, Sqrt(ReduceMean(Square(centred), axes)) + ScalarLike(x, epsilon));
    };
    return BlockOf({L"MeanVarianceNormalization", name,
                    Attributes(L"epsilon", epsilon, L"useStatsAcrossChannels", acrossChannels, L"doVarianceScaling",
                               scaleVariance)},
                   body, operand);
}

FunctionPtr PerDimMeanVarianceNormalize(const Variable& operand, const Variable& mean, const Variable& inverseDeviation,
                                        const std::wstring& name) {
    const auto body = [](const Variable& x, const Variable& shift, const Variable& scale) {
        return ElementTimes(x - shift, scale);
    };
    return BlockOf({L"PerDimMeanVarianceNormalize", name}, body, operand, mean, inverseDeviation);
}

FunctionPtr ImageScaler(const Variable& operand, float scale, std::vector<float> biases, const std::wstring& name) {
    const auto body = [&](const Variable& x) {
        RequireImage(x);
        if (!x.Shape().IsUnknown() && IsBound(x.Shape()[2]) && x.Shape()[2] != biases.size())
            detail::Reject("it has {} biases, but needs one for each channel of {}.", biases.size(), Describe(operand));
        const Variable scaled = ElementTimes(x, ScalarLike(x, scale));
        return Plus(scaled, PerChannel(x, biases), name);
    };
    return BlockOf({L"ImageScaler", name, Attributes(L"Scaler", scale, L"Biases", ToList(biases))}, body, operand);
}

}  // namespace CNTK
