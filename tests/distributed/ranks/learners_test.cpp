
#include "cntk/layers.h"
#include "distributed/ranks/job.h"

namespace CNTK::test {
namespace {

using Distribute = std::function<LearnerPtr(const LearnerPtr&)>;
using Sentences = std::vector<std::vector<size_t>>;

/// Learns to repeat each word. Its embedding has a sparse gradient, and the other parameters dense ones.
struct Parrot {
    static constexpr size_t kWords = 20;

    explicit Parrot(const Distribute& distribute, unsigned long seed = 1) {
        using namespace Layers;
        const ParameterInitializer init = UniformInitializer(0.5, seed);
        model = Sequential({Embedding(4, {init}), Recurrence(LSTM(3, {init})), Dense(kWords, {.init = init})})(words);
        const LearnerPtr local = MomentumSGDLearner(model->Parameters(), TrainingParameterPerSampleSchedule(0.1), 0.9);
        trainer = CreateTrainer(model, CrossEntropyWithSoftmax(model, words), {distribute(local)});
    }

    bool Train(const Sentences& sentences) const {
        Values arguments;
        if (!sentences.empty()) arguments[words] = Value::Create<float>(NDShape{kWords}, sentences, Cpu());
        return trainer->TrainMinibatch(arguments, /*sweepEnd=*/false);
    }

    Numbers Weights() const {
        Numbers all;
        for (const Parameter& parameter : model->Parameters())
            std::ranges::copy(NumbersOf(parameter.Value()), std::back_inserter(all));
        return all;
    }

    Variable words = InputVariable({kWords}, /*isSparse=*/true, DataType::Float);
    FunctionPtr model;
    TrainerPtr trainer;
};

/// What a rank reads at a step. Each rank runs out three steps before the one below it, and rank 0 after ten.
Sentences ShareOf(size_t rank, size_t step) {
    if (step + 3 * rank >= 10) return {};
    std::mt19937 random(100 * step + rank);
    Sentences sentences(2, std::vector<size_t>(1 + random() % 4));
    for (auto& sentence : sentences) std::ranges::generate(sentence, [&] { return random() % Parrot::kWords; });
    return sentences;
}

Sentences AllOf(size_t step) {
    Sentences all;
    for (size_t rank = 0; rank < Ranks(); ++rank) std::ranges::copy(ShareOf(rank, step), std::back_inserter(all));
    return all;
}

TEST(Workers, DataParallelEqualsOneWorker) {
    for (const size_t warmUp : {0, 15}) {
        const Parrot alone([](const LearnerPtr& learner) { return learner; });
        const auto distribute = [&](const LearnerPtr& learner) {
            return CreateDataParallelDistributedLearner(MPICommunicator(), learner, warmUp);
        };
        const Parrot team(distribute, /*seed=*/1 + Rank());
        size_t step = 0;
        for (; team.Train(team.trainer->TotalNumberOfSamplesSeen() < warmUp ? AllOf(step) : ShareOf(Rank(), step));
             ++step) {
            alone.Train(AllOf(step));
            EXPECT_NEAR(team.trainer->PreviousMinibatchLossAverage(), alone.trainer->PreviousMinibatchLossAverage(),
                        1e-5);
        }
        EXPECT_EQ(step, 10);
        EXPECT_EQ(team.trainer->TotalNumberOfSamplesSeen(), alone.trainer->TotalNumberOfSamplesSeen());
        ExpectNear(team.Weights(), alone.Weights(), 1e-5);
    }
}

TEST(Workers, StayInStepAndResumeExactly) {
    const std::filesystem::path file = std::filesystem::path(std::getenv("SHARED_FOLDER")) / "checkpoint";
    const Distribute kinds[] = {
        [](const LearnerPtr& learner) { return CreateDataParallelDistributedLearner(MPICommunicator(), learner, 0); },
        [](const LearnerPtr& learner) {
            return CreateQuantizedDataParallelDistributedLearner(QuantizedMPICommunicator(true, true, 1), learner, 0);
        },
        [](const LearnerPtr& learner) {
            return CreateBlockMomentumDistributedLearner(MPICommunicator(), learner, 0, 20);
        },
    };
    for (const Distribute& distribute : kinds) {
        const Parrot first(distribute, /*seed=*/1 + Rank()), resumed(distribute);
        for (size_t step = 0; step < 3; ++step) first.Train(ShareOf(Rank(), step));
        first.trainer->SaveCheckpoint(file.wstring());
        resumed.trainer->RestoreFromCheckpoint(file.wstring());
        const Numbers saved = resumed.Weights();
        for (const Parrot* parrot : {&first, &resumed})
            for (size_t step = 3; parrot->Train(ShareOf(Rank(), step));) ++step;
        EXPECT_NE(first.Weights(), saved);
        EXPECT_EQ(first.Weights(), resumed.Weights());
        EXPECT_EQ(first.trainer->TotalNumberOfSamplesSeen(), resumed.trainer->TotalNumberOfSamplesSeen());

        Dictionary mine;
        mine[L"weights"] = *Array({saved.size()}, first.Weights());
        std::vector<DictionaryPtr> all;
        MPICommunicator()->Gather(mine, all, Everyone());
        EXPECT_EQ(*all.front(), *all.back());
    }
}

/// One weight, which starts at 0. Plain descent at rate 1 lowers it by each gradient.
struct OneWeight {
    bool Step(double gradient, size_t samples) const {
        std::unordered_map<Parameter, NDArrayViewPtr> gradients = {
            {weight, Array({1}, {gradient}, weight.GetDataType())}};
        return learner->Update(gradients, samples, false);
    }
    double Now() const { return NumbersOf(weight.Value())[0]; }

