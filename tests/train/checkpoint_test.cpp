#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "train/runs.h"

namespace CNTK::test {
namespace {

namespace fs = std::filesystem;

TEST(LearnerCheckpoint, ResumesEveryRuleInEveryType) {
    for (const MakeLearner& make : {Sgd({.gaussianNoiseInjectionStdDev = 0.1}), Momentum(), Nesterov(), Adam(1e-8),
                                    Adamax(1e-8), AdaGrad(true), FsAdaGrad(0.5), RmsProp(true), AdaDelta()}) {
        for (const DataType type : {DataType::Float, DataType::Double, DataType::Float16}) {
            const Parameter weights(Array({2, 2}, {1, 2, 3, 4}, type));
            const LearnerPtr learner = make({weights});
            Update(learner, {0.3, -0.7, 0.1, 0.9}, StorageFormat::Dense, /*sweepEnd=*/true);
            const Parameter copy(weights.Value()->DeepClone());
            const LearnerPtr resumed = make({copy});
            resumed->SetLearningRateSchedule(7);
            resumed->RestoreFromCheckpoint(learner->CreateCheckpoint());

            for (const LearnerPtr& each : {learner, resumed}) Update(each, {0.5, 0.2, -0.4, 0.6});
            EXPECT_EQ(NumbersOf(copy.Value()), NumbersOf(weights.Value()));
            EXPECT_EQ(resumed->CreateCheckpoint(), learner->CreateCheckpoint());
            EXPECT_EQ(resumed->TotalNumberOfSweepsSeen(), 1);
        }
    }
}

NDArrayView& FirstState(Dictionary& checkpoint) {
    return checkpoint[L"smoothed_gradients"].Value<std::vector<DictionaryValue>>()[0].Value<NDArrayView>();
}

// For the tests of how a checkpoint is laid out, since that of a GPU has CNTK's extra block for some rules.
Parameter OnCpu(const NDArrayViewPtr& value) { return Parameter(value->DeepClone(Cpu())); }

TEST(LearnerCheckpoint, HasBlocksInTheOrderOfCntk) {
    struct Row {
        MakeLearner make;
        DataType type;
        NDShape shape;
        Numbers blocks;
    };
    const Row rows[] = {
        {Sgd(), DataType::Float, {}, {0}},
        {Momentum(), DataType::Float, {2}, {0.1, -0.2}},
        {Adam(0), DataType::Float, {2, 2}, {1, 4, 1, -2}},
        {RmsProp(true), DataType::Float, {2, 3}, {4, 16, 1, -1, 0.01, 0.01}},
        {Sgd(), DataType::Float16, {2}, {0.8, 2.4}},
        {Momentum(), DataType::Float16, {2, 3}, {0.1, -0.2, 0, 0, 0.9, 2.2}},
    };
    for (const Row& row : rows) {
        const LearnerPtr learner = row.make({OnCpu(Array({2}, {1, 2}, row.type))});
        Update(learner, {2, -4});
        Dictionary checkpoint = learner->CreateCheckpoint();
        EXPECT_EQ(FirstState(checkpoint).Shape(), row.shape);
        ExpectNear(NumbersOf(FirstState(checkpoint).Alias()), row.blocks);
    }
}

TEST(LearnerCheckpoint, ReadsVersion1AndTheBlocksOfAGpu) {
    const Parameter older = OnCpu(Array({1}, {0})), newer = OnCpu(Array({1}, {0}));
    const LearnerPtr learner = AdaGrad(true)({newer, older});
    Dictionary old = learner->CreateCheckpoint();
    old.Add(L"version", size_t{1}, L"Parameter9", *Array({1, 2}, {5, -1}), L"Parameter10", *Array({1, 2}, {6, -1}));
    learner->RestoreFromCheckpoint(old);
    Dictionary restored = learner->CreateCheckpoint();
    EXPECT_EQ(FirstState(restored).AsScalar<double>(), 6);
}

TEST(LearnerCheckpoint, RefusesAnotherLearnersAndStaysAsItWas) {
    const Parameter a(Array({2}, {1, 2})), b(Array({2}, {1, 2})), single(Array({2}, {1, 2}, DataType::Float));
    const LearnerPtr learner = Momentum()({a, b});
    Update(learner, {2, -4});
    const Dictionary before = learner->CreateCheckpoint();
    const std::pair<Dictionary, std::string> rows[] = {
        {Adam(0)({a, b})->CreateCheckpoint(), "another kind of learner"},
        {Momentum()({a})->CreateCheckpoint(), "1 parameters, but the learner has 2"},
        {Momentum()({a, single})->CreateCheckpoint(), "of Float"},
        {Dictionary(), "'type' is missing"},
    };
    for (const auto& row : rows) ExpectThrows([&] { learner->RestoreFromCheckpoint(row.first); }, {row.second});
    EXPECT_EQ(learner->CreateCheckpoint(), before);
}

// A universal learner that moves w by the rate times the sum of all gradients so far.
LearnerPtr Summing(const Parameter& weights, double rate) {
    return UniversalLearner({weights}, [=](const Parameter& w, const Variable& gradient) {
        const Constant sum(w.Shape(), w.GetDataType(), 0, TestedDevice(), L"sum");
        return Assign(w, w - ElementTimes(Constant::Scalar(w.GetDataType(), rate), Assign(sum, sum + gradient)));
    });
}

TEST(LearnerCheckpoint, HoldsWhatAUniversalLearnerAssignsButNotItsSettings) {
    const LearnerPtr first = Summing(Parameter(Array({2}, {0, 0})), 1);
    Update(first, {1, 2});
    const Parameter weights(Array({2}, {0, 0}));
    const LearnerPtr resumed = Summing(weights, 10);
    resumed->RestoreFromCheckpoint(first->CreateCheckpoint());
    Update(resumed, {3, 4});
    EXPECT_EQ(NumbersOf(weights.Value()), (Numbers{-40, -60}));

    // As from CNTK, whose checkpoints have no such state.
    resumed->RestoreFromCheckpoint(Sgd()({weights})->CreateCheckpoint());
    EXPECT_EQ(resumed->TotalNumberOfMinibatchesSeen(), 0);

    const LearnerPtr wider = Summing(Parameter(Array({3}, {0, 0, 0})), 1);
    ExpectThrows([&] { wider->RestoreFromCheckpoint(first->CreateCheckpoint()); }, {"sum", "[3]", "[2]"});
    EXPECT_EQ(wider->TotalNumberOfMinibatchesSeen(), 0);
}

TEST(LearnerCheckpoint, HoldsAUniversalLearnersRandomState) {
    const auto wandering = [](const Parameter& weights) {
        return UniversalLearner({weights}, [](const Parameter& w, const Variable& gradient) {
            return Assign(w, w - gradient + NormalRandomLike(w));
        });
    };
    const Parameter weights(Array({2}, {0, 0}));
    const LearnerPtr first = wandering(weights);
    Update(first, {1, 2});
    const Parameter copy(weights.Value()->DeepClone());
    const LearnerPtr resumed = wandering(copy);
    resumed->RestoreFromCheckpoint(first->CreateCheckpoint());
    for (const LearnerPtr& learner : {first, resumed}) Update(learner, {3, 4});
    EXPECT_EQ(NumbersOf(copy.Value()), NumbersOf(weights.Value()));
}

class Checkpoint : public testing::Test {
protected:
    fs::path File(const std::string& name) const { return m_folder.path / name; }
    std::wstring Path(const std::string& name = "run") const { return File(name).wstring(); }

