#include "cntk/training_session.h"

#include <algorithm>
#include <optional>

#include "core/error.h"
#include "train/checkpoint/session_checkpoints.h"
#include "train/criterion.h"
#include "train/feed.h"
#include "train/learners/learner_group.h"

namespace CNTK {

using namespace detail;
using namespace train;

namespace {

// Something that is done whenever a period ends.
struct PeriodicTask {
    size_t every;
    DataUnit unit;
    std::function<bool(size_t period, const DeviceDescriptor&)> run;  // False stops training.
    size_t lastCount = 0, lastSamples = 0;
};

struct Measurement {
    double sum = 0;
    size_t samples = 0, minibatches = 0;

    double Mean() const { return samples == 0 ? 0 : sum / static_cast<double>(samples); }
};

size_t Positive(size_t minibatchSize) {
    if (minibatchSize == 0) Reject("TrainingSession: the minibatch size is 0.");
    return minibatchSize;
}

}  // namespace

class TrainingSession::Loop {
public:
    Loop(TrainingSession& session, TrainerPtr trainer, Feed training, MinibatchSizeSchedule sizes, size_t maxSamples)
        : m_session(session),
          m_trainer(std::move(trainer)),
          m_training(std::move(training)),
          m_sizes(std::move(sizes)),
          m_maxSamples(maxSamples) {
        if (!m_trainer) Reject("TrainingSession: the trainer is null.");
        m_distributed = std::dynamic_pointer_cast<DistributedLearner>(m_trainer->ParameterLearners()[0]);
    }

    void AddCheckpoints(const CheckpointConfig& config) {
        if (config.path.empty()) return;
        m_checkpoints.emplace(config);
        AddTask(config.every, config.unit, [this](size_t period, const DeviceDescriptor&) {
            m_session.OnCheckpointStart(period);
            Save(m_checkpoints->keepAll ? std::optional(period) : std::nullopt);
            m_session.OnCheckpointEnd(period);
            return true;
        });
    }

    void AddSummaries(size_t every, DataUnit unit) {
        AddTask(every, unit, [this](size_t, const DeviceDescriptor&) {
            m_trainer->SummarizeTrainingProgress();
            return true;
        });
    }

    void AddCrossValidation(const CrossValidationConfig& config, const Streams& trainingStreams) {
        if (config.every == 0 || (!config.source && config.every == SIZE_MAX)) return;
        if (!config.source)
            return AddTask(config.every, config.unit, [this](size_t period, const DeviceDescriptor&) {
                m_session.OnCrossValidationStart(period);
                return m_session.OnCrossValidationEnd(period, 0, 0, 0);
            });
        const Feed feed = FeedForMeasuring(config, trainingStreams, config.maxSamples, "cross-validation");
        AddTask(config.every, config.unit, [this, config, feed](size_t period, const DeviceDescriptor& device) {
            m_session.OnCrossValidationStart(period);
            const Measurement found = Measure(feed, config.sizes, config.maxSamples, device);
            // A mean of 0 would pass for a perfect result.
            if (found.samples == 0 && config.maxSamples > 0)
                Fail(
                    "TrainingSession: the cross-validation's source is at its end. To be rewound, a source must "
                    "override GetCheckpointState and RestoreFromCheckpoint.");
            return m_session.OnCrossValidationEnd(period, found.Mean(), found.samples, found.minibatches);
        });
    }

    void AddTest(const TestConfig& config, const Streams& trainingStreams) {
        if (!config.source) return;
        m_test = [this, config, feed = FeedForMeasuring(config, trainingStreams, SIZE_MAX, "test")](
                     const DeviceDescriptor& device) { Measure(feed, config.sizes, SIZE_MAX, device); };
    }

    void Train(const DeviceDescriptor& device) {
        if (m_checkpoints && m_checkpoints->restoreIfPresent) {
            const std::optional<std::wstring> latest = LatestCheckpoint(*m_checkpoints);
            RequireAllResumedOrNone(latest.has_value());
            if (latest) Restore(*latest);
        }
        RestartPeriods();

        // Stopping goes through an empty minibatch, so that a worker keeps joining in until the others stop too.
        for (bool stopping = false, learning = m_maxSamples > 0; learning;) {
            const Minibatch minibatch = stopping ? Minibatch() : NextMinibatch(device);
            m_session.OnMinibatchStart();
            learning = m_trainer->TrainMinibatch(minibatch, device);
            stopping |= !m_session.OnMinibatchEnd();
            stopping |= !RunDueTasks(/*evenIfPartial=*/false, device);
        }
        RunDueTasks(/*evenIfPartial=*/true, device);
        if (m_checkpoints && m_checkpoints->every > 0 && m_checkpoints->keepAll) Save(std::nullopt);
        if (m_test) m_test(device);
    }

    void Restore(const std::wstring& path) {
        RestoreSession(*m_trainer, m_training.Source(), path);
        RestartPeriods();
    }

    const TrainerPtr& GetTrainer() const { return m_trainer; }
    size_t ScheduledSize() const { return m_sizes[Seen(DataUnit::Sample)]; }

private:
    void AddTask(size_t every, DataUnit unit, decltype(PeriodicTask::run) run) {
        if (every > 0) m_tasks.push_back({every, unit, std::move(run)});
    }

    // The first learner's count stands still once that learner has ended, though others may go on.
    size_t Seen(DataUnit unit) const {
        const std::vector<LearnerPtr>& learners = m_trainer->ParameterLearners();
        size_t seen = UnitsSeen(*learners[0], unit);
        if (learners[0]->LearningRate() == 0)
            for (const LearnerPtr& learner : learners) seen = std::max(seen, UnitsSeen(*learner, unit));
        return seen;
    }

