// AdamW, and the recipe that any learner can follow.
#include <cmath>

#include "cntk/modern.h"
#include "train/learning.h"

namespace CNTK::test {
namespace {

// Plain descent at the rate 1, on the mean of two samples' gradients.
MakeLearner Following(const LearningRecipe& recipe, const MakeLearner& make = SgdAt(1.0)) {
    return [=](const Parameters& all) {
        LearnerPtr learner = make(all);
        learner->SetRecipe(recipe);
        return learner;
    };
}

LearnerPtr DecayingAdam(const Parameters& all) { return AdamWLearner(all, 0.1, {0.5, 0.75, 1, 0.5}); }

TEST(AdamW, AddsEpsilonToTheCorrectedRootAndDecaysApart) {
    // The mean gradients are 3 and then 0, so the corrected moments are (3, 9) and then (1, 27 / 7).
    const double first = 2 * 0.95 - 0.1 * 3 / 4, second = first * 0.95 - 0.1 / (std::sqrt(27.0 / 7) + 1);
    ExpectNear(Learn(DecayingAdam, Array({1}, {2}), {{6}}), {first});
    ExpectNear(Learn(DecayingAdam, Array({1}, {2}), {{6}, {0}}), {second});
    ExpectNear(Learn(DecayingAdam, Array({1, 2}, {2, 2}), {{6, 0}, {0, 0}}, StorageFormat::SparseBlockCol),
               {second, 2 * 0.95 * 0.95});
    const auto sparing = [](const Parameters& all) { return AdamWLearner(all, 0.1, {0.5, 0.75, 1, 0.5, all}); };
    ExpectNear(Learn(sparing, Array({1}, {2}), {{6}}), {2 - 0.1 * 3 / 4});
}

TEST(Recipe, ClipsAllParametersByOneNorm) {
    for (const StorageFormat format : {StorageFormat::Dense, StorageFormat::SparseBlockCol}) {
        const Parameters weights = {Parameter(Array({1, 2}, {0, 0})), Parameter(Array({2, 1}, {0, 0}))};
        const LearnerPtr learner = Following({.maxGradientNorm = std::sqrt(2)})(weights);
        Update(learner, {6, 8}, format);
        for (const Parameter& each : weights) ExpectNear(NumbersOf(each.Value()), {-0.6, -0.8});
        Update(learner, {-0.2, 0}, format);
        for (const Parameter& each : weights) ExpectNear(NumbersOf(each.Value()), {-0.5, -0.8});
    }
}

TEST(Recipe, WarmsUpAndThenFallsAlongACosine) {
    const LearnerPtr learner =
        Following({.warmupSteps = 2, .cosineSteps = 5, .finalRateShare = 0.2})({Parameter(Array({1}, {0}))});
    double sum = 0;
    for (const double rate : {0.0, 0.5, 1.0, 0.8, 0.4, 0.2, 0.2}) {
        EXPECT_NEAR(learner->LearningRate(), rate, 1e-12);
        Update(learner, {2});
        ExpectNear(NumbersOf(learner->Parameters()[0].Value()), {sum -= rate});
    }
}

TEST(Recipe, TakesSeveralMinibatchesAsOne) {
    const MakeLearner make = Following({.accumulatedMinibatches = 2}, DecayingAdam);
    EXPECT_EQ(Learn(make, Array({1}, {2}), {{10}}), Numbers{2});
    ExpectNear(Learn(make, Array({1}, {2}), {{10}, {2}, {1}, {-1}, {7}}),
               Learn(DecayingAdam, Array({1}, {2}), {{6}, {0}}));
}

TEST(Recipe, KeepsAnAverageThatCanStandInForTheWeights) {
    const Parameter weights(Array({1}, {0}));
    const LearnerPtr learner = Following({.averageDecay = 0.75})({weights});
    ExpectThrows([&] { learner->SwapAverages(); }, {"no averages"});
    Update(learner, {-2});
    Update(learner, {-8});
    learner->SwapAverages();
    EXPECT_EQ(NumbersOf(weights.Value()), Numbers{2});
    ExpectThrows([&] { Update(learner, {0}); }, {"SwapAverages"});
    learner->SwapAverages();
    EXPECT_EQ(NumbersOf(weights.Value()), Numbers{5});
}

TEST(Recipe, ResumesFromACheckpointAtAnyMinibatch) {
    const MakeLearner make = Following({1.5, 2, 2, 6, 0.1, 0.9}, DecayingAdam);
    const auto run = [&](size_t interrupted) {
        const Parameter weights(Array({2}, {1, -2}));
        LearnerPtr learner = make({weights});
        for (size_t minibatch = 0; minibatch < 9; ++minibatch) {
            if (minibatch == interrupted) {
                const Dictionary checkpoint = learner->CreateCheckpoint();
                (learner = make({weights}))->RestoreFromCheckpoint(checkpoint);
            }
            Update(learner, {static_cast<double>(minibatch), -1});
        }
        const Numbers last = NumbersOf(weights.Value());
        learner->SwapAverages();
        return Sequences{last, NumbersOf(weights.Value())};
    };
    for (size_t interrupted = 0; interrupted < 9; ++interrupted) EXPECT_EQ(run(interrupted), run(9)) << interrupted;
}

TEST(Recipe, RefusesBadSettings) {
    const Parameters weights = {Parameter(Array({1}, {0}))};
    ExpectThrows([&] { Following({.maxGradientNorm = 0})(weights); }, {"maxGradientNorm"});
    ExpectThrows([&] { Following({.accumulatedMinibatches = 0})(weights); }, {"accumulatedMinibatches"});
    ExpectThrows([&] { Following({.warmupSteps = 5, .cosineSteps = 5})(weights); }, {"cosine", "warm-up"});
    ExpectThrows([&] { Following({.averageDecay = 1})(weights); }, {"averageDecay"});
    ExpectThrows([&] { AdamWLearner(weights, 0.1, {.beta2 = 1}); }, {"beta", "below 1"});
}

}  // namespace
}  // namespace CNTK::test
