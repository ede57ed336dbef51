// Cosine similarities and the ranking metrics.
#include <cmath>

#include "ops/op_tables.h"

namespace CNTK::test {
namespace {

TEST(Similarity, Values) {
    ExpectValueRows({
        {"parallel, perpendicular, and between",
         [](Bench& b) { return CosineDistance(b.Batch({2}, {1, 2, 1, 0, 3, 4}), b.Batch({2}, {2, 4, 0, 5, -1, 0})); },
         {},
         {1, 0, -0.6}},
        {"over all the static axes",
         [](Bench& b) { return CosineDistance(b.Batch({2, 2}, {1, 1, 1, 1}), b.Batch({2, 2}, {0, 0, 7, 0})); },
         {},
         {0.5}},
        {"one query for each sequence",
         [](Bench& b) { return CosineDistance(b.Batch({2}, {1, 0, 0, 1}), b.Steps({2}, {{3, 4}, {3, 4, 1, 0}})); },
         {},
         {0.6, 0.8, 0}},
        {"a zero vector", [](Bench& b) { return CosineDistance(b.Batch({2}, {0, 0}), b.Fixed({2}, {1, 2})); }, {}, {0}},
        {"negative samples wrap round",
         [](Bench& b) {
             return CosineDistanceWithNegativeSamples(b.Batch({2}, {1, 0, 0, 1, -1, 0}),
                                                      b.Batch({2}, {3, 4, 1, 0, 0, 2}), 1, 2);
         },
         {3},
         {0.6, 1, 0, 0, 1, 0.8, 0, -0.6, -1}},
        {"first steps come before second steps, without padding",
         [](Bench& b) {
             return CosineDistanceWithNegativeSamples(b.Steps({2}, {{1, 0}, {1, 0, 1, 0}}),
                                                      b.Steps({2}, {{3, 4}, {4, 3, 0, 1}}), 1, 1);
         },
         {2},
         {0.6, 0.8, 0.8, 0, 0, 0.6}},
    });
}

TEST(Similarity, Gradients) {
    ExpectGradientRows({
        {"cosine", [](Bench& b) { return CosineDistance(b.RandomSteps({2, 2}), b.RandomSteps({2, 2})); }},
        {"against a parameter", [](Bench& b) { return CosineDistance(b.RandomBatch({3}), b.RandomWeights({3})); }},
        {"negative samples",
         [](Bench& b) { return CosineDistanceWithNegativeSamples(b.RandomSteps({3}), b.RandomSteps({3}), 2, 3); }},
    });
}

TEST(Similarity, ZeroVectorHasNoGradient) {
    Bench b;
    const Variable zero = b.Batch({2}, {0, 0}), other = b.Batch({2}, {1, 2});
    for (const Variable& leaf : {zero, other}) ExpectNear(b.Gradient(CosineDistance(zero, other), leaf), {0, 0});
}

TEST(Similarity, BadArguments) {
    const auto withNegatives = [](Bench& b, const Variable& negatives) {
        return Internal::CosineDistanceWithNegativeSamples(b.RandomBatch({2}), b.RandomBatch({2}), b.Scalar(1),
                                                           negatives);
    };
    ExpectRefusalRows({
        {[](Bench& b) { return CosineDistance(b.RandomBatch({2}), b.RandomBatch({1})); },
         {"CosDistance", "equally many"}},
        {[](Bench& b) {
             return CosineDistance(OpenBatch(b, {NDShape::FreeDimension}, {1}, {1, 2}), b.RandomBatch({2}));
         },
         {"CosDistance", "number of elements"}},
        {[&](Bench& b) { return withNegatives(b, b.Scalar(-1)); }, {"whole number"}},
        {[&](Bench& b) { return withNegatives(b, b.Scalar(NAN)); }, {"whole number"}},
        {[&](Bench& b) { return withNegatives(b, b.Weights({}, {1})); }, {"scalar constant"}},
    });
}

const double kFirst = 1 / std::log(2), kSecond = 1 / std::log(3), kThird = 1 / std::log(4);

BuildOp Ranking(decltype(LambdaRank) op, const Numbers& scores, const Numbers& gains, const Numbers& groups) {
    return [=](Bench& b) { return op(b.Batch({1}, scores), b.Batch({1}, gains), b.Batch({1}, groups), L""); };
}

TEST(Ranking, Values) {
    const double swapped = (kFirst + 3 * kSecond) / (3 * kFirst + kSecond);
    ExpectValueRows({
        {"a perfect order", Ranking(LambdaRank, {2, 1}, {3, 1}, {7, 7}), {}, {0}},
        {"a swapped pair", Ranking(LambdaRank, {1, 2}, {3, 1}, {7, 7}), {}, {200 * (1 - swapped)}},
        {"a tie ranks the lower gain first", Ranking(LambdaRank, {1, 1}, {3, 1}, {7, 7}), {}, {200 * (1 - swapped)}},
        {"a query without gains counts as 0", Ranking(LambdaRank, {2, 1, 5}, {3, 1, 0}, {7, 7, 8}), {}, {150}},
        {"the best-scored gain over the first", Ranking(NDCGAt1, {1, 2, 9, 0}, {4, 1, 2, 1}, {1, 1, 2, 2}), {}, {250}},
        {"an id that returns starts a new query", Ranking(NDCGAt1, {1, 1, 2}, {4, 1, 2}, {1, 2, 1}), {}, {300}},
        {"a sequence of documents",
         [](Bench& b) { return NDCGAt1(b.Steps({1}, {{1, 2}}), b.Steps({1}, {{4, 1}}), b.Steps({1}, {{0, 0}})); },
         {},
         {50}},
    });
}

TEST(Ranking, LambdasSkipPairsOfEqualGainAndIgnoreTheIncomingGradient) {
    Bench b;
    const Variable scores = b.Batch({1}, {0, 1, 3});
    const Variable loss = LambdaRank(scores, b.Batch({1}, {2, 2, 0}), b.Batch({1}, {1, 1, 1}));
    const double ideal = 2 * kFirst + 2 * kSecond;
    const double first = 2 * (kFirst - kThird) / ideal / (1 + std::exp(-3));
    const double second = 2 * (kFirst - kSecond) / ideal / (1 + std::exp(-2));
    ExpectNear(b.Gradient(ElementTimes(loss, b.Scalar(5)), scores), {-first, -second, first + second});
}

TEST(Ranking, BadArguments) {
    ExpectRefusalRows({
        {[](Bench& b) { return LambdaRank(b.RandomBatch({2}), b.RandomBatch({2}), b.RandomBatch({2})); },
         {"LambdaRank", "one score per sample"}},
        {[](Bench& b) { return NDCGAt1(b.RandomBatch({1}), b.RandomBatch({1}), b.RandomBatch({2})); },
         {"NDCG", "equally many"}},
    });
}

}  // namespace
}  // namespace CNTK::test