    void SaveAt(size_t steps, const std::string& name = "run") const {
        const SmallRun run;
        run.TrainUntil(steps);
        run.trainer->SaveCheckpoint(Path(name));
    }

    void ExpectResumesFrom(size_t steps) const {
        const SmallRun run(2);
        run.trainer->RestoreFromCheckpoint(Path());
        EXPECT_EQ(run.Steps(), steps);
        run.TrainUntil(8);
        EXPECT_EQ(run.State(), StateAfter(8));
    }

    // Sets up what a save of step 2 over step 1 leaves, if it dies with its state waiting.
    void Interrupt(bool afterTheGraph) const {
        SaveAt(1);
        SaveAt(2, "new");
        fs::rename(File("new.ckp"), File("run.ckp.next"));
        if (afterTheGraph) fs::rename(File("new"), File("run"));
    }

    // Runs the work in a child process, which may be killed.
    static pid_t Spawn(const std::function<void()>& work) {
        const pid_t child = fork();
        if (child != 0) return child;
        SetMaxNumCPUThreads(1);
        try {
            work();
        } catch (const std::exception&) {
            _exit(1);
        }
        _exit(0);
    }

    static bool Threw(pid_t child) {
        int status = 0;
        EXPECT_EQ(waitpid(child, &status, 0), child);
        return WIFEXITED(status) && WEXITSTATUS(status) == 1;
    }

