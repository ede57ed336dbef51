#include "cntk/training_session.h"

#include <algorithm>
#include <filesystem>
#include <optional>

#include "serialize/model/records.h"
#include "train/checkpoint/checkpoint_files.h"
#include "train/checkpoint/uids.h"
#include "train/criterion.h"
#include "train/feed.h"

namespace CNTK {

using namespace detail;
using namespace train;

namespace {

constexpr const wchar_t* kSourceState = L"TrainingMinibatchSource";

// Something that is done whenever a period ends.
struct PeriodicTask {
    size_t every;
    DataUnit unit;
    std::function<bool(size_t period, const DeviceDescriptor&)> run;  // False stops training.
    size_t lastCount = 0;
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

// The plain path, or else the one with the highest number after it.
std::optional<std::wstring> LatestCheckpoint(const std::wstring& path) {
    namespace fs = std::filesystem;
    if (HasCheckpoint(path)) return path;
    const fs::path plain = fs::absolute(Utf8(path));
    if (!fs::exists(plain.parent_path())) return std::nullopt;

    std::vector<std::wstring> numbers;
    const std::string stem = plain.filename();
    for (const fs::directory_entry& entry : fs::directory_iterator(plain.parent_path())) {
        const std::string name = entry.path().filename();
        if (!name.starts_with(stem) || name.find_first_not_of("0123456789", stem.size()) != std::string::npos) continue;
        if (const std::wstring number = Wide(name.substr(stem.size())); HasCheckpoint(path + number))
            numbers.push_back(number);
    }
    if (numbers.empty()) return std::nullopt;
    return path + std::ranges::max(numbers, {}, CreationOrder);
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
            Save(m_checkpoints->path + (m_checkpoints->keepAll ? std::to_wstring(period) : L""));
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
        if (!config.source || config.every == 0) return;
        const Feed feed = FeedForMeasuring(config, trainingStreams, config.maxSamples, "cross-validation");
        AddTask(config.every, config.unit, [this, config, feed](size_t period, const DeviceDescriptor& device) {
            m_session.OnCrossValidationStart(period);
            const Dictionary start = feed.Source().GetCheckpointState();
            const Measurement found = Measure(feed, config.sizes, config.maxSamples, device);
            feed.Source().RestoreFromCheckpoint(start);
            return m_session.OnCrossValidationEnd(period, found.Mean(), found.samples, found.minibatches);
        });
    }

    void AddTest(const TestConfig& config, const Streams& trainingStreams) {
        if (!config.source) return;
        m_test = [this, config, feed = FeedForMeasuring(config, trainingStreams, SIZE_MAX, "test")](
                     const DeviceDescriptor& device) { Measure(feed, config.sizes, SIZE_MAX, device); };
    }

    void Train(const DeviceDescriptor& device) {
        if (m_checkpoints && m_checkpoints->restoreIfPresent)
            if (const auto latest = LatestCheckpoint(m_checkpoints->path)) Restore(*latest);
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
        if (m_checkpoints && m_checkpoints->every > 0 && m_checkpoints->keepAll) Save(m_checkpoints->path);
        if (m_test) m_test(device);
    }

    void Restore(const std::wstring& path) {
        const Dictionary external = m_trainer->RestoreFromCheckpoint(path);
        m_training.Source().RestoreFromCheckpoint(
            WithContext([&] { return Record(external).Get<Dictionary>(kSourceState); },
                        [&] { return fmt::format("Cannot restore the source's position from '{}.ckp'", Utf8(path)); }));
        RestartPeriods();
    }

    const TrainerPtr& GetTrainer() const { return m_trainer; }
    size_t ScheduledSize() const { return m_sizes[m_trainer->TotalNumberOfSamplesSeen()]; }

private:
    void AddTask(size_t every, DataUnit unit, decltype(PeriodicTask::run) run) {
        if (every > 0) m_tasks.push_back({every, unit, std::move(run)});
    }

    void RestartPeriods() {
        for (PeriodicTask& task : m_tasks) task.lastCount = m_trainer->TotalNumberOfUnitsSeen(task.unit);
    }

    bool RunDueTasks(bool evenIfPartial, const DeviceDescriptor& device) {
        bool goOn = true;
        for (PeriodicTask& task : m_tasks) {
            const size_t count = m_trainer->TotalNumberOfUnitsSeen(task.unit), period = task.lastCount / task.every;
            if (evenIfPartial ? count == task.lastCount : count / task.every == period) continue;
            task.lastCount = count;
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
        const size_t seen = m_trainer->TotalNumberOfSamplesSeen();
        if (seen >= m_maxSamples) return {};
        const bool isShared = m_distributed && seen >= m_distributed->ParallelizationAfter();
        const size_t size = m_session.GetMinibatchSize() * (isShared ? m_distributed->MinibatchSizeScaleFactor() : 1);
        return m_training.Next(std::min(Positive(size), m_maxSamples - seen), isShared ? OwnShare() : Share(), device);
    }

    void Save(const std::wstring& path) const {
        Dictionary external;
        external[kSourceState] = m_training.Source().GetCheckpointState();
        m_trainer->SaveCheckpoint(path, std::move(external));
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
