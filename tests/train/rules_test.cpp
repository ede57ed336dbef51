#include <numeric>

#include "train/learning.h"

namespace CNTK::test {
namespace {

struct RuleCase {
    const char* name;
    MakeLearner make;
    std::vector<Numbers> gradients;
    Numbers expected;
};

// In place, through buffers of the program's own, and on the reference back end.
void ExpectLearned(const std::vector<RuleCase>& rows, const NDShape& shape, const Numbers& start,
                   StorageFormat format) {
    for (const CompilerOptions& options : {CompilerOptions{}, {.fuseMaps = false}, {.referenceBackEnd = true}}) {
        const UsingOptions compiling(options);
        for (const RuleCase& row : rows) {
            SCOPED_TRACE(row.name);
            for (const DataType type : {DataType::Float, DataType::Double})
                ExpectNear(Learn(row.make, Array(shape, start, type), row.gradients, format), row.expected);
        }
    }
}

TEST(Rules, MatchHandWorkedUpdates) {
    const std::vector<Numbers> once = {{2, -4}}, twice = {{2, -4}, {2, -4}};
    // clang-format off
    const std::vector<RuleCase> rows = {
        {"rate per minibatch",        Sgd(),                       twice,             {0.6, 2.8}},
        {"rate per sample",           SgdAt({kRate, 1}),           twice,             {0.2, 3.6}},
        {"rate per four samples",     SgdAt({kRate, 4}),           twice,             {0.8, 2.4}},
        {"means, per minibatch",      OnMeans(Sgd()),              twice,             {0.6, 2.8}},
        {"means, per four samples",   OnMeans(SgdAt({kRate, 4})),  twice,             {0.8, 2.4}},
        {"momentum",                  Momentum(),                  twice,             {0.75, 2.5}},
        {"momentum without gain",     Momentum(0.5, false),        twice,             {0.5, 3}},
        {"momentum per sample",       Momentum({0.5, 1}),          twice,             {0.6625, 2.675}},
        {"Nesterov",                  Nesterov(),                  twice,             {0.675, 2.65}},
        {"Nesterov without momentum", Nesterov(0),                 twice,             {0.6, 2.8}},
        {"Adam on sums",              Adam(0),                     twice,             {0.8, 2.2}},
        {"Adam on means",             OnMeans(Adam(0)),            twice,             {0.6, 2.4}},
        {"Adam's epsilon",            Adam(1),                     once,              {0.95, 2 + 0.2 / 3}},
        {"Adamax",                    Adamax(0),                   {{2, -4}, {0, 8}}, {0.9 - 0.2 / 3, 2.05}},
        {"Adamax's epsilon",          Adamax(2),                   once,              {0.95, 2 + 0.2 / 3}},
    };
    // clang-format on
    ExpectLearned(rows, {2}, {1, 2}, StorageFormat::Dense);
}

TEST(Rules, AdaptToTheGradientsSize) {
    const MakeLearner halving = [](const Parameters& all) {
        return UniversalLearner(all, [](const Parameter& w, const Variable& g) {
            return Assign(w, w - ElementTimes(Constant::Scalar(w.GetDataType(), 0.5), g));
        });
    };
    const double root2 = std::sqrt(2);
    // clang-format off
    const std::vector<RuleCase> rows = {
        {"AdaGrad",                  AdaGrad(false), {{3, -4}, {4, 3}},          {0.82, 2.04}},
        {"AdaGrad's mean factor",    AdaGrad(true),  {{1, -4}},                  {0.84, 2.16}},
        {"FSAdaGrad",                FsAdaGrad(0),   {{2, -4}, {2, -4}},         {1 - 0.2 * root2, 2 + 0.2 * root2}},
        {"FSAdaGrad's momentum",     FsAdaGrad(0.5), {{2, -4}, {0, 0}},          {1 - 0.075 * root2, 2 + 0.075 * root2}},
        {"FSAdaGrad's limit",        FsAdaGrad(0),   {{0.01, 0}},                {0.99, 2}},
        {"RMSProp's steps",          RmsProp(false), {{2, 4}, {2, -4}, {2, -4}}, {0.995, 2.0018}},
        {"RMSProp's mean factor",    RmsProp(true),  {{1, -4}},                  {0.84, 2.16}},
        {"AdaDelta",                 AdaDelta(),     {{4, 0}, {0, -4}},          {1 - 0.4 / 3, 2 + 0.4 / 3}},
        {"a graph, on the raw sums", halving,        {{2, -4}, {2, -4}},         {-1, 6}},
    };
    // clang-format on
    ExpectLearned(rows, {2}, {1, 2}, StorageFormat::Dense);
}

TEST(Rules, RefuseBadSettings) {
    const Parameter w(Array({2}, {1, 2}));
    const Variable input = InputVariable({2}, DataType::Double, L"stray", std::vector<Axis>());
    const Constant gradient(Array({2}, {0, 0}));
    ExpectThrows([&] { RMSPropLearner({w}, 1, 1.5, 2, 0.5, 1, 0); }, {"gamma", "1.5"});
    ExpectThrows([&] { RMSPropLearner({w}, 1, 0.5, 2, -0.5, 1, 0); }, {"decrease", "-0.5"});
    ExpectThrows([&] { AdaDeltaLearner({w}, 1, -1); }, {"rho"});
    ExpectThrows([&] { UniversalLearner({w}, {}, Assign(w, gradient)); }, {"1 parameters, but 0 gradients"});
    ExpectThrows([&] { UniversalLearner({w}, {input}, Assign(w, gradient)); }, {"stray", "Constant"});
    ExpectThrows([&] { UniversalLearner({w}, {gradient}, Assign(w, input)); }, {"stray", "nothing feeds"});
}

TEST(Rules, ClipAndRegularize) {
    const AdditionalLearningOptions clip{.gradientClippingThresholdPerSample = 1.5};
    const AdditionalLearningOptions l1{.l1RegularizationWeight = 5}, l2{.l2RegularizationWeight = 0.5};
    const AdditionalLearningOptions clipAndL2{.l2RegularizationWeight = 0.5, .gradientClippingThresholdPerSample = 1.5};
    // clang-format off
    const std::vector<RuleCase> rows = {
        {"clips each element",      Sgd(clip),            {{4, -4}},  {0.7, 2.3}},
        {"clips means",             OnMeans(Sgd(clip)),   {{2, -4}},  {0.8, 2.3}},
        {"clips the length",        Sgd(ClipLength(2.5)), {{6, -8}},  {0.7, 2.4}},
        {"leaves a short gradient", Sgd(ClipLength(2.5)), {{2, -4}},  {0.8, 2.4}},
        {"leaves a zero gradient",  Sgd(ClipLength(2.5)), {{0, 0}},   {1, 2}},
        {"L2",                      Sgd(l2),              {{2, -4}},  {0.7, 2.2}},
        {"L2 on means",             OnMeans(Sgd(l2)),     {{2, -4}},  {0.7, 2.2}},
        {"L2 follows clipping",     Sgd(clipAndL2),       {{2, -4}},  {0.7, 2.1}},
        {"L1 stops at zero",        Sgd(l1),              {{2, -4}},  {0, 1.4}},
        {"L1 from below",           OnMeans(Sgd(l1)),     {{40, 25}}, {-2, 0}},
    };
    // clang-format on
    ExpectLearned(rows, {2}, {1, 2}, StorageFormat::Dense);
}

// Column 1 never has a gradient, and the other two each miss one.
const std::vector<Numbers> kSparseGradients = {{2, -4, 0, 0, 0, 0}, {0, 0, 0, 0, 6, 8}, {2, -4, 0, 0, 6, 8}};
const Numbers kTable = {1, 2, 3, 4, 5, 6};

TEST(SparseRules, MomentumMovesOnlyTheColumnsGiven) {
    const MakeLearner slowing = [](const Parameters& all) {
        return MomentumSGDLearner(all, LearningRateSchedule(Numbers{kRate, kRate / 2}, 2 * kSamples), 0.5);
    };
    const MakeLearner withL1 = Momentum(0.5, true, {.l1RegularizationWeight = 5});
    // clang-format off
    const std::vector<RuleCase> rows = {
        {"skipped columns keep their velocity", Momentum(), kSparseGradients,      {0.75, 2.5, 3, 4, 4.25, 5}},
        {"the rate scales all the velocity",    slowing,    kSparseGradients,      {0.825, 2.35, 3, 4, 4.475, 5.3}},
        {"no columns",                          Momentum(), {Numbers(6)},          kTable},
        {"L1 reaches every column",             withL1,     {kSparseGradients[0]}, {0, 1.2, 2, 3, 4, 5}},
    };
    // clang-format on
    ExpectLearned(rows, {2, 3}, kTable, StorageFormat::SparseBlockCol);
}

TEST(SparseRules, AdaGradAveragesOverTheColumnsGiven) {
    ExpectLearned({{"one column", AdaGrad(true), {{0, 0, 1, -4, 0, 0}, Numbers(6)}, {1, 2, 2.84, 4.16, 5, 6}}}, {2, 3},
                  kTable, StorageFormat::SparseBlockCol);
}

TEST(SparseRules, TheOthersMatchTheDenseGradient) {
    const std::pair<const char*, MakeLearner> learners[] = {
        {"SGD", Sgd()},
        {"Nesterov", Nesterov()},
        {"Adam", Adam(1e-8)},
        {"Adamax", Adamax(1e-8)},
        {"AdaGrad", AdaGrad(false)},
        {"FSAdaGrad", FsAdaGrad(0.5)},
        {"RMSProp", RmsProp(true)},
        {"AdaDelta", AdaDelta()},
        {"clipping", Sgd({.gradientClippingThresholdPerSample = 1.5})},
        {"clipping the length", Sgd(ClipLength(1.5))},
        {"L1", Sgd({.l1RegularizationWeight = 2})},
        {"L2", Sgd({.l2RegularizationWeight = 0.5})},
        {"momentum with L2", Momentum(0.5, true, {.l2RegularizationWeight = 0.5})},
    };
    std::vector<Numbers> gradients = kSparseGradients;
    gradients.emplace_back(kTable.size());
    std::vector<RuleCase> rows;
    for (const auto& [name, make] : learners)
        rows.push_back({name, make, gradients, Learn(make, Array({2, 3}, kTable), gradients)});
    for (const StorageFormat format : {StorageFormat::SparseBlockCol, StorageFormat::SparseCSC})
        ExpectLearned(rows, {2, 3}, kTable, format);
}

TEST(Rules, HoldAcrossTilesAndThreads) {
    const NDShape shape = {301, 257};
    Bench bench;
    const NDArrayViewPtr start = Array(shape, bench.Draw(shape.TotalSize()), DataType::Float);
    const std::vector<Numbers> gradients = {bench.Draw(shape.TotalSize()), bench.Draw(shape.TotalSize())};
    for (const MakeLearner& make : {Adam(1e-3), Momentum(0.5, true, ClipLength(10))}) {
        for (const StorageFormat format : {StorageFormat::Dense, StorageFormat::SparseBlockCol}) {
            const Numbers actual = Learn(make, start, gradients, format);
            const UsingOptions reference({.referenceBackEnd = true, .fuseMaps = false});
            ExpectNear(actual, Learn(make, start, gradients));
        }
    }
}

TEST(Rules, NoiseIsNormalFreshAndUnscaledByTheRate) {
    const Numbers zeros(20000);
    const auto mean = [&](const Numbers& a, const Numbers& b) {
        return std::inner_product(a.begin(), a.end(), b.begin(), 0.0) / static_cast<double>(zeros.size());
    };
    const Parameter first(Array({zeros.size()}, zeros)), second(Array({zeros.size()}, zeros));
    const TrainingParameterSchedule<double> deviation(Numbers{0.5, 0}, kSamples);
    Internal::ResetRandomSeed(1);
    const LearnerPtr learner = Sgd({.gaussianNoiseInjectionStdDev = deviation})({first, second});

    Update(learner, zeros);
    const Numbers noise = NumbersOf(first.Value());
    Numbers squares = noise;
    for (double& square : squares) square *= square;
    EXPECT_NEAR(mean(noise, Numbers(zeros.size(), 1)), 0, 0.02);
    EXPECT_NEAR(mean(noise, noise), 0.25, 0.01);
    EXPECT_NEAR(mean(squares, squares), 3 * 0.25 * 0.25, 0.02);
    EXPECT_NEAR(mean(noise, NumbersOf(second.Value())), 0, 0.01);

    Update(learner, zeros);
    EXPECT_EQ(NumbersOf(first.Value()), noise);
}

}  // namespace
}  // namespace CNTK::test