    ScratchFolder m_folder;
};

TEST_F(Checkpoint, ResumesExactlyAndReturnsTheCallersState) {
    SaveAt(2);
    ExpectResumesFrom(2);
    EXPECT_EQ(std::distance(fs::directory_iterator(m_folder.path), {}), 2);

    Dictionary mine;
    mine[L"epoch"] = 7;
    SmallRun().trainer->SaveCheckpoint(Path(), mine);
    EXPECT_EQ(SmallRun().trainer->RestoreFromCheckpoint(Path()), mine);
    ExpectResumesFrom(0);
}

TEST_F(Checkpoint, OfAnotherTrainerChangesNothing) {
    SaveAt(2);
    const SmallRun run(2, [](const LearnerPtr& learner) { return RmsProp(true)(learner->Parameters()); });
    const Sequences before = run.State();
    ExpectThrows([&] { run.trainer->RestoreFromCheckpoint(Path()); }, {"run.ckp", "another kind of learner"});
    ExpectThrows([&] { run.trainer->RestoreFromCheckpoint(Path("absent")); }, {"absent.ckp"});
    EXPECT_EQ(run.State(), before);
}

TEST_F(Checkpoint, ThatIsDamagedAnywhereChangesNothing) {
    SaveAt(4);
    const Dictionary sound = Dictionary::Load(Path("run.ckp"));
    const std::vector<DictionaryValue> firstLearnerOnly = {sound[L"Learners"].Value<std::vector<DictionaryValue>>()[0],
                                                           Dictionary()};
    Dictionary emptyHistory;
    emptyHistory[L"0"] = Dictionary();
    const std::pair<const wchar_t*, DictionaryValue> damages[] = {
        {L"Learners", std::vector<DictionaryValue>()},
        {L"Learners", firstLearnerOnly},
        {L"ExternalState", 7},
        {L"CarriedSteps", emptyHistory},
    };
    for (const auto& [key, value] : damages) {
        Dictionary damaged = sound;
        damaged[key] = value;
        damaged.Save(Path("run.ckp"));
        const SmallRun run;
        run.TrainUntil(1);
        ExpectThrows([&] { run.trainer->RestoreFromCheckpoint(Path()); }, {"run.ckp"});
        run.TrainUntil(3);
        EXPECT_EQ(run.State(), StateAfter(3));
    }
}

TEST_F(Checkpoint, ThatAUsersLearnerRefusesChangesNothing) {
    struct Forgetful final : Learner {
        explicit Forgetful(const LearnerPtr& like) : Learner(like->Parameters(), kRate) {}
        bool Update(std::unordered_map<Parameter, NDArrayViewPtr>&, size_t, bool) override { return true; }
        void ResetSmoothedGradients() override {}
    };
    SaveAt(2);
    const SmallRun run(2, [](const LearnerPtr& learner) { return std::make_shared<Forgetful>(learner); });
    const Sequences before = run.State();
    ExpectThrows([&] { run.trainer->RestoreFromCheckpoint(Path()); }, {"does not override RestoreFromCheckpoint"});
    EXPECT_EQ(run.State(), before);
}

TEST_F(Checkpoint, IsOldUntilTheGraphIsReplacedAndThenNew) {
    Interrupt(/*afterTheGraph=*/false);
    ExpectResumesFrom(1);
    Interrupt(/*afterTheGraph=*/true);
    ExpectResumesFrom(2);
}

TEST_F(Checkpoint, SurvivesAFullDiskEvenAfterACrash) {
    // The first limit stops the graph's file, and the second only the state's.
    for (const rlim_t bytes : {100, 100000}) {
        Interrupt(/*afterTheGraph=*/true);
        EXPECT_TRUE(Threw(Spawn([&] {
            std::signal(SIGXFSZ, SIG_IGN);
            const rlimit limit = {bytes, bytes};
            setrlimit(RLIMIT_FSIZE, &limit);
            Dictionary large;
            large[L"notes"] = std::wstring(200000, L'x');
            SmallRun().trainer->SaveCheckpoint(Path(), large);
        })));
        ExpectResumesFrom(2);
    }
}

TEST_F(Checkpoint, ARunKilledAtRandomEndsAsAnUninterruptedOne) {
    SaveAt(0);
    const auto resumeAndSaveForever = [&] {
        const SmallRun run(2);
        run.trainer->RestoreFromCheckpoint(Path());
        while (true) {
            run.TrainUntil(run.Steps() + 1);
            run.trainer->SaveCheckpoint(Path());
        }
    };
    Bench bench;
    size_t steps = 0;
    for (const double milliseconds : bench.Draw(30, 0, 4)) {
        const std::string before = Contents(File("run"));
        const pid_t child = Spawn(resumeAndSaveForever);
        ASSERT_GT(child, 0);
        for (int wait = 0; wait < 10000 && Contents(File("run")) == before; ++wait) usleep(500);
        std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(milliseconds));
        kill(child, SIGKILL);
        ASSERT_FALSE(Threw(child));

        const SmallRun run(2);
        run.trainer->RestoreFromCheckpoint(Path());
        ASSERT_LT(std::exchange(steps, run.Steps()), run.Steps());
        run.TrainUntil(steps + 1);
        ASSERT_EQ(run.State(), StateAfter(steps + 1));
    }
}

// The files were written by release 0.1, after two steps. Every later release must read them.
TEST(StoredCheckpoint, StillResumes) {
    const SmallRun run(2);
    run.trainer->RestoreFromCheckpoint(fs::path(CNTK_TESTS_FOLDER "/train/checkpoints/run").wstring());
    EXPECT_EQ(run.Steps(), 2);
    run.TrainUntil(4);
    const Sequences expected = StateAfter(4), actual = run.State();
    for (size_t i = 0; i < expected.size(); ++i) ExpectNear(actual[i], expected[i], 1e-4);
}

}  // namespace
}  // namespace CNTK::test
