// Operators that shift and scale their operand.
#pragma once

#include <string>
#include <vector>

#include "cntk/function.h"

namespace CNTK {

/// scale * (x - mean) / sqrt(variance + epsilon) + bias, with one statistic per entry of the last axis if `spatial`,
/// else one per element. Give the four vectors an inferred dimension, and make `runningCount` a scalar 0.
///
/// Inference uses the running statistics. Training uses the minibatch's, and moves the running ones towards them with
/// `normalizationTimeConstant`, in samples: 0 keeps only the last minibatch, a negative one weighs all samples alike,
/// and infinity keeps the statistics as they are. `blendTimeConstant` is the weight, in samples, that the running
/// statistics have in training. A Float16 operand takes float vectors. The last two flags are only stored.
/// A frozen clone works as in inference at all times.
CNTK_API FunctionPtr BatchNormalization(const Variable& operand, const Variable& scale, const Variable& bias,
                                        const Variable& runningMean, const Variable& runningVariance,
                                        const Variable& runningCount, bool spatial,
                                        double normalizationTimeConstant = 0, double blendTimeConstant = 0,
                                        double epsilon = 1e-5, bool useCuDNNEngine = true,
                                        bool disableRegularization = false, const std::wstring& name = L"");

/// x / (bias + alpha * m)^beta, where m is the mean square of the channels up to `depthRadius` away from x's own.
/// The operand is [width x height x channels].
CNTK_API FunctionPtr LocalResponseNormalization(const Variable& operand, size_t depthRadius, double bias, double alpha,
                                                double beta, const std::wstring& name = L"");

/// (x - mean) / (deviation + epsilon), with the statistics of each channel of each sample, or of the whole sample.
/// Without `scaleVariance`, x - mean.
CNTK_API FunctionPtr MeanVarianceNormalization(const Variable& operand, double epsilon, bool acrossChannels = false,
                                               bool scaleVariance = true, const std::wstring& name = L"");
/// The same, with an epsilon of 1e-5.
inline FunctionPtr MeanVarianceNormalization(const Variable& operand, bool acrossChannels = false,
                                             bool scaleVariance = true, const std::wstring& name = L"") {
    return MeanVarianceNormalization(operand, 1e-5, acrossChannels, scaleVariance, name);
}

/// (x - mean) * inverseDeviation.
CNTK_API FunctionPtr PerDimMeanVarianceNormalize(const Variable& operand, const Variable& mean,
                                                 const Variable& inverseDeviation, const std::wstring& name = L"");
/// The same, with statistics such as `ComputeInputPerDimMeansAndInvStdDevs` gives.
inline FunctionPtr PerDimMeanVarianceNormalize(const Variable& operand, const NDArrayViewPtr& mean,
                                               const NDArrayViewPtr& inverseDeviation, const std::wstring& name = L"") {
    return PerDimMeanVarianceNormalize(operand, Constant(mean), Constant(inverseDeviation), name);
}

/// scale * x + biases[channel], for an operand [width x height x channels].
CNTK_API FunctionPtr ImageScaler(const Variable& operand, float scale, std::vector<float> biases,
                                 const std::wstring& name);

}  // namespace CNTK