    void RestartPeriod(PeriodicTask& task) const {
        task.lastCount = Seen(task.unit);
        task.lastSamples = Seen(DataUnit::Sample);
    }

    void RestartPeriods() {
        for (PeriodicTask& task : m_tasks) RestartPeriod(task);
    }

    bool RunDueTasks(bool evenIfPartial, const DeviceDescriptor& device) {
        bool goOn = true;
        for (PeriodicTask& task : m_tasks) {
            const size_t count = Seen(task.unit), period = task.lastCount / task.every;
            // Part of a sweep shows only in the samples.
            const bool hasBegun = count != task.lastCount || Seen(DataUnit::Sample) != task.lastSamples;
            if (evenIfPartial ? !hasBegun : count / task.every == period) continue;
            RestartPeriod(task);
            goOn &= task.run(period, device);
        }
        return goOn;
    }

    Share OwnShare() const {
        if (!m_distributed) return {};
        const DistributedCommunicatorPtr communicator = m_distributed->GetCommunicator();
        return {communicator->Workers().size(), communicator->CurrentWorker().m_globalRank};
    }

    Minibatch NextMinibatch(const DeviceDescriptor& device) const {
        const size_t seen = Seen(DataUnit::Sample);
        if (seen >= m_maxSamples) return {};
        const bool isShared = m_distributed && seen >= m_distributed->ParallelizationAfter();
        const size_t size = m_session.GetMinibatchSize() * (isShared ? m_distributed->MinibatchSizeScaleFactor() : 1);
        return m_training.Next(std::min(Positive(size), m_maxSamples - seen), isShared ? OwnShare() : Share(), device);
    }

    void Save(std::optional<size_t> number) const {
        SaveSession(*m_trainer, m_training.Source(), m_checkpoints->path, number);
    }

    // A worker that cannot see the files would read the data from its start.
    void RequireAllResumedOrNone(bool resumed) const {
        const size_t workers = OwnShare().workers;
        if (workers == 1) return;
        const NDArrayViewPtr count = ScalarArray(resumed ? 1 : 0);
        m_distributed->GetCommunicator()->AggregateInPlace({count}, m_distributed->GetCommunicator()->Workers());
        if (const auto found = static_cast<size_t>(count->AsScalar<double>()); found != 0 && found != workers)
            Fail("TrainingSession: only {} of {} workers find the checkpoint '{}'. Put it where all can read it.",
                 found, workers, Utf8(m_checkpoints->path));
    }

    // These faults would otherwise show only after hours of training.
    template <typename Config>
    Feed FeedForMeasuring(const Config& config, const Streams& fallback, size_t maxSamples, const char* role) const {
        if (!m_trainer->EvaluationFunction())
            Reject("TrainingSession: the {} needs a metric. Give one to CreateTrainer.", role);
        if (maxSamples == SIZE_MAX && config.source->IsInfinite())
            Reject("TrainingSession: the {} would never end, since its source repeats. Set its maxSweeps.", role);
        MinibatchSizeSchedule(config.sizes).Transform(Positive);
        return {config.source, config.streams.empty() ? fallback : config.streams};
    }

    Measurement Measure(const Feed& feed, const MinibatchSizeSchedule& sizes, size_t maxSamples,
                        const DeviceDescriptor& device) const {
        const Share share = OwnShare();
        const Dictionary start = feed.Source().GetCheckpointState();
        Measurement total;
        while (total.samples < maxSamples) {
            const size_t size = std::min(sizes[total.samples], maxSamples - total.samples);
            const Minibatch minibatch = feed.Next(size, share, device);
            if (minibatch.empty() && share.workers == 1) break;
            const double mean = m_trainer->TestMinibatch(minibatch, device, share.workers > 1);
            const size_t samples = m_trainer->PreviousTestSampleCount();
            if (samples == 0) break;
            Accumulate(total.sum, mean * static_cast<double>(samples));
            total.samples += samples;
            ++total.minibatches;
        }
        feed.Source().RestoreFromCheckpoint(start);
        m_trainer->SummarizeTestProgress();
        return total;
    }

    TrainingSession& m_session;
    TrainerPtr m_trainer;
    DistributedLearnerPtr m_distributed;
    Feed m_training;
    MinibatchSizeSchedule m_sizes;
    size_t m_maxSamples;
    std::optional<CheckpointConfig> m_checkpoints;
    std::vector<PeriodicTask> m_tasks;
    std::function<void(const DeviceDescriptor&)> m_test;
};

TrainingSession::TrainingSession(const TrainerPtr& trainer, const MinibatchSourcePtr& source,
                                 const MinibatchSizeSchedule& sizes, const Streams& streams, size_t maxSamples,
                                 size_t progressEvery, DataUnit progressUnit, const CheckpointConfig& checkpoints,
                                 const CrossValidationConfig& crossValidation, const TestConfig& test)
    : m_loop(std::make_unique<Loop>(*this, trainer, Feed(source, streams), sizes, maxSamples)) {
    // When periods end together, this is the order.
    m_loop->AddCheckpoints(checkpoints);
    m_loop->AddSummaries(progressEvery, progressUnit);
    m_loop->AddCrossValidation(crossValidation, streams);
    m_loop->AddTest(test, streams);
}

TrainingSession::~TrainingSession() = default;

void TrainingSession::Train(const DeviceDescriptor& device) { m_loop->Train(device); }
void TrainingSession::RestoreFromCheckpoint(const std::wstring& path) { m_loop->Restore(path); }
size_t TrainingSession::GetMinibatchSize() { return m_loop->ScheduledSize(); }
TrainerPtr TrainingSession::Trainer() const { return m_loop->GetTrainer(); }

}  // namespace CNTK
