// Losses and metrics.
//
// Unless it says otherwise, each gives a result per sample, which a Trainer adds up. Labels may be sparse.
#pragma once

#include "cntk/function.h"
#include "cntk/settings.h"

namespace CNTK {

// ---- Regression and classification ----

/// The sum of the squared differences over the sample: not their mean, and not halved.
CNTK_API FunctionPtr SquaredError(const Variable& prediction, const Variable& target, const std::wstring& name = L"");

/// -(t log p + (1 - t) log(1 - p)) for each element, with 1e-6 added inside each logarithm.
CNTK_API FunctionPtr BinaryCrossEntropy(const Variable& prediction, const Variable& target,
                                        const std::wstring& name = L"");
/// One number per minibatch: the weighted mean of -log(t p + (1 - t)(1 - p)), times the number of samples.
/// As in CNTK, the gradient is that of the weighted sum, and reaches only the prediction.
CNTK_API FunctionPtr WeightedBinaryCrossEntropy(const Variable& prediction, const Variable& target,
                                                const Variable& weights, const std::wstring& name = L"");

/// The cross entropy between the labels and the softmax of the scores along an axis, which stays with size 1.
CNTK_API FunctionPtr CrossEntropyWithSoftmax(const Variable& scores, const Variable& labels, const Axis& axis,
                                             const std::wstring& name = L"");
inline FunctionPtr CrossEntropyWithSoftmax(const Variable& scores, const Variable& labels,
                                           const std::wstring& name = L"") {
    return CrossEntropyWithSoftmax(scores, labels, Axis(0), name);
}

/// 1 unless the label has the highest score. Axis 0 stays with size 1; with another axis the result is the mean over
/// the sample's positions. Scores and labels whose shapes are both unknown are taken for vectors.
/// A `topN` above 1 needs axis 0, and gives one number per minibatch: the samples whose label is not among the best.
CNTK_API FunctionPtr ClassificationError(const Variable& scores, const Variable& labels, size_t topN, const Axis& axis,
                                         const std::wstring& name = L"");
inline FunctionPtr ClassificationError(const Variable& scores, const Variable& labels, size_t topN,
                                       const std::wstring& name = L"") {
    return ClassificationError(scores, labels, topN, Axis(0), name);
}
inline FunctionPtr ClassificationError(const Variable& scores, const Variable& labels, const Axis& axis,
                                       const std::wstring& name = L"") {
    return ClassificationError(scores, labels, 1, axis, name);
}
inline FunctionPtr ClassificationError(const Variable& scores, const Variable& labels, const std::wstring& name = L"") {
    return ClassificationError(scores, labels, 1, Axis(0), name);
}

/// Noise-contrastive estimation: a softmax loss over many classes that scores only the label, and `samples` classes
/// drawn in proportion to `noiseWeights` [classes]. `weights` is [features x classes] and `biases` [1 x classes].
CNTK_API FunctionPtr NCELoss(const Variable& weights, const Variable& biases, const Variable& features,
                             const Variable& labels, const Constant& noiseWeights, size_t samples,
                             bool allowDuplicates = true, unsigned long seed = SentinelValueForAutoSelectRandomSeed,
                             const std::wstring& name = L"");

// ---- Similarity ----

/// The cosine of the angle between two samples: 1 where they are parallel, and 0 where either is zero.
CNTK_API FunctionPtr CosineDistance(const Variable& a, const Variable& b, const std::wstring& name = L"");
/// That cosine, followed by those between `a` and the `negatives` samples of `b` that begin `shift` places further on
/// in the minibatch, wrapping round. All first steps come before all second steps.
CNTK_API FunctionPtr CosineDistanceWithNegativeSamples(const Variable& a, const Variable& b, size_t shift,
                                                       size_t negatives, const std::wstring& name = L"");

namespace Internal {

/// The same, with the two numbers as scalar constants.
CNTK_API FunctionPtr CosineDistanceWithNegativeSamples(const Variable& a, const Variable& b, const Variable& shift,
                                                       const Variable& negatives, const std::wstring& name = L"");

}  // namespace Internal

// ---- Ranking ----
// A sample is one document. A query is a run of samples with one group id, sorted by falling gain. The result is one
// number per minibatch: a percentage, times the number of samples.

/// How far the mean normalised discounted cumulative gain falls short of 100%. Its gradient is LambdaRank's.
CNTK_API FunctionPtr LambdaRank(const Variable& scores, const Variable& gains, const Variable& groupIds,
                                const std::wstring& name = L"");
/// The mean gain of each query's best-scored document, relative to its first.
CNTK_API FunctionPtr NDCGAt1(const Variable& scores, const Variable& gains, const Variable& groupIds,
                             const std::wstring& name = L"");

}  // namespace CNTK
