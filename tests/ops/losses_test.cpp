#include <cmath>

#include "ops/op_tables.h"

namespace CNTK::test {
namespace {

using std::log;

// Their softmax is 1/8, 2/8, 5/8.
const Numbers kScores = {0, log(2), log(5)};
// The softmax of the columns is 1/4, 3/4 and 4/5, 1/5.
const Numbers kScoreMatrix = {0, log(3), log(4), 0};

// The primitives that only old files have.
FunctionPtr Early(size_t fileCode, const Variable& a, const Variable& b) {
    return WithEditedRoot(Minus(a, b), [&](Dictionary& record) { record[L"op"] = fileCode; });
}

TEST(Losses, Values) {
    ExpectValueRows({
        {"squared error sums over the sample",
         [](Bench& b) { return SquaredError(b.Batch({2}, {1, 2, 3, 3}), b.Batch({2}, {4, 6, 3, 3})); },
         {},
         {25, 0}},
        {"binary cross entropy stays elementwise",
         [](Bench& b) { return BinaryCrossEntropy(b.Batch({3}, {0.5, 0.25, 0}), b.Batch({3}, {1, 0, 1})); },
         {3},
         {-log(0.500001), -log(0.750001), -log(1e-6)}},
        {"the weighted form is a weighted mean times the samples",
         [](Bench& b) {
             return WeightedBinaryCrossEntropy(b.Batch({1}, {0.5, 0.25}), b.Batch({1}, {1, 0}), b.Batch({1}, {1, 3}));
         },
         {},
         {-2 * (log(0.5) + 3 * log(0.75)) / 4}},
        {"it does not count padding",
         [](Bench& b) {
             const Variable ones = b.Steps({1}, {{1}, {1, 1}});
             return WeightedBinaryCrossEntropy(b.Steps({1}, {{0.5}, {0.5, 0.25}}), ones, ones);
         },
         {},
         {log(16)}},
        {"cross entropy",
         [](Bench& b) { return CrossEntropyWithSoftmax(b.Batch({3}, kScores), b.Batch({3}, {0, 1, 0})); },
         {1},
         {log(4)}},
        {"soft labels",
         [](Bench& b) { return CrossEntropyWithSoftmax(b.Batch({3}, kScores), b.Batch({3}, {0.5, 0.5, 0})); },
         {1},
         {log(32) / 2}},
        {"sparse labels",
         [](Bench& b) { return CrossEntropyWithSoftmax(b.Steps({2}, {kScoreMatrix}), b.OneHotSteps(2, {{0, 1}})); },
         {1},
         {log(4), log(5)}},
        {"huge scores",
         [](Bench& b) { return CrossEntropyWithSoftmax(b.Batch({2}, {1000, 3000}), b.Batch({2}, {1, 0})); },
         {1},
         {2000}},
        {"a matrix's columns stay apart",
         [](Bench& b) { return CrossEntropyWithSoftmax(b.Batch({2, 2}, kScoreMatrix), b.Batch({2, 2}, {1, 0, 0, 1})); },
         {1, 2},
         {log(4), log(5)}},
        {"also when the shapes come later",
         [](Bench& b) {
             const Variable z = PlaceholderVariable(), t = PlaceholderVariable();
             return CrossEntropyWithSoftmax(z, t)->ReplacePlaceholders(
                 {{z, b.Batch({2, 2}, kScoreMatrix)}, {t, b.Batch({2, 2}, {1, 0, 0, 1})}});
         },
         {1, 2},
         {log(4), log(5)}},
        {"along another axis",
         [](Bench& b) {
             return CrossEntropyWithSoftmax(b.Batch({2, 2}, kScoreMatrix), b.Batch({2, 2}, {1, 0, 0, 1}), Axis(1));
         },
         {2, 1},
         {log(5), log(4)}},
        {"an early squared error is a total",
         [](Bench& b) { return Early(34, b.Batch({2}, {1, 2, 0, 0}), b.Batch({2}, {4, 6, 1, 0})); },
         {},
         {26}},
        {"so is an early cross entropy",
         [](Bench& b) { return Early(35, b.Batch({2}, kScoreMatrix), b.Batch({2}, {1, 0, 0, 1})); },
         {},
         {log(20)}},
        {"a logistic loss without weights",
         [](Bench& b) { return Early(48, b.Batch({1}, {0.5, 0.75}), b.Batch({1}, {1, 0})); },
         {},
         {log(8)}},
    });
}

TEST(Losses, ClassificationErrors) {
    const auto top = [](size_t n) {
        // The labels rank first, second and third.
        return [n](Bench& b) {
            return ClassificationError(b.Steps({3}, {{9, 5, 1}, {9, 5, 1, 2, 2, 2}}), b.OneHotSteps(3, {{0}, {1, 2}}),
                                       n);
        };
    };
    ExpectValueRows({
        {"the first of tied scores wins", top(1), {1}, {0, 1, 1}},
        {"top 2 counts over the minibatch", top(2), {}, {1}},
        {"top 3 of 3 is always right", top(3), {}, {0}},
        {"a NaN is wrong",
         [](Bench& b) { return ClassificationError(b.Batch({3}, {NAN, 0, 1}), b.Batch({3}, {1, 0, 0}), size_t{2}); },
         {},
         {1}},
        {"a matrix's columns stay apart",
         [](Bench& b) {
             return ClassificationError(b.Batch({2, 3}, {1, 2, 9, 8, 0, 0}), b.Batch({2, 3}, {0, 1, 0, 1, 1, 0}));
         },
         {1, 3},
         {0, 1, 0}},
        {"another axis gives the mean",
         [](Bench& b) {
             return ClassificationError(b.Batch({2, 2}, {1, 2, 9, 8}), b.Batch({2, 2}, {0, 1, 1, 0}), Axis(1));
         },
         {},
         {0.5}},
        {"the early primitive is a total",
         [](Bench& b) { return Early(36, b.Batch({2}, {1, 2, 3, 0, 0, 1}), b.Batch({2}, {1, 0, 1, 0, 1, 0})); },
         {},
         {2}},
    });
}

TEST(Losses, Gradients) {
    ExpectGradientRows({
        {"squared error", [](Bench& b) { return SquaredError(b.RandomSteps({2, 2}), b.RandomSteps({2, 2})); }},
        {"binary cross entropy",
         [](Bench& b) { return BinaryCrossEntropy(b.RandomBatch({3}, 2, 0.1, 0.9), b.RandomBatch({3}, 2, 0, 1)); }},
        {"weights whose mean is 1",
         [](Bench& b) {
             return WeightedBinaryCrossEntropy(b.RandomBatch({1}, 3, 0.1, 0.9), b.GivenBatch({1}, {1, 0, 1}),
                                               b.GivenBatch({1}, {0.5, 2, 0.5}));
         }},
        {"cross entropy", [](Bench& b) { return CrossEntropyWithSoftmax(b.RandomSteps({3}), b.RandomSteps({3})); }},
        {"sparse labels",
         [](Bench& b) { return CrossEntropyWithSoftmax(b.RandomSteps({3}, {1, 2}), b.OneHotSteps(3, {{2}, {0, 2}})); }},
        {"a matrix", [](Bench& b) { return CrossEntropyWithSoftmax(b.RandomBatch({3, 2}), b.RandomBatch({3, 2})); }},
        {"early squared error", [](Bench& b) { return Early(34, b.RandomSteps({3}), b.RandomSteps({3})); }},
        {"early cross entropy", [](Bench& b) { return Early(35, b.RandomBatch({2}), b.Batch({2}, {0.3, 0.7, 1, 0})); }},
    });
}

TEST(Losses, WeightedGradientIsThatOfTheWeightedSum) {
    Bench b;
    const Variable p = b.Batch({1}, {0.5, 0.75}), t = b.Batch({1}, {1, 0});
    const Variable loss = WeightedBinaryCrossEntropy(p, t, b.Batch({1}, {1, 3}));
    ExpectNear(b.Gradient(loss, p), {-2, 12});
    ExpectNear(b.Gradient(loss, t), {0, 0});
}

TEST(Losses, CrossEntropyGradientTakesLabelsToAddUpToOne) {
    Bench b;
    const Variable z = b.Batch({3}, kScores), t = b.Batch({3}, {2, 0, 0});
    for (const FunctionPtr& loss : {CrossEntropyWithSoftmax(z, t), Early(35, z, t)})
        ExpectNear(b.Gradient(loss, z), {0.125 - 2, 0.25, 0.625});
}

TEST(Losses, BadArguments) {
    ExpectRefusalRows({
        {[](Bench& b) { return SquaredError(b.RandomBatch({2}), b.RandomBatch({3}), L"fit"); },
         {"SquaredError 'fit'", "[2]", "[3]"}},
        {[](Bench& b) { return CrossEntropyWithSoftmax(b.RandomBatch({2}), b.RandomBatch({3})); },
         {"CrossEntropyWithSoftmax", "[2]", "[3]"}},
        {[](Bench& b) { return CrossEntropyWithSoftmax(b.RandomBatch({2}), b.RandomBatch({2}), Axis(1)); },
         {"no axis 1"}},
        {[](Bench& b) { return ClassificationError(b.RandomBatch({3}), b.RandomBatch({3}), size_t{0}); },
         {"at least 1"}},
        {[](Bench& b) { return ClassificationError(b.RandomBatch({3, 2}), b.RandomBatch({3, 2}), 2, Axis(1)); },
         {"needs axis 0"}},
        {[](Bench& b) { return ClassificationError(b.RandomBatch({3}), b.RandomBatch({4}), size_t{2}); },
         {"equally many elements"}},
        {[](Bench& b) {
             return WeightedBinaryCrossEntropy(b.RandomBatch({1}), b.RandomBatch({1}), b.RandomSteps({1}));
         },
         {"Logistic", "dynamic axes"}},
    });
}

// ---- Noise-contrastive estimation ----

TEST(NoiseContrastiveLoss, FollowsItsFormulaWhenOnlyOneClassCanBeDrawn) {
    // The scores are 1 and 2. Class 1 is drawn twice, each time with the importance 1/2; log(k q) is log 2 for it.
    const double onNoise = 2 * log(std::exp(2) + 2) - 2 * log(2);
    const auto loss = [](size_t label) {
        return [label](Bench& b) {
            return NCELoss(b.Weights({2, 2}, {1, 0, 0, 1}), b.Weights({1, 2}, {0, -1}), b.Steps({2}, {{1, 3}}),
                           b.OneHotSteps(2, {{label}}), b.Fixed({2}, {0, 5}), 2);
        };
    };
    ExpectValueRows({
        {"a label that is never noise", loss(0), {}, {onNoise}},
        {"the noise as label", loss(1), {}, {log(std::exp(2) + 2) - 2 + onNoise}},
    });
}

TEST(NoiseContrastiveLoss, Gradients) {
    const auto loss = [](Bench& b, const Variable& weights) {
        return NCELoss(weights, b.RandomWeights({1, 4}), b.RandomSteps({2}, {1, 2}), b.OneHotSteps(4, {{3}, {1, 0}}),
                       b.Fixed({4}, {1, 2, 0, 0}), 2, false);
    };
    // Of two classes that can be drawn, both always are.
    ExpectGradientRows({
        {"stored weights", [&](Bench& b) { return loss(b, b.RandomWeights({2, 4})); }},
        {"computed weights", [&](Bench& b) { return loss(b, Tanh(b.RandomWeights({2, 4}))); }},
    });
}

TEST(NoiseContrastiveLoss, KeepsItsParametersInsideAndInfersTheirShape) {
    Bench b;
    const Parameter weights({NDShape::InferredDimension, 4}, b.type, 0.0, TestedDevice());
    const FunctionPtr loss = NCELoss(weights, b.RandomWeights({1, 4}), b.RandomSteps({3}), b.OneHotSteps(4, {{0}}),
                                     b.Fixed({4}, {1, 1, 1, 1}), 2);
    EXPECT_EQ(weights.Shape(), NDShape({3, 4}));
    EXPECT_EQ(loss->RootFunction()->OpName(), L"NCE");
    EXPECT_EQ(loss->RootFunction()->BlockArgumentsMapping().size(), 2);
}

TEST(NoiseContrastiveLoss, NeverDensifiesItsSamples) {
    // Dense, these samples would take 400 MB.
    constexpr size_t kClasses = 100'000, kSamples = 1000;
    Bench bench(DataType::Float);
    const Parameter weights({1, kClasses}, bench.type, 0.0), biases({1, kClasses}, bench.type, 0.0);
    const FunctionPtr loss = NCELoss(weights, biases, bench.Steps({1}, {{1}}), bench.OneHotSteps(kClasses, {{7}}),
                                     Constant({kClasses}, bench.type, 1.0), kSamples, true, 1);
    const size_t before = AllocatedBytes();
    Values outputs = {{loss, nullptr}};
    loss->Evaluate(bench.arguments, outputs, TestedDevice());
    // All scores are 0, and a class is drawn 0.01 times on average.
    ExpectNear(NumbersOf(outputs.at(loss)), {1001 * std::log(1.01) - 1000 * std::log(0.01)}, 1e-3);
    EXPECT_LT(AllocatedBytes() - before, 100 * kClasses);
}

TEST(NoiseContrastiveLoss, BadArguments) {
    const auto loss = [](const NDShape& weights, const NDShape& biases, size_t noiseClasses) {
        return [=](Bench& b) {
            return NCELoss(b.RandomWeights(weights), b.RandomWeights(biases), b.RandomSteps({2}, {1}),
                           b.OneHotSteps(3, {{0}}), b.Fixed({noiseClasses}, Counting(noiseClasses)), 2);
        };
    };
    ExpectRefusalRows({
        {loss({6}, {1, 3}, 3), {"NCE", "[features x classes]"}},
        {loss({2, 3}, {3}, 3), {"NCE", "[1 x classes]"}},
        {loss({5, 3}, {1, 3}, 3), {"NCE", "[5 x 3]", "[2]"}},
        {loss({2, 3}, {1, 3}, 4), {"NCE", "4"}},
    });
}

}  // namespace
}  // namespace CNTK::test
