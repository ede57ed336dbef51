#include "cntk/schedule.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <string>

#include "cntk/dictionary.h"
#include "core/error.h"
#include "core/platform/floating_point.h"

namespace CNTK {

using namespace detail;

namespace {

template <typename T>
std::vector<std::pair<size_t, T>> OneEpochEach(const std::vector<T>& values) {
    std::vector<std::pair<size_t, T>> stages;
    stages.reserve(values.size());
    for (const T& value : values) stages.emplace_back(1, value);
    return stages;
}

// The end of a stage. One too long to count never ends.
size_t EndAfter(size_t start, size_t epochs, size_t epochSize) {
    return epochs > (SIZE_MAX - start) / epochSize ? SIZE_MAX : start + epochs * epochSize;
}

size_t StoredCount(const std::wstring& key) {
    const std::string digits = Utf8(key);
    size_t count = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), count);
    if (error != std::errc() || *end != '\0')
        Reject("A stored schedule has the key '{}', which is not a count.", digits);
    return count;
}

}  // namespace

template <typename T>
const size_t TrainingParameterSchedule<T>::FullDataSweep;
template <typename T>
const size_t TrainingParameterSchedule<T>::IgnoredMinibatchSize;

template <typename T>
TrainingParameterSchedule<T>::TrainingParameterSchedule(T value, size_t minibatchSize)
    : m_schedule{{0, value}}, m_minibatchSize(minibatchSize), m_epochSize(FullDataSweep) {}

template <typename T>
TrainingParameterSchedule<T>::TrainingParameterSchedule(const std::vector<T>& values, size_t epochSize,
                                                        size_t minibatchSize)
    : TrainingParameterSchedule(OneEpochEach(values), epochSize, minibatchSize) {}

template <typename T>
TrainingParameterSchedule<T>::TrainingParameterSchedule(const std::vector<std::pair<size_t, T>>& stages,
                                                        size_t epochSize, size_t minibatchSize)
    : m_minibatchSize(minibatchSize), m_epochSize(epochSize) {
    if (stages.empty()) Reject("A schedule needs at least one value.");
    size_t end = 0;
    for (const auto& stage : stages) {
        if (stage.first == 0 && &stage != &stages.back())
            Reject("Only the last stage of a schedule may last 0 epochs.");
        end = EndAfter(end, std::max<size_t>(stage.first, 1), IsSweepBased() ? 1 : epochSize);
        m_schedule.emplace(end, stage.second);
    }
}

template <typename T>
const T& TrainingParameterSchedule<T>::operator[](size_t count) const {
    const auto stage = m_schedule.upper_bound(count);
    return stage == m_schedule.end() ? m_schedule.rbegin()->second : stage->second;
}

template <typename T>
bool TrainingParameterSchedule<T>::IsZeroFrom(size_t count) const {
    return (*this)[count] == 0 && std::all_of(m_schedule.upper_bound(count), m_schedule.end(),
                                              [](const auto& stage) { return stage.second == 0; });
}

template <typename T>
TrainingParameterSchedule<T>& TrainingParameterSchedule<T>::Transform(std::function<T(const T&)> transform) {
    for (auto& [end, value] : m_schedule) value = transform(value);
    return *this;
}

template <typename T>
TrainingParameterSchedule<T> TrainingParameterSchedule<T>::Delayed(size_t count) const {
    TrainingParameterSchedule delayed = *this;
    delayed.m_schedule.clear();
    for (const auto& [end, value] : m_schedule) delayed.m_schedule.emplace(EndAfter(count, end, 1), value);
    return delayed;
}

template <typename T>
bool TrainingParameterSchedule<T>::operator==(const TrainingParameterSchedule& other) const {
    return m_schedule == other.m_schedule && m_minibatchSize == other.m_minibatchSize &&
           m_epochSize == other.m_epochSize;
}

template <typename T>
Dictionary TrainingParameterSchedule<T>::Serialize() const {
    Dictionary stages, stored;
    for (const auto& [end, value] : m_schedule) stages[std::to_wstring(end)] = value;
    stored.Add(L"version", CurrentVersion(), L"type", L"TrainingParameterSchedule", L"epoch_size", m_epochSize,
               L"ref_mb_size", m_minibatchSize, L"schedule", stages);
    return stored;
}

template <typename T>
TrainingParameterSchedule<T> TrainingParameterSchedule<T>::Deserialize(const Dictionary& stored) {
    // Version 1 stored a unit: 0 for per sample, 1 for per minibatch.
    const size_t minibatchSize = stored.Contains(L"ref_mb_size") ? stored[L"ref_mb_size"].Value<size_t>()
                                                                 : size_t{stored[L"unit"].Value<size_t>() == 0};
    TrainingParameterSchedule schedule(T{}, minibatchSize);
    schedule.m_epochSize = stored[L"epoch_size"].Value<size_t>();
    schedule.m_schedule.clear();
    for (const auto& [end, value] : stored[L"schedule"].Value<Dictionary>())
        schedule.m_schedule[StoredCount(end)] = value.template Value<T>();
    if (schedule.m_schedule.empty()) Reject("A stored schedule has no values.");
    return schedule;
}

template class TrainingParameterSchedule<double>;
template class TrainingParameterSchedule<size_t>;

double MomentumFromTimeConstant(double samples) {
    const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
    return samples == 0 ? 0 : std::exp(-1 / samples);
}

MomentumSchedule MomentumAsTimeConstantSchedule(const MomentumSchedule& timeConstants) {
    return MomentumSchedule(timeConstants).Transform(MomentumFromTimeConstant);
}

MomentumSchedule MomentumAsTimeConstantSchedule(double samples) {
    return MomentumAsTimeConstantSchedule(TrainingParameterPerSampleSchedule(samples));
}

MomentumSchedule MomentumAsTimeConstantSchedule(const std::vector<double>& values, size_t epochSize) {
    return MomentumAsTimeConstantSchedule(TrainingParameterPerSampleSchedule(values, epochSize));
}

MomentumSchedule MomentumAsTimeConstantSchedule(const std::vector<std::pair<size_t, double>>& stages,
                                                size_t epochSize) {
    return MomentumAsTimeConstantSchedule(TrainingParameterPerSampleSchedule(stages, epochSize));
}

}  // namespace CNTK
