#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include "ops/op_tables.h"

namespace CNTK::test {
namespace {

constexpr size_t kMany = 20000;

Variable Ones(Bench& b, size_t count) { return b.Batch({count}, Numbers(count, 1)); }

double MeanOf(const Numbers& numbers) {
    return std::accumulate(numbers.begin(), numbers.end(), 0.0) / static_cast<double>(numbers.size());
}

double DeviationOf(Numbers numbers) {
    const double mean = MeanOf(numbers);
    for (double& number : numbers) number = (number - mean) * (number - mean);
    return std::sqrt(MeanOf(numbers));
}

// ---- Dropout ----

TEST(Dropout, DoesNothingInInference) {
    ExpectValueRows({{"half", [](Bench& b) { return Dropout(b.Batch({3}, {1, 2, 3}), 0.5); }, {3}, {1, 2, 3}}});
}

TEST(Dropout, DropsItsShareAndScalesTheRest) {
    for (const DataType type : {DataType::Float, DataType::Double}) {
        for (const double rate : {0.0, 0.25, 0.875}) {
            Bench b(type);
            Numbers kept = NumbersOf(b.Train(Dropout(Ones(b, kMany), rate, 1)));
            EXPECT_NEAR(static_cast<double>(std::erase(kept, 0)) / kMany, rate, 0.01);
            ExpectNear(kept, Numbers(kept.size(), 1 / (1 - rate)));
        }
    }
}

TEST(Dropout, SendsTheGradientThroughTheSameMask) {
    Bench b;
    const Variable x = Ones(b, 200);
    EXPECT_EQ(b.Gradient(Dropout(x, 0.5, 3), x), NumbersOf(b.Train(Dropout(x, 0.5, 3))));
}

TEST(Dropout, MaskDependsOnTheSeedAndThePass) {
    Bench b;
    const Variable x = Ones(b, 200), y = Dropout(x, 0.5, 41);
    const auto mask = [&](const Variable& dropout) { return NumbersOf(b.Train(dropout)); };
    const Numbers first = mask(y);
    EXPECT_NE(mask(y), first);
    EXPECT_NE(mask(Dropout(x, 0.5, 42)), first);
    EXPECT_NE(mask(Dropout(x, 0.5)), mask(Dropout(x, 0.5)));
    const UsingOptions options({.referenceBackEnd = true});
    EXPECT_EQ(mask(Dropout(x, 0.5, 41)), first);
}

TEST(Dropout, DrawsANewMaskAtEachStepOfARecurrence) {
    constexpr size_t kWidth = 64;
    Bench b;
    const Variable x = b.Steps({kWidth}, {Numbers(kWidth, 1), Numbers(2 * kWidth, 1)});
    const auto model = [&] { return RecurrenceOf(x, [&](const Variable& h) { return Dropout(h + x, 0.5, 5); }); };
    const Numbers y = SequencesOf(b.Train(model()))[1], gradient = b.Gradient(model(), x);
    std::set<std::pair<bool, bool>> fates;
    for (size_t i = 0; i < kWidth; ++i) {
        const double first = y[i], second = y[kWidth + i], secondMask = second == 0 ? 0 : 2;
        fates.emplace(first == 0, second == 0);
        EXPECT_EQ(second, secondMask * (first + 1));
        EXPECT_EQ(gradient[kWidth + i], first * (1 + secondMask));
    }
    EXPECT_EQ(fates.size(), 4);
}

TEST(Dropout, NewRateAndSeedNeedNoNewProgram) {
    Bench b;
    const FunctionPtr y = Dropout(Ones(b, 200), 0.5, 7);
    const auto mask = [&] {
        Values outputs = {{y, nullptr}};
        y->Forward(b.arguments, outputs, TestedDevice(), {y});
        return NumbersOf(outputs.at(y));
    };
    const Numbers first = mask();
    const size_t programs = CompiledProgramCount();
    y->SetAttribute(L"rngSeed", 7);
    EXPECT_EQ(mask(), first);
    y->RootFunction()->SetAttribute(L"dropoutRate", 0.0f);
    EXPECT_EQ(mask(), Numbers(200, 1));
    EXPECT_EQ(CompiledProgramCount(), programs);
}

TEST(Dropout, RefusesBadAttributes) {
    Bench b;
    const Variable x = Ones(b, 2);
    const FunctionPtr y = Dropout(x, 0.5, 1, L"drop");
    for (const double rate : {-0.1, 1.0, std::nan("")}) {
        ExpectThrows([&] { Dropout(x, rate); }, {"Dropout", "rate"});
        ExpectThrows([&] { y->SetAttribute(L"dropoutRate", rate); }, {"Dropout 'drop'", "rate"});
    }
    ExpectThrows([&] { y->SetAttribute(L"rngSeed", L"seven"); }, {"Dropout 'drop'", "rngSeed"});
    ExpectThrows([&] { y->SetAttribute(L"colour", 1); }, {"'colour'"});
    ExpectThrows([&] { Exp(x)->SetAttribute(L"dropoutRate", 0.1); }, {"Exp", "'dropoutRate'"});
    ExpectThrows([&] { WithRootAttribute(y, L"dropoutRate", true); }, {"dropoutRate"});
    EXPECT_EQ(y->RootFunction()->Attributes()[L"dropoutRate"].Value<double>(), 0.5);
}

// ---- Distributions ----

TEST(RandomDistributions, HaveTheirMomentsAndDrawAfresh) {
    using std::numbers::egamma, std::numbers::pi;
    for (const DataType type : {DataType::Float, DataType::Double}) {
        Bench b(type);
        const Variable like = b.Steps({kMany / 4}, {Numbers(kMany / 4), Numbers(3 * kMany / 4)});
        const struct {
            FunctionPtr shaped, alike;
            double mean, deviation;
        } rows[] = {
            {UniformRandom({kMany}, type, -1, 5, 1), UniformRandomLike(like, -1, 5, 2), 2, std::sqrt(3)},
            {NormalRandom({kMany}, type, 4, 2, 3), NormalRandomLike(like, 4, 2, 4), 4, 2},
            {GumbelRandom({kMany}, type, 1, 3, 5), GumbelRandomLike(like, 1, 3, 6), 1 + 3 * egamma,
             3 * pi / std::sqrt(6)},
            {BernoulliRandom({kMany}, type, 0.1, 7), BernoulliRandomLike(like, 0.1, 8), 0.1, 0.3},
        };
        for (const auto& row : rows) {
            EXPECT_EQ(row.alike->Output().DynamicAxes(), like.DynamicAxes());
            for (const FunctionPtr& y : {row.shaped, row.alike}) {
                const Numbers draws = NumbersOf(b.Evaluate(y));
                EXPECT_EQ(draws.size(), kMany);
                EXPECT_NEAR(MeanOf(draws), row.mean, 0.03 * row.deviation);
                EXPECT_NEAR(DeviationOf(draws), row.deviation, 0.04 * row.deviation);
                EXPECT_NE(NumbersOf(b.Evaluate(y)), draws);
            }
        }
    }
}

TEST(RandomDistributions, HaveNoGradient) {
    Bench b;
    const Variable x = Ones(b, 2);
    ExpectNear(b.Gradient(NormalRandomLike(x) + x, x), {1, 1});
}

TEST(RandomDistributions, TwoDrawsEqualOneOfTwiceTheSize) {
    const Bench b;
    const FunctionPtr half = NormalRandom({3}, b.type, 0, 1, /*seed=*/5);
    Numbers both = NumbersOf(b.Evaluate(half));
    std::ranges::copy(NumbersOf(b.Evaluate(half)), std::back_inserter(both));
    ExpectNear(both, NumbersOf(b.Evaluate(NormalRandom({6}, b.type, 0, 1, /*seed=*/5))));
}

TEST(RandomDistributions, CopiesResumeTheStream) {
    const Bench b;
    for (const FunctionPtr& y : {NormalRandom({8}, b.type), RandomSample(b.Fixed({9}, Counting(9)), 8, true)}) {
        const Numbers first = NumbersOf(b.Evaluate(y));
        const FunctionPtr loaded = Reloaded(y), clone = y->Clone();
        const Numbers second = NumbersOf(b.Evaluate(y));
        EXPECT_NE(second, first);
        EXPECT_EQ(NumbersOf(b.Evaluate(loaded)), second);
        EXPECT_EQ(NumbersOf(b.Evaluate(clone)), second);
    }
}

TEST(RandomDistributions, BadArguments) {
    const auto edited = [](const wchar_t* key, const DictionaryValue& value) {
        return [=](Bench& b) { return WithRootAttribute(UniformRandom({2}, b.type), key, value); };
    };
    ExpectRefusalRows({
        {[](Bench& b) { return UniformRandom({2}, b.type, 1, 1); }, {"uniform", "(1, 1)"}},
        {[](Bench& b) { return NormalRandom({2}, b.type, 0, -1); }, {"normal", "not negative"}},
        {[](Bench& b) { return GumbelRandom({2}, b.type, NAN); }, {"gumbel", "nan"}},
        {[](Bench& b) { return BernoulliRandom({2}, b.type, 1.5); }, {"bernoulli", "from 0 to 1"}},
        {[](Bench& b) { return UniformRandom({NDShape::FreeDimension}, b.type); }, {"definite shape"}},
        {[](Bench&) { return UniformRandom({2}, DataType::Unknown); }, {"Float, Double or Float16"}},
        {edited(L"randomDistributionType", L"cauchy"), {"'cauchy'"}},
        {edited(L"randomDistributionArgs", std::vector<DictionaryValue>()), {"uniform", "()"}},
    });
}

// ---- Sampling classes ----

Numbers Hits(const Bench& b, const Numbers& weights, size_t samples, bool allowDuplicates) {
    const Variable drawn = RandomSample(b.Fixed({weights.size()}, weights), samples, allowDuplicates, 1);
    EXPECT_EQ(drawn.Shape(), NDShape({weights.size(), samples}));
    EXPECT_TRUE(b.Evaluate(drawn)->IsSparse());
    return NumbersOf(b.Evaluate(ReduceSum(drawn, Axis(1))));
}

TEST(RandomSample, FollowsTheWeights) {
    const Numbers hits = Hits(Bench(), {1, 0, 3, 4}, 8000, true);
    ExpectNear(hits, {1000, 0, 3000, 4000}, 0.1);
    EXPECT_EQ(MeanOf(hits), 2000);
}

TEST(RandomSample, WithoutDuplicatesEndsHoweverSkewedTheWeights) {
    ExpectNear(Hits(Bench(), {1e-300, 0, 1, 1e-20}, 3, false), {1, 0, 1, 1});
}

TEST(RandomSample, InclusionFrequencies) {
    const Bench b;
    b.ExpectValues(RandomSampleInclusionFrequency(b.Fixed({3}, {1, 0, 3}), 2, true), {3}, {0.5, 0, 1.5});
    // Without duplicates, 300 of 1000 equal classes include each with the probability 0.3.
    const Variable distinct = RandomSampleInclusionFrequency(b.Fixed({1000}, Numbers(1000, 2)), 300, false, 1);
    b.ExpectValues(distinct, {1000}, Numbers(1000, 0.3), 0.01);
}

TEST(RandomSample, TakesWeightsInAColumn) {
    const Bench b;
    const Variable column = b.Fixed({3, 1}, {0, 2, 0});
    b.ExpectValues(RandomSample(column, 2, true) + b.Scalar(0), {3, 2}, {0, 1, 0, 0, 1, 0});
    b.ExpectValues(RandomSampleInclusionFrequency(column, 2, true), {3, 1}, {0, 2, 0});
}

TEST(RandomSample, BadArguments) {
    const auto sample = [](const Numbers& weights, size_t samples, bool allowDuplicates) {
        return [=](Bench& b) { return RandomSample(b.Fixed({weights.size()}, weights), samples, allowDuplicates); };
    };
    ExpectRefusalRows({
        {sample({1, 1}, 0, true), {"RandomSample", "not 0"}},
        {sample({1, 1}, SIZE_MAX, true), {"from 1 to"}},
        {sample({1, 1}, 2, false), {"more classes"}},
        {sample({1, 0, 0}, 2, false), {"only 1 classes"}},
        {sample({0, 0}, 1, true), {"only 0 classes"}},
        {sample({2, -1}, 1, true), {"not negative"}},
        {sample({2, NAN}, 1, true), {"finite"}},
        {[](Bench& b) { return RandomSample(b.RandomBatch({3}), 1, true); }, {"no dynamic axes"}},
        {[](Bench& b) { return RandomSampleInclusionFrequency(b.RandomWeights({2, 2}), 1, true); }, {"a vector"}},
    });
}

}  // namespace
}  // namespace CNTK::test
