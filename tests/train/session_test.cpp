#include "train/runs.h"

namespace CNTK::test {
namespace {

using Log = std::vector<std::string>;

class LoggingSession final : public TrainingSession {
public:
    using TrainingSession::TrainingSession;

    void OnMinibatchStart() override {
        if (Trainer()->TotalNumberOfSamplesSeen() >= crashAfter) throw std::domain_error("crash");
    }
    bool OnMinibatchEnd() override { return Trainer()->TotalNumberOfSamplesSeen() < stopAt; }
    void OnCheckpointEnd(size_t index) override { Note("checkpoint", index); }
    bool OnCrossValidationEnd(size_t index, double mean, size_t samples, size_t minibatches) override {
        Note(std::to_string(samples) + " samples in " + std::to_string(minibatches) + ", validation", index);
        means.push_back(mean);
        return true;
    }

    size_t stopAt = SIZE_MAX, crashAfter = SIZE_MAX;
    Log log;
    Numbers means;

private:
    void Note(const std::string& event, size_t index) {
        log.push_back(event + " " + std::to_string(index) + " at " +
                      std::to_string(Trainer()->TotalNumberOfSamplesSeen()));
    }
};

class Session : public testing::Test {
protected:
    Session() {
        std::ofstream file(m_folder.path / "data");
        for (int i = 0; i < 10; ++i) file << "|x " << i % 3 << " " << i % 4 << " |y 1 " << i % 2 << " 0\n";
    }

    std::wstring Path(const std::string& name) const { return (m_folder.path / name).wstring(); }

    // Ten samples a sweep.
    MinibatchSourcePtr Source(size_t sweeps, bool shuffle = false) const {
        MinibatchSourceConfig config({CTFDeserializer(Path("data"), {{L"x", 2}, {L"y", 3}})}, shuffle);
        config.maxSweeps = sweeps;
        return CreateCompositeMinibatchSource(config);
    }

    std::unique_ptr<LoggingSession> Make(const SmallRun& run, size_t maxSamples, const CheckpointConfig& checkpoints,
                                         const CrossValidationConfig& validation = {nullptr},
                                         const TestConfig& test = {nullptr},
                                         const MinibatchSizeSchedule& size = 4) const {
        const MinibatchSourcePtr source = Source(3, /*shuffle=*/true);
        const std::unordered_map<Variable, StreamInformation> streams = {{run.x, source->StreamInfo(L"x")},
                                                                         {run.y, source->StreamInfo(L"y")}};
        return std::make_unique<LoggingSession>(run.trainer, source, size, streams, maxSamples, 0, DataUnit::Sample,
                                                checkpoints, validation, test);
    }

    CheckpointConfig Kept(const std::string& name, bool restore = true) const {
        return {Path(name), 4, DataUnit::Sample, restore, /*preserveAll=*/true};
    }

    // How far a new session has got before it trains.
    size_t ResumesAt(const CheckpointConfig& config) const {
        const SmallRun run;
        Make(run, 0, {config.path, 0, config.unit, true, config.keepAll})->Train(TestedDevice());
        return run.trainer->TotalNumberOfSamplesSeen();
    }

    // A session that dies before it ends.
    void Crash(size_t samples, const CheckpointConfig& config) const {
        const auto session = Make(SmallRun(), SIZE_MAX, config);
        session->crashAfter = samples;
        EXPECT_THROW(session->Train(TestedDevice()), std::domain_error);
    }

    // As CNTK's sessions do, with no note of whose it is.
    void SaveUnmarked(const std::string& name, size_t steps) const {
        const SmallRun run;
        run.TrainUntil(steps);
        Dictionary external;
        external[L"TrainingMinibatchSource"] = Source(1)->GetCheckpointState();
        run.trainer->SaveCheckpoint(Path(name), external);
    }

