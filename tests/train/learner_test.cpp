#include "train/learning.h"

namespace CNTK::test {
namespace {

Parameter One(DataType type = DataType::Double) { return Parameter(Array({1}, {1}, type), L"w"); }

// Every second update ends a sweep.
Numbers RatesOver(const LearnerPtr& learner, size_t updates) {
    Numbers rates;
    for (size_t i = 0; i < updates; ++i) {
        rates.push_back(learner->LearningRate());
        Update(learner, {1}, StorageFormat::Dense, i % 2 == 1);
    }
    return rates;
}

TEST(Learner, FollowsItsScheduleBySamplesOrSweeps) {
    const Numbers values = {4, 3, 2};
    EXPECT_EQ(RatesOver(SGDLearner({One()}, LearningRateSchedule(values, 3)), 5), (Numbers{4, 4, 3, 2, 2}));

    const LearnerPtr bySweeps = SGDLearner({One()}, values);
    EXPECT_EQ(RatesOver(bySweeps, 5), (Numbers{4, 4, 3, 3, 2}));
    EXPECT_EQ(bySweeps->TotalNumberOfSamplesSeen(), 10);
    EXPECT_EQ(bySweeps->TotalNumberOfMinibatchesSeen(), 5);
    EXPECT_EQ(bySweeps->TotalNumberOfSweepsSeen(), 2);
}

TEST(Learner, StartsANewScheduleFromThePresent) {
    const LearnerPtr learner = Sgd()({One()});
    RatesOver(learner, 3);
    const LearningRateSchedule schedule(Numbers{4, 3}, 2 * kSamples, 8);
    learner->ResetLearningRate(schedule);
    EXPECT_EQ(learner->GetLearningRateSchedule().GetMinibatchSize(), 8);
    EXPECT_EQ(RatesOver(learner, 3), (Numbers{4, 4, 3}));

    learner->SetLearningRateSchedule(schedule);
    EXPECT_EQ(learner->LearningRate(), 3);
}

TEST(Learner, EndsAtARateOfZero) {
    const Parameter w = One();
    const LearnerPtr learner = SGDLearner({w}, LearningRateSchedule(Numbers{kRate, 0}, kSamples));
    const size_t stamp = w.CurrentValueTimeStamp();
    EXPECT_TRUE(Update(learner, {1}));
    EXPECT_FALSE(Update(learner, {1}));
    ExpectNear(NumbersOf(w.Value()), {0.9});
    EXPECT_EQ(learner->TotalNumberOfSamplesSeen(), kSamples);
    EXPECT_EQ(w.CurrentValueTimeStamp(), stamp + 1);
}

TEST(Learner, WaitsAtARateOfZeroIfALaterOneIsNot) {
    for (const size_t epoch : {kSamples, LearningRateSchedule::FullDataSweep}) {
        const Parameter w = One();
        const LearnerPtr learner = SGDLearner({w}, LearningRateSchedule(Numbers{0, kRate, 0, 0, kRate, 0, 0}, epoch));
        for (const double expected : {1.0, 0.9, 0.9, 0.9, 0.8}) {
            EXPECT_TRUE(Update(learner, {1}, StorageFormat::Dense, /*sweepEnd=*/true));
            ExpectNear(NumbersOf(w.Value()), {expected});
        }
        EXPECT_FALSE(Update(learner, {1}));
        EXPECT_EQ(learner->TotalNumberOfMinibatchesSeen(), 5);
    }
}

TEST(Learner, WorksOnMeansOnlyWhenTold) {
    const LearnerPtr learner = Sgd()({One()});
    EXPECT_EQ(learner->GetMinibatchSize(), 0);
    EXPECT_FALSE(learner->IsCompatibleMode());
    learner->SetMinibatchSize(32);
    EXPECT_FALSE(learner->IsCompatibleMode());
    learner->GetOptions()[Learner::MinibatchSizeKey] = Learner::IgnoredMinibatchSize;
    EXPECT_TRUE(learner->IsCompatibleMode());
}

TEST(Learner, StartsAfreshAfterAReset) {
    for (const MakeLearner& make : {Momentum(), Nesterov(), Adam(1), Adamax(1)}) {
        const Parameter w = One();
        const LearnerPtr learner = make({w});
        Update(learner, {5});
        const Numbers expected = Learn(make, w.Value(), {{2}});
        learner->ResetSmoothedGradients();
        Update(learner, {2});
        EXPECT_EQ(NumbersOf(w.Value()), expected);
    }
}

TEST(Learner, AddsUpStepsTooSmallForAHalf) {
    for (const StorageFormat format : {StorageFormat::Dense, StorageFormat::SparseBlockCol}) {
        const Parameter w = One(DataType::Float16);
        const LearnerPtr learner = SGDLearner({w}, LearningRateSchedule(0x1p-14, 1));
        for (int i = 0; i < 16; ++i) Update(learner, {1}, format);
        EXPECT_EQ(NumbersOf(w.Value()), Numbers{1 - 0x1p-10});

        w.SetValue(Array({1}, {3}, DataType::Float16));
        learner->SetNeedToUpdateMasterParameter();
        Update(learner, {0x1p13}, format);
        EXPECT_EQ(NumbersOf(w.Value()), Numbers{2.5});

        // Unannounced, a new value counts too, while the same value keeps the steps that are adding up.
        w.Value()->CopyFrom(*Array({1}, {1}, DataType::Float16));
        for (int i = 0; i < 16; ++i) {
            Update(learner, {1}, format);
            w.SetValue(w.Value()->DeepClone());
        }
        EXPECT_EQ(NumbersOf(w.Value()), Numbers{1 - 0x1p-10});
    }
}

TEST(Learner, CompilesOnceForAllShapesAndRates) {
    const Parameters all = {One(), Parameter(Array({}, {1})), Parameter(Array({1, 1, 1}, {1}))};
    const LearnerPtr learner = AdamLearner(all, LearningRateSchedule(Numbers{0.4, 0.2}, kSamples), 0.5, true, 0.5, 0);
    const size_t before = CompiledProgramCount();
    RatesOver(learner, 3);
    EXPECT_EQ(CompiledProgramCount(), before + 1);
    for (const Parameter& parameter : all) ExpectNear(NumbersOf(parameter.Value()), {0.6});
}

TEST(Learner, UpdatesInPlace) {
    const struct {
        MakeLearner make;
        StorageFormat format;
        size_t keptArrays;
    } rows[] = {
        {Sgd(), StorageFormat::Dense, 0},
        {Sgd(), StorageFormat::SparseBlockCol, 0},
        {Momentum(), StorageFormat::Dense, 1},
        {Momentum(), StorageFormat::SparseBlockCol, 1},
        {Adam(1), StorageFormat::Dense, 2},
        {Adam(1), StorageFormat::SparseBlockCol, 3},  // One holds the gradient in dense form.
    };
    // Just too small for huge pages, whose alignment would count as allocated.
    Numbers gradient(size_t{360} * 360);
    gradient[0] = 1;
    const size_t arrayBytes = gradient.size() * sizeof(double);
    // A worker that came too late for the first update would allocate its scratch during the second.
    SetMaxNumCPUThreads(1);
    for (const auto& row : rows) {
        // For a GPU, the first update also compiles kernels.
        Update(row.make({Parameter(Array({360, 360}, gradient))}), gradient, row.format);
        const LearnerPtr learner = row.make({Parameter(Array({360, 360}, gradient))});
        const size_t before = AllocatedBytes();
        Update(learner, gradient, row.format);
        EXPECT_LT(AllocatedBytes(), before + row.keptArrays * arrayBytes + arrayBytes / 2);
    }
    SetMaxNumCPUThreads(0);
}

TEST(Learner, RefusesBadSettings) {
    const Parameter w = One();
    ExpectThrows([] { Sgd()({}); }, {"at least one parameter"});
    ExpectThrows([&] { Sgd()({w, w}); }, {"'w'", "twice"});
    ExpectThrows([&] { Momentum(600)({w}); }, {"momentum", "600"});
    ExpectThrows([&] { Adam(-1)({w}); }, {"epsilon", "-1"});
    ExpectThrows([&] { Sgd({.l1RegularizationWeight = -1})({w}); }, {"l1RegularizationWeight"});
    ExpectThrows([&] { Sgd({.l2RegularizationWeight = NAN})({w}); }, {"l2RegularizationWeight"});
    ExpectThrows([&] { Sgd({.gaussianNoiseInjectionStdDev = -1})({w}); }, {"gaussianNoiseInjectionStdDev"});
    ExpectThrows([&] { Sgd(ClipLength(-1))({w}); }, {"gradientClippingThresholdPerSample"});
    ExpectThrows([&] { Update(SgdAt(NAN)({w}), {1}); }, {"learning rate", "nan"});
}

TEST(Learner, ChangesNothingIfAGradientIsBad) {
    const Parameter first(Array({1}, {1})), w = One();
    const LearnerPtr learner = Sgd()({first, w});
    const auto update = [&](const NDArrayViewPtr& gradient, size_t samples) {
        std::unordered_map<Parameter, NDArrayViewPtr> gradients = {{first, Array({1}, {1})}, {w, gradient}};
        learner->Update(gradients, samples, false);
    };
    ExpectThrows([&] { update(nullptr, 1); }, {"'w'", "no gradient"});
    ExpectThrows([&] { update(Array({2}, {1, 2}), 1); }, {"'w'", "[2]"});
    ExpectThrows([&] { update(Array({1}, {1}, DataType::Float), 1); }, {"'w'", "Float"});
    ExpectThrows([&] { update(Array({1}, {1}), 0); }, {"at least one sample"});
    EXPECT_EQ(NumbersOf(first.Value()), Numbers{1});
    EXPECT_EQ(learner->TotalNumberOfMinibatchesSeen(), 0);
}

}  // namespace
}  // namespace CNTK::test
