// TrainingSession: the loop around a Trainer.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>

#include "cntk/minibatch_source.h"
#include "cntk/trainer.h"

namespace CNTK {

/// When and where a session saves checkpoints.
struct CheckpointConfig {
    /// An empty path means none.
    CheckpointConfig(const std::wstring& file, size_t period = SIZE_MAX, DataUnit periodUnit = DataUnit::Sample,
                     bool restore = true, bool preserveAll = false)
        : path(file), every(period), unit(periodUnit), restoreIfPresent(restore), keepAll(preserveAll) {}

    const std::wstring path;
    const size_t every;  ///< In units, or 0 for never. A last checkpoint follows training.
    const DataUnit unit;
    const bool restoreIfPresent;  ///< Whether training starts from the session's latest checkpoint.
    const bool keepAll;           ///< Whether each gets its own file, with its number after the path.
};

/// When and on what a session measures the metric during training.
struct CrossValidationConfig {
    /// With a null source and a period, the session only calls its subclass, which may measure for itself.
    CrossValidationConfig(const MinibatchSourcePtr& data, const MinibatchSizeSchedule& minibatchSizes = 64,
                          size_t period = SIZE_MAX, DataUnit periodUnit = DataUnit::Sample,
                          size_t sampleLimit = SIZE_MAX,
                          const std::unordered_map<Variable, StreamInformation>& inputs = {})
        : source(data),
          sizes(minibatchSizes),
          every(period),
          unit(periodUnit),
          maxSamples(sampleLimit),
          streams(inputs) {}

    const MinibatchSourcePtr source;  ///< It is rewound after each use.
    const MinibatchSizeSchedule sizes;
    const size_t every;  ///< In units, or 0 for never. A last validation follows training.
    const DataUnit unit;
    const size_t maxSamples;                                        ///< Per validation.
    const std::unordered_map<Variable, StreamInformation> streams;  ///< If empty, those of training.
};

/// On what a session measures the metric after training.
struct TestConfig {
    /// A null source means nothing.
    TestConfig(const MinibatchSourcePtr& data, const MinibatchSizeSchedule& minibatchSizes = 64,
               const std::unordered_map<Variable, StreamInformation>& inputs = {})
        : source(data), sizes(minibatchSizes), streams(inputs) {}

    const MinibatchSourcePtr source;  ///< It is rewound afterwards.
    const MinibatchSizeSchedule sizes;
    const std::unordered_map<Variable, StreamInformation> streams;  ///< If empty, those of training.
};

/// Feeds a Trainer from a source, with checkpoints, summaries, cross-validation and a final test.
class CNTK_API TrainingSession {
public:
    /// `streams` says what feeds each input. The trainer's progress is summarised every `progressEvery` units, or
    /// never if that is 0.
    TrainingSession(const TrainerPtr& trainer, const MinibatchSourcePtr& source, const MinibatchSizeSchedule& sizes,
                    const std::unordered_map<Variable, StreamInformation>& streams, size_t maxSamples,
                    size_t progressEvery, DataUnit progressUnit, const CheckpointConfig& checkpoints,
                    const CrossValidationConfig& crossValidation, const TestConfig& test);
    TrainingSession(const TrainingSession&) = delete;
    TrainingSession& operator=(const TrainingSession&) = delete;
    virtual ~TrainingSession();

    /// Trains until the data, `maxSamples` or the learners end, or a callback says so. Then runs the test.
    void Train(const DeviceDescriptor& device);
    /// Restores the trainer and the source's position.
    void RestoreFromCheckpoint(const std::wstring& path);

    // ---- For subclasses ----

    /// The size of the next minibatch. The base class follows the schedule.
    virtual size_t GetMinibatchSize();
    /// Come before and after each minibatch, and the empty one that ends training. False stops training.
    virtual void OnMinibatchStart() {}
    virtual bool OnMinibatchEnd() { return true; }
    /// Come before and after each checkpoint. `index` counts periods from 0.
    virtual void OnCheckpointStart(size_t /*index*/) {}
    virtual void OnCheckpointEnd(size_t /*index*/) {}
    /// Come before and after each validation. False stops training.
    virtual void OnCrossValidationStart(size_t /*index*/) {}
    virtual bool OnCrossValidationEnd(size_t /*index*/, double /*meanMetric*/, size_t /*samples*/,
                                      size_t /*minibatches*/) {
        return true;
    }

protected:
    /// What it trains.
    TrainerPtr Trainer() const;

private:
    class Loop;

    std::unique_ptr<Loop> m_loop;
};

using TrainingSessionPtr = std::shared_ptr<TrainingSession>;

/// A session with no callbacks.
inline TrainingSessionPtr CreateTrainingSession(const TrainerPtr& trainer, const MinibatchSourcePtr& source,
                                                const MinibatchSizeSchedule& sizes,
                                                const std::unordered_map<Variable, StreamInformation>& streams,
                                                size_t maxSamples, size_t progressEvery, DataUnit progressUnit,
                                                const CheckpointConfig& checkpoints = {L""},
                                                const CrossValidationConfig& crossValidation = {nullptr},
                                                const TestConfig& test = {nullptr}) {
    return std::make_shared<TrainingSession>(trainer, source, sizes, streams, maxSamples, progressEvery, progressUnit,
                                             checkpoints, crossValidation, test);
}

}  // namespace CNTK
