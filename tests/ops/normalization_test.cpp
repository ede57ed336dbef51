#include <cmath>
#include <limits>

#include "ops/image_cases.h"

namespace CNTK::test::images {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// One channel, with scale 2, bias 1, running mean 10 and running variance 4.
struct Channel {
    Channel(const Bench& b, double seen)
        : scale(b.Weights({1}, {2})),
          bias(b.Weights({1}, {1})),
          mean(b.Fixed({1}, {10})),
          variance(b.Fixed({1}, {4})),
          count(b.Scalar(seen)) {}

    FunctionPtr Normalize(const Variable& x, double timeConstant = 0, double blend = 0, double epsilon = 0) const {
        return BatchNormalization(x, scale, bias, mean, variance, count, true, timeConstant, blend, epsilon);
    }
    Numbers Statistics() const {
        return {NumbersOf(mean.Value())[0], NumbersOf(variance.Value())[0], NumbersOf(count.Value())[0]};
    }

    Parameter scale, bias;
    Constant mean, variance, count;
};

TEST(BatchNormalization, InferenceUsesTheRunningStatistics) {
    Bench b;
    const Channel channel(b, 6);
    b.ExpectValues(channel.Normalize(b.Batch({1}, {1, 13}), 0, 0, 5), {1}, {-5, 3});
    ExpectNear(channel.Statistics(), {10, 4, 6});
}

TEST(BatchNormalization, TrainingUpdatesAndBlendsTheStatistics) {
    // The minibatch {1, 3} has mean 2 and variance 1, or 2 without bias.
    const struct {
        const char* name;
        double seen, timeConstant, blend;
        Numbers output, statistics;
    } rows[] = {
        {"the first minibatch replaces them", 0, 5000, 0, {-1, 3}, {2, 2, 2}},
        {"even if they are frozen", 0, kInfinity, kInfinity, {-1, 3}, {2, 2, 2}},
        {"no memory", 6, 0, 0, {-1, 3}, {2, 2, 8}},
        {"all samples alike", 6, -1, 0, {-1, 3}, {8, 3.5, 8}},
        {"a half life of one minibatch", 6, 2 / std::log(2), 0, {-1, 3}, {6, 3, 8}},
        {"kept", 6, kInfinity, 0, {-1, 3}, {10, 4, 8}},
        {"blended", 6, kInfinity, 2, {-6.5, -3.5}, {10, 4, 8}},
        {"frozen", 6, kInfinity, kInfinity, {-8, -6}, {10, 4, 6}},
    };
    for (const auto& row : rows) {
        SCOPED_TRACE(row.name);
        for (const DataType type : {DataType::Float, DataType::Double}) {
            Bench b(type);
            const Channel channel(b, row.seen);
            ExpectNear(NumbersOf(b.Train(channel.Normalize(b.Batch({1}, {1, 3}), row.timeConstant, row.blend))),
                       row.output);
            ExpectNear(channel.Statistics(), row.statistics);
        }
    }
}

TEST(BatchNormalization, BackwardBlendsAsForwardDid) {
    Bench b;
    const Variable x = b.Batch({1}, {1, 3});
    ExpectNear(b.Gradient(Channel(b, 6).Normalize(x, kInfinity, 2), x), {-7.6875, -4.3125});
    ExpectNear(b.Gradient(Channel(b, 0).Normalize(x, kInfinity, 2), x), {0, 0});
}

TEST(BatchNormalization, CountsSamplesButNotPixelsOrPadding) {
    Bench b;
    const Channel channel(b, 0);
    ExpectNear(NumbersOf(b.Train(channel.Normalize(b.Steps({2, 1}, {{1, 3, 3, 1}, {3, 1}})))), {-1, 3, 3, -1, 3, -1});
    ExpectNear(channel.Statistics(), {2, 1.2, 3});
}

TEST(BatchNormalization, EachUseOfASharedLayerUpdatesItsStatistics) {
    Bench b;
    const Channel channel(b, 0);
    b.Train(channel.Normalize(b.Batch({1}, {1, 3}), -1) + channel.Normalize(b.Batch({1}, {4, 8}), -1));
    ExpectNear(channel.Statistics(), {4, 5, 4});
}

TEST(BatchNormalization, OneValueHasNoVariance) {
    Bench b;
    const Channel channel(b, 0);
    ExpectNear(NumbersOf(b.Train(channel.Normalize(b.Batch({1}, {7}), 0, 0, 1e-5))), {1});
    ExpectNear(channel.Statistics(), {7, 0, 1});
}

TEST(BatchNormalization, HalfPrecisionKeepsFloatStatistics) {
    Bench half(DataType::Float16);
    const Channel channel(Bench(DataType::Float), 0);
    const Variable y = channel.Normalize(half.Batch({1}, {1000, 3000}));
    EXPECT_EQ(y.GetDataType(), DataType::Float16);
    ExpectNear(NumbersOf(half.Train(y)), {-1, 3});
    ExpectNear(channel.Statistics(), {2000, 2e6, 2});
}

FunctionPtr Normalized(Bench& b, const Variable& x, size_t count, bool spatial, double frozen = 0) {
    const auto running = [&] { return b.Fixed({count}, b.Draw(count, 1, 2)); };
    return BatchNormalization(x, b.RandomWeights({count}), b.RandomWeights({count}), running(), running(), b.Scalar(4),
                              spatial, frozen, frozen, 1e-2);
}

TEST(BatchNormalization, InfersOneStatisticPerChannelOrElement) {
    for (const bool spatial : {true, false}) {
        const Parameter scale({kInferred}, DataType::Double, 1.0);
        const auto vector = [] { return Constant({kInferred}, DataType::Double, 0.0); };
        const Variable y = BatchNormalization(OpenInput({2, 3, 4}), scale, vector(), vector(), vector(),
                                              Constant::Scalar(0.0F), spatial);
        EXPECT_EQ(scale.Shape(), NDShape({spatial ? 4U : 24U}));
    }
}

TEST(BatchNormalization, BackEndsAgreeBetweenConvolutions) {
    ExpectBackEndsAgree(12, [](Bench& b) {
        const size_t maps = b.Between(1, 20);
        const Variable x = b.RandomBatch({b.Between(3, 6), b.Between(3, 6), 1}, b.Between(2, 4));
        const Variable y = Normalized(b, Convolution(b.RandomWeights({3, 3, 1, maps}), x), maps, true);
        return Convolution(b.RandomWeights({2, 2, maps, 2}, -0.3, 0.3), Tanh(y), {1}, {true}, {false});
    });
}

TEST(Normalizations, Values) {
    const auto image = [](Bench& b) { return b.Batch({2, 1, 2}, {-7, -1, 1, 7}); };
    ExpectWorked({
        {"local response",
         [](Bench& b) { return LocalResponseNormalization(Ramp(b, {1, 1, 3}), 1, 1, 3, 1); },
         {1, 1, 3},
         {1. / 6, 2. / 15, 3. / 14}},
        {"local response, wider than the channels",
         [](Bench& b) { return LocalResponseNormalization(Ramp(b, {1, 1, 2}), 2, 4, 5, 0.5); },
         {1, 1, 2},
         {1. / 3, 2. / 3}},
        {"per channel",
         [&](Bench& b) { return MeanVarianceNormalization(image(b), 1.0); },
         {2, 1, 2},
         {-0.75, 0.75, -0.75, 0.75}},
        {"across channels",
         [&](Bench& b) { return MeanVarianceNormalization(image(b), 0.0, true); },
         {2, 1, 2},
         {-1.4, -0.2, 0.2, 1.4}},
        {"the mean alone",
         [&](Bench& b) { return MeanVarianceNormalization(image(b), false, false); },
         {2, 1, 2},
         {-3, 3, -3, 3}},
        {"a vector", [](Bench& b) { return MeanVarianceNormalization(b.Batch({2}, {0, 8})); }, {2}, {-1, 1}},
        {"per dimension",
         [](Bench& b) {
             return PerDimMeanVarianceNormalize(Ramp(b, {2}), Array({2}, {3, 1}, b.type), Array({2}, {2, 5}, b.type));
         },
         {2},
         {-4, 5}},
        {"scaled",
         [](Bench& b) { return ImageScaler(Ramp(b, {2, 1, 2}), 2, {10, 20}, L""); },
         {2, 1, 2},
         {12, 14, 26, 28}},
    });
}

TEST(Normalizations, TakePlaceholders) {
    Bench b;
    const FunctionPtr y = LocalResponseNormalization(ImageScaler(PlaceholderVariable(), 2, {-1, -2}, L""), 0, 1, 1, 1);
    y->ReplacePlaceholder(Ramp(b, {1, 1, 2}));
    b.ExpectValues(y, {1, 1, 2}, {0.5, 0.4});
}

TEST(Normalizations, Gradients) {
    ExpectGradients({
        {"per channel", [](Bench& b) { return Normalized(b, b.RandomBatch({2, 3, 2}), 2, true); }},
        {"per element", [](Bench& b) { return Normalized(b, b.RandomBatch({2, 2}, 3), 4, false); }},
        {"a flattened image", [](Bench& b) { return Normalized(b, b.RandomBatch({6}), 2, true); }},
        {"ragged sequences", [](Bench& b) { return Normalized(b, b.RandomSteps({3}), 3, false); }},
        {"free sizes", [](Bench& b) { return Normalized(b, FeedRamp(b, OpenInput({kFree, 2}), {3, 2}), 2, true); }},
        {"frozen", [](Bench& b) { return Normalized(b, b.RandomBatch({2, 2}), 2, true, kInfinity); }},
        {"local response",
         [](Bench& b) { return LocalResponseNormalization(b.RandomBatch({2, 1, 4}), 1, 1, 2, 0.75); }},
        {"mean and variance", [](Bench& b) { return MeanVarianceNormalization(b.RandomBatch({2, 2, 2})); }},
        {"per dimension",
         [](Bench& b) {
             return PerDimMeanVarianceNormalize(b.RandomBatch({2}), b.RandomWeights({2}), b.RandomWeights({2}));
         }},
        {"scaled", [](Bench& b) { return ImageScaler(b.RandomBatch({2, 1, 2}), 3, {1, 2}, L""); }},
    });
}

TEST(Normalizations, NameBadArguments) {
    ExpectRefusals({
        {"blendTimeConstant", [](Bench& b) { return Channel(b, 0).Normalize(Ramp(b, {1}), 0, -1); }},
        {"normalizationTimeConstant", [](Bench& b) { return Channel(b, 0).Normalize(Ramp(b, {1}), std::nan("")); }},
        {"epsilon", [](Bench& b) { return Channel(b, 0).Normalize(Ramp(b, {1}), 0, 0, -1); }},
        {"must have 3 elements", [](Bench& b) { return Normalized(b, Ramp(b, {2, 3}), 4, true); }},
        {"must have 6 elements", [](Bench& b) { return Normalized(b, Ramp(b, {2, 3}), 3, false); }},
        {"[width x height x channels]", [](Bench& b) { return LocalResponseNormalization(Ramp(b, {4}), 1, 1, 1, 1); }},
        {"depthRadius", [](Bench& b) { return LocalResponseNormalization(Ramp(b, {1, 1, 2}), SIZE_MAX, 1, 1, 1); }},
        {"epsilon", [](Bench& b) { return MeanVarianceNormalization(Ramp(b, {4}), -1.0); }},
        {"2 biases", [](Bench& b) { return ImageScaler(Ramp(b, {1, 1, 3}), 1, {1, 2}, L""); }},
    });
}

TEST(BatchNormalization, OfAConstantBatchGivesTheBiasAndKeepsItsMean) {
    Bench b(DataType::Float);
    const Constant mean = b.Fixed({1}, {0}), variance = b.Fixed({1}, {1});
    const FunctionPtr y = BatchNormalization(b.Batch({16, 16, 1}, Numbers(256 * 20, 1234.1)), b.Weights({1}, {1}),
                                             b.Weights({1}, {0.3}), mean, variance, b.Scalar(0), true, 70000, 0, 1e-7);
    for (int minibatch = 0; minibatch < 20; ++minibatch) ExpectNear(NumbersOf(b.Train(y)), Numbers(256 * 20, 0.3));
    EXPECT_EQ(NumbersOf(mean.Value()), Numbers{1234.1F});
    ExpectNear(NumbersOf(variance.Value()), {0}, 1e-9);
}

TEST(BatchNormalization, OfAFrozenCloneUsesItsStatisticsAndKeepsThem) {
    for (const double count : {0, 1000}) {
        Bench b;
        const Variable x = b.Batch({1}, {5, 9, 13}), inner = PlaceholderVariable(x.Shape(), x.DynamicAxes());
        FunctionPtr body = BatchNormalization(inner, b.Weights({1}, {1}), b.Weights({1}, {0}), b.Fixed({1}, {1}),
                                              b.Fixed({1}, {16}), b.Scalar(count), false, 50, 0, 0);
        const FunctionPtr original = AsBlock(std::move(body), {{inner, x}}, L"Norm");
        const FunctionPtr frozen = original->Clone(ParameterCloningMethod::Freeze, {{x, x}});
        const FunctionPtr loaded = Function::Deserialize(frozen->Serialize());
        for (const FunctionPtr& y :
             {frozen, loaded->Clone(ParameterCloningMethod::Clone, {{loaded->Arguments()[0], x}})}) {
            ExpectNear(NumbersOf(b.Train(y)), {1, 2, 3});
            ExpectNear(b.Gradient(y, x), {0.25, 0.25, 0.25});
            ExpectNear(NumbersOf(b.Evaluate(y)), {1, 2, 3});
        }
        ExpectNear(NumbersOf(b.Train(original)), {-std::sqrt(1.5), 0, std::sqrt(1.5)});
    }
}

}  // namespace
}  // namespace CNTK::test::images
