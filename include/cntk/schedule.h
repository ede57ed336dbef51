// Schedules: values that change as training goes on.
#pragma once

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "cntk/common.h"

namespace CNTK {

/// A value for each stage of training. `T` is `double` or `size_t`.
///
/// An epoch is `epochSize` samples or, by default, one sweep of the data. The values are meant for minibatches of
/// `minibatchSize` samples, and learners rescale them for others; by default they apply to any minibatch as they are.
template <typename T>
class CNTK_API TrainingParameterSchedule : public IDictionarySerializable {
public:
    static const size_t FullDataSweep = 0;
    static const size_t IgnoredMinibatchSize = 0;

    /// One value for all time.
    TrainingParameterSchedule(T value, size_t minibatchSize = IgnoredMinibatchSize);
    /// One value per epoch. The last holds forever.
    TrainingParameterSchedule(const std::vector<T>& values, size_t epochSize = FullDataSweep,
                              size_t minibatchSize = IgnoredMinibatchSize);
    /// Pairs of a number of epochs and the value during them. The last holds forever.
    TrainingParameterSchedule(const std::vector<std::pair<size_t, T>>& stages, size_t epochSize = FullDataSweep,
                              size_t minibatchSize = IgnoredMinibatchSize);

    /// The value after `count` samples, or sweeps if the schedule counts those.
    const T& operator[](size_t count) const;
    /// Whether that value is zero, and so is every later one.
    bool IsZeroFrom(size_t count) const;
    bool IsSweepBased() const { return m_epochSize == FullDataSweep; }
    size_t GetMinibatchSize() const { return m_minibatchSize; }
    void SetMinibatchSize(size_t minibatchSize) { m_minibatchSize = minibatchSize; }

    /// Replaces each value by its image under `transform`.
    TrainingParameterSchedule& Transform(std::function<T(const T&)> transform);  // NOLINT(performance-*)
    /// The same schedule, starting `count` samples or sweeps later.
    TrainingParameterSchedule Delayed(size_t count) const;

    bool operator==(const TrainingParameterSchedule& other) const;

    Dictionary Serialize() const override;
    size_t CurrentVersion() const override { return 2; }
    static TrainingParameterSchedule Deserialize(const Dictionary& stored);

protected:
    std::map<size_t, T> m_schedule;  ///< Each value, under the count at which it ends.
    size_t m_minibatchSize;
    size_t m_epochSize;
};

extern template class TrainingParameterSchedule<double>;
extern template class TrainingParameterSchedule<size_t>;

using LearningRateSchedule = TrainingParameterSchedule<double>;
using MomentumSchedule = TrainingParameterSchedule<double>;
using MinibatchSizeSchedule = TrainingParameterSchedule<size_t>;

/// Schedules whose values are meant for a single sample.
template <typename T>
TrainingParameterSchedule<T> TrainingParameterPerSampleSchedule(T value) {
    return TrainingParameterSchedule<T>(value, 1);
}
template <typename T>
TrainingParameterSchedule<T> TrainingParameterPerSampleSchedule(const std::vector<T>& values, size_t epochSize = 0) {
    return TrainingParameterSchedule<T>(values, epochSize, 1);
}
template <typename T>
TrainingParameterSchedule<T> TrainingParameterPerSampleSchedule(const std::vector<std::pair<size_t, T>>& stages,
                                                                size_t epochSize = 0) {
    return TrainingParameterSchedule<T>(stages, epochSize, 1);
}

/// The momentum per sample under which a gradient decays to 1/e in `samples` samples.
CNTK_API double MomentumFromTimeConstant(double samples);

/// Momentum per sample, from time constants in samples.
CNTK_API MomentumSchedule MomentumAsTimeConstantSchedule(double samples);
CNTK_API MomentumSchedule MomentumAsTimeConstantSchedule(const std::vector<double>& values, size_t epochSize = 0);
CNTK_API MomentumSchedule MomentumAsTimeConstantSchedule(const std::vector<std::pair<size_t, double>>& stages,
                                                         size_t epochSize = 0);
/// Converts the values of a schedule of time constants, and keeps its sizes.
CNTK_API MomentumSchedule MomentumAsTimeConstantSchedule(const MomentumSchedule& timeConstants);

}  // namespace CNTK