    Parameter weight{{1}, DataType::Double, 0.0};
    LearnerPtr local = SGDLearner({weight}, TrainingParameterPerSampleSchedule(1.0));
    LearnerPtr learner;
};

TEST(TwoWorkers, BlockMomentumFollowsItsFormula) {
    // Each block's steps add up to 8, and the momentum is 1/2, so the smoothed step is 4 and then 6.
    for (const auto& [nesterov, first, second] : {std::tuple{false, -4.0, -10.0}, {true, -6.0, -15.0}}) {
        OneWeight one;
        one.learner = CreateBlockMomentumDistributedLearner(MPICommunicator(), one.local, 0, 4, nesterov);
        const double gradient = Rank() == 0 ? 1 : 3;
        one.Step(gradient, 1);
        EXPECT_EQ(one.Now(), -gradient);
        one.Step(gradient, 1);
        EXPECT_NEAR(one.Now(), first, 1e-12);
        one.learner->CreateCheckpoint();  // There is nothing to merge.
        one.Step(2 * gradient, 2);
        EXPECT_NEAR(one.Now(), second, 1e-12);
        EXPECT_EQ(one.learner->TotalNumberOfSamplesSeen(), 8);
    }
}

TEST(TwoWorkers, TakeTheMainOnesWeightsAndMomentumAtTheStartAndAfterTheWarmUp) {
    for (const int kind : {0, 1, 2}) {
        OneWeight one{.weight = Parameter({1}, DataType::Double, Rank() == 0 ? 0.0 : 100.0)};
        const LearnerPtr local = MomentumSGDLearner({one.weight}, TrainingParameterPerSampleSchedule(1.0), 0.5, false);
        const DistributedLearnerPtr learners[] = {
            CreateDataParallelDistributedLearner(MPICommunicator(), local, 1),
            CreateQuantizedDataParallelDistributedLearner(QuantizedMPICommunicator(true, true, 1), local, 1),
            CreateBlockMomentumDistributedLearner(MPICommunicator(), local, 1, 100)};
        one.learner = learners[kind];
        one.Step(Rank() == 0 ? 2 : 8, 1);
        EXPECT_EQ(one.Now(), Rank() == 0 ? -2 : -8) << kind;
        one.Step(0, 1);
        EXPECT_EQ(one.Now(), -3) << kind;
    }
}

TEST(TwoWorkers, BlockMomentumAveragesMetrics) {
    const OneWeight one;
    const DistributedLearnerPtr learner = CreateBlockMomentumDistributedLearner(MPICommunicator(), one.local, 0, 4);
    NDArrayViewPtr loss = Array({}, {Rank() == 0 ? 1.0 : 5.0}), none;
    learner->DoAggregateMetricsIfNeeded(loss, none);
    EXPECT_EQ(loss->AsScalar<double>(), 3);
    ExpectThrows(
        [&] { Rank() == 0 ? learner->DoAggregateMetricsIfNeeded(loss, none) : void(learner->CreateCheckpoint()); },
        {"checkpoint", "summary"});
}

TEST(TwoWorkers, TrainFloat16) {
    for (const int kind : {0, 1, 2}) {
        OneWeight one{.weight = Parameter({1}, DataType::Float16, 0.0)};
        const DistributedLearnerPtr learners[] = {
            CreateDataParallelDistributedLearner(MPICommunicator(), one.local, 0),
            CreateQuantizedDataParallelDistributedLearner(QuantizedMPICommunicator(true, true, 1), one.local, 0),
            CreateBlockMomentumDistributedLearner(MPICommunicator(), one.local, 0, 2, 0.0)};
        one.learner = learners[kind];
        for (int step = 0; step < 2; ++step) one.Step(Rank() == 0 ? 1 : 3, 1);
        EXPECT_EQ(one.Now(), -8) << kind;
    }
}

TEST(Workers, RefuseBadOptions) {
    const OneWeight one;
    ExpectThrows([&] { CreateDataParallelDistributedLearner(MPICommunicator(), one.local, 0, true); },
                 {"asynchronous"});
    ExpectThrows([&] { CreateBlockMomentumDistributedLearner(MPICommunicator(), one.local, 0, 0); }, {"block size"});
    ExpectThrows([&] { CreateBlockMomentumDistributedLearner(MPICommunicator(), one.local, 0, 4, -1.0); }, {"-1"});
    ExpectThrows([&] { CreateBlockMomentumDistributedLearner(nullptr, one.local, 0, 4); }, {"null"});
}

}  // namespace
}  // namespace CNTK::test
