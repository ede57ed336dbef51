// What the learners' tests share.
#pragma once

#include "support/testing.h"

namespace CNTK::test {

using Parameters = std::vector<Parameter>;
using MakeLearner = std::function<LearnerPtr(const Parameters&)>;

/// Every update in these tests is over two samples, so a rate of 0.2 per minibatch scales a summed gradient by 0.1.
constexpr size_t kSamples = 2;
constexpr double kRate = 0.2;

/// Gives each of the learner's parameters this gradient.
inline bool Update(const LearnerPtr& learner, const Numbers& numbers, StorageFormat format = StorageFormat::Dense,
                   bool sweepEnd = false) {
    std::unordered_map<Parameter, NDArrayViewPtr> gradients;
    for (const Parameter& parameter : learner->Parameters()) {
        gradients[parameter] =
            MakeSharedObject<NDArrayView>(parameter.GetDataType(), format, parameter.Shape(), TestedDevice());
        gradients[parameter]->CopyFrom(*Array(parameter.Shape(), numbers, parameter.GetDataType()));
    }
    return learner->Update(gradients, kSamples, sweepEnd);
}

/// The weights after a new learner has had each of the gradients.
inline Numbers Learn(const MakeLearner& make, const NDArrayViewPtr& start, const std::vector<Numbers>& gradients,
                     StorageFormat format = StorageFormat::Dense) {
    const Parameter weights(start->DeepClone());
    const LearnerPtr learner = make({weights});
    for (const Numbers& gradient : gradients) EXPECT_TRUE(Update(learner, gradient, format));
    return NumbersOf(weights.Value());
}

inline MakeLearner Sgd(const AdditionalLearningOptions& options = {}) {
    return [=](const Parameters& all) { return SGDLearner(all, kRate, options); };
}
inline MakeLearner SgdAt(const LearningRateSchedule& rate) {
    return [=](const Parameters& all) { return SGDLearner(all, rate); };
}
inline MakeLearner Momentum(const MomentumSchedule& momentum = 0.5, bool unitGain = true,
                            const AdditionalLearningOptions& options = {}) {
    return [=](const Parameters& all) { return MomentumSGDLearner(all, kRate, momentum, unitGain, options); };
}
inline MakeLearner Nesterov(double momentum = 0.5) {
    return [=](const Parameters& all) { return NesterovLearner(all, kRate, momentum); };
}
inline MakeLearner Adam(double epsilon) {
    return [=](const Parameters& all) { return AdamLearner(all, kRate, 0.5, true, 0.75, epsilon); };
}
inline MakeLearner Adamax(double epsilon) {
    return [=](const Parameters& all) { return AdamLearner(all, kRate, 0.5, true, 0.5, epsilon, true); };
}
inline MakeLearner AdaGrad(bool averaged) {
    return [=](const Parameters& all) { return AdaGradLearner(all, kRate, averaged); };
}
inline MakeLearner FsAdaGrad(double momentum) {
    return [=](const Parameters& all) { return FSAdaGradLearner(all, kRate, momentum, true, 0.5); };
}
inline MakeLearner RmsProp(bool averaged) {
    return [=](const Parameters& all) { return RMSPropLearner(all, kRate, 0.5, 3, 0.5, 0.02, 0.008, averaged); };
}
inline MakeLearner AdaDelta() {
    return [=](const Parameters& all) { return AdaDeltaLearner(all, kRate, 0.5, 1); };
}

inline MakeLearner OnMeans(const MakeLearner& make) {
    return [=](const Parameters& all) {
        LearnerPtr learner = make(all);
        learner->SetMinibatchSize(Learner::IgnoredMinibatchSize);
        return learner;
    };
}

inline AdditionalLearningOptions ClipLength(double threshold) {
    return {.gradientClippingThresholdPerSample = threshold, .gradientClippingWithTruncation = false};
}

}  // namespace CNTK::test