    ScratchFolder m_folder;
};

TEST_F(Session, RunsChoresEachPeriodAndForTheLastPart) {
    const SmallRun run;
    const auto session = Make(run, 22, {Path("run"), 10}, {Source(1), 4, 4, DataUnit::Minibatch}, {Source(1), 10});
    session->Train(TestedDevice());
    EXPECT_EQ(session->log, (Log{"checkpoint 0 at 12", "10 samples in 3, validation 0 at 16", "checkpoint 1 at 20",
                                 "checkpoint 2 at 22", "10 samples in 3, validation 1 at 22"}));

    // The test took all ten at once, and the validation's uneven minibatches must weigh up to the same mean.
    EXPECT_EQ(run.trainer->PreviousTestSampleCount(), 10);
    const MinibatchSourcePtr source = Source(1);
    const auto& all = source->GetNextMinibatch(10, TestedDevice());
    const Values arguments = {{run.x, all.at(source->StreamInfo(L"x")).data},
                              {run.y, all.at(source->StreamInfo(L"y")).data}};
    EXPECT_NEAR(session->means.back(), run.trainer->TestMinibatch(arguments, TestedDevice()), 1e-5);
}

TEST_F(Session, ResumesFromItsLatestCheckpoint) {
    const SmallRun whole;
    Make(whole, SIZE_MAX, {L""})->Train(TestedDevice());
    EXPECT_EQ(whole.trainer->TotalNumberOfSamplesSeen(), 30);

    for (const bool keepAll : {false, true}) {
        // With a period of 2, the numbers run to 10, which sorts before 2 as text.
        const std::string name = keepAll ? "kept" : "single";
        const CheckpointConfig checkpoints(Path(name), 2, DataUnit::Sample, true, keepAll);
        const auto stopped = Make(SmallRun(), SIZE_MAX, checkpoints);
        stopped->stopAt = 24;
        stopped->Train(TestedDevice());
        if (keepAll) std::filesystem::remove(m_folder.path / name);

        const SmallRun resumed(2);
        const auto session = Make(resumed, SIZE_MAX, checkpoints);
        session->Train(TestedDevice());
        EXPECT_EQ(session->log, (Log{"checkpoint 12 at 28", "checkpoint 14 at 30"}));
        EXPECT_EQ(resumed.State(), whole.State());
    }
}

TEST_F(Session, InSweepsAttendsToTheLastPartOfOne) {
    const std::pair<size_t, Log> rows[] = {
        {8, {"checkpoint 0 at 8", "10 samples in 1, validation 0 at 8"}},
        {10, {"checkpoint 0 at 10", "10 samples in 1, validation 0 at 10"}},
        {16,
         {"checkpoint 0 at 12", "10 samples in 1, validation 0 at 12", "checkpoint 1 at 16",
          "10 samples in 1, validation 1 at 16"}},
    };
    for (const auto& [samples, log] : rows) {
        const CheckpointConfig checkpoints(Path("run"), 1, DataUnit::Sweep, /*restore=*/false);
        const auto session = Make(SmallRun(), samples, checkpoints, {Source(1), 10, 1, DataUnit::Sweep});
        session->Train(TestedDevice());
        EXPECT_EQ(session->log, log);
        EXPECT_EQ(ResumesAt(checkpoints), samples);
    }
}

TEST_F(Session, GoesOnCountingAfterItsFirstLearnerHasEnded) {
    const SmallRun run;
    run.trainer->ParameterLearners()[0]->ResetLearningRate(0.0);
    const auto session = Make(run, 8, {Path("run"), 4});
    session->Train(TestedDevice());
    EXPECT_EQ(session->log.size(), 2);
    EXPECT_EQ(run.trainer->ParameterLearners()[1]->TotalNumberOfSamplesSeen(), 8);
}

TEST_F(Session, NeitherResumesNorOverwritesItsNeighbours) {
    Make(SmallRun(), 28, {Path("run2")})->Train(TestedDevice());
    Crash(24, Kept("run3"));  // run30 to run35
    EXPECT_EQ(ResumesAt({Path("run")}), 0);
    EXPECT_EQ(ResumesAt(Kept("run")), 0);

    Crash(12, Kept("run"));
    EXPECT_EQ(ResumesAt(Kept("run")), 12);
    EXPECT_EQ(ResumesAt({Path("run")}), 12);
    EXPECT_EQ(ResumesAt({Path("run2")}), 28);
    EXPECT_EQ(ResumesAt(Kept("run3")), 24);
}

TEST_F(Session, ResumesFromTheCheckpointThatItSavedLast) {
    Make(SmallRun(), 8, Kept("run"))->Train(TestedDevice());
    Crash(20, Kept("run"));
    EXPECT_EQ(ResumesAt(Kept("run")), 20);
    Make(SmallRun(), 12, Kept("run", /*restore=*/false))->Train(TestedDevice());
    EXPECT_EQ(ResumesAt(Kept("run")), 12);
    Crash(4, Kept("run", /*restore=*/false));
    EXPECT_EQ(ResumesAt(Kept("run")), 4);
}

TEST_F(Session, ResumesTheNumberedCheckpointsOfCntkIfItKeepsAll) {
    SaveUnmarked("run9", 2);
    SaveUnmarked("run57", 3);
    EXPECT_EQ(ResumesAt({Path("run")}), 0);
    EXPECT_EQ(ResumesAt(Kept("run")), 12);
    SaveUnmarked("run", 1);
    EXPECT_EQ(ResumesAt(Kept("run")), 12);
    SaveUnmarked("run", 4);
    EXPECT_EQ(ResumesAt(Kept("run")), 16);
}

TEST_F(Session, RefusesWhatCouldNotWork) {
    const SmallRun run;
    const MinibatchSourcePtr endless = Source(MinibatchSource::InfinitelyRepeat);
    ExpectThrows([&] { Make(run, 8, {L""}, {endless}); }, {"cross-validation would never end"});
    ExpectThrows([&] { Make(run, 8, {L""}, {nullptr}, {endless}); }, {"test would never end"});
    ExpectThrows([&] { Make(run, 8, {L""}, {Source(1), 0}); }, {"minibatch size is 0"});
    ExpectThrows([&] { Make(run, 8, {L""}, {nullptr}, {nullptr}, 0)->Train(TestedDevice()); }, {"minibatch size is 0"});
    ExpectThrows([&] { CreateTrainingSession(run.trainer, nullptr, 4, {}, 8, 0, DataUnit::Sample); }, {"null"});
    run.trainer->SaveCheckpoint(Path("bare"));
    ExpectThrows([&] { Make(run, 8, {Path("bare")})->Train(TestedDevice()); }, {"bare.ckp", "TrainingMinibatchSource"});
    Dictionary noPosition;
    noPosition[L"TrainingMinibatchSource"] = Dictionary();
    run.trainer->SaveCheckpoint(Path("lost"), noPosition);
    ExpectThrows([&] { ResumesAt({Path("lost")}); }, {"lost.ckp", "minibatchSourcePosition"});

    const MinibatchSourcePtr spent = Source(1);
    spent->GetNextMinibatch(10);
    ExpectThrows([&] { Make(run, 8, {L""}, {spent})->Train(TestedDevice()); }, {"source is at its end"});
}

TEST_F(Session, ValidationWithoutASourceOnlyCallsBack) {
    const auto session = Make(SmallRun(), 12, {L""}, {nullptr, 64, 8});
    session->Train(TestedDevice());
    EXPECT_EQ(session->log, (Log{"0 samples in 0, validation 0 at 8", "0 samples in 0, validation 1 at 12"}));
}

}  // namespace
}  // namespace CNTK::test
