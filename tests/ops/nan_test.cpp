// A NaN must show in every result that depends on it, and must not arise from a mask or from a constant sample.
#include <cmath>
#include <limits>

#include "cntk/layers.h"
#include "support/testing.h"

namespace CNTK::test {
namespace {

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();
constexpr double kMasked = -std::numeric_limits<double>::infinity();

void OnBothBackEnds(const std::function<void()>& check) {
    for (const bool reference : {false, true}) {
        SCOPED_TRACE(reference ? "reference" : "fast");
        const UsingOptions options({.referenceBackEnd = reference});
        check();
    }
}

// 5 x 4 numbers, so that the NaN falls in whole vectors and in the last, partial one.
Variable WithNanAt(Bench& b, size_t position) {
    Numbers numbers = b.Draw(20);
    numbers[position] = kNotANumber;
    return b.Batch({5, 4, 1}, numbers);
}

TEST(Nan, ShowsThroughEveryMaximum) {
    using Build = std::function<Variable(Bench&, const Variable&)>;
    const auto all = Axis::AllStaticAxes();
    const auto summed = [&](const Variable& x) { return ReduceSum(x, all); };
    const std::pair<const char*, Build> rows[] = {
        {"ReduceMax", [&](Bench&, const Variable& x) { return ReduceMax(x, all); }},
        {"ReduceMin", [&](Bench&, const Variable& x) { return ReduceMin(x, all); }},
        {"ReduceMax on axis 1", [&](Bench&, const Variable& x) { return summed(ReduceMax(x, Axis(1))); }},
        {"ReduceLogSum", [&](Bench&, const Variable& x) { return ReduceLogSum(x, all); }},
        {"Pooling", [](Bench&, const Variable& x) { return Pooling(x, PoolingType::Max, {5, 4}); }},
        {"ROIPooling",
         [](Bench& b, const Variable& x) {
             return ROIPooling(x, b.GivenBatch({4, 1}, {0, 0, 4, 3}), PoolingType::Max, {1, 1}, 1, L"");
         }},
        {"TopK", [](Bench&, const Variable& x) { return TopK(Negate(Reshape(x, {20})), 1)->Outputs()[0]; }},
        {"ElementMax", [&](Bench& b, const Variable& x) { return summed(ElementMax(x, b.Scalar(0), L"")); }},
        {"ElementMax, second", [&](Bench& b, const Variable& x) { return summed(ElementMax(b.Scalar(0), x, L"")); }},
        {"ElementMin", [&](Bench& b, const Variable& x) { return summed(ElementMin(x, b.Scalar(0), L"")); }},
        {"HardSigmoid", [&](Bench&, const Variable& x) { return summed(HardSigmoid(x, 0.2F, 0.5F)); }},
        {"ReLU", [&](Bench&, const Variable& x) { return summed(ReLU(x)); }},
        {"Clip", [&](Bench& b, const Variable& x) { return summed(Clip(x, b.Scalar(0), b.Scalar(1))); }},
    };
    OnBothBackEnds([&] {
        for (const auto& [name, build] : rows) {
            for (const size_t position : {0, 9, 19}) {
                Bench b(DataType::Float);
                const Variable y = build(b, WithNanAt(b, position));
                EXPECT_TRUE(std::isnan(NumbersOf(b.Evaluate(y)).at(0))) << name << " at " << position;
            }
        }
    });
}

TEST(Nan, IsWhereTheArgumentsAndAPoolsGradientPoint) {
    OnBothBackEnds([] {
        Bench b(DataType::Float);
        const Variable x = b.Batch({4, 1}, {9, kNotANumber, -9, kNotANumber});
        EXPECT_EQ(NumbersOf(b.Evaluate(Argmax(x, Axis(0)))), Numbers{1});
        EXPECT_EQ(NumbersOf(b.Evaluate(Argmin(x, Axis(0)))), Numbers{1});
        EXPECT_EQ(b.Gradient(Pooling(x, PoolingType::Max, {4}), x), (Numbers{0, 1, 0, 0}));
    });
}

TEST(Nan, InAWeightShowsThroughAFirstStateOfZeros) {
    for (const double weight : {kNotANumber, kMasked}) {
        Bench b(DataType::Float);
        const Variable x = b.Steps({2}, {{1, 2}}), state = PlaceholderVariable({2}, x.DynamicAxes());
        const FunctionPtr h = Times(b.Weights({2, 2}, {1, 1, weight, 1}), state) + x;
        const Numbers first = NumbersOf(b.Evaluate(h->ReplacePlaceholders({{state, PastValue(h)}})));
        EXPECT_TRUE(std::isnan(first[0]));
        EXPECT_EQ(first[1], 2);
    }
}

TEST(MaskedClass, CountsForNothingInCrossEntropy) {
    const Numbers scores = {1, kMasked, 1, 1}, labels = {1, 0, 0, 0};
    const std::pair<NDShape, Axis> forms[] = {{{4}, Axis(0)}, {{1, 4}, Axis(1)}};
    for (const auto& [shape, axis] : forms) {
        Bench b;
        const Variable z = b.Batch(shape, scores);
        const FunctionPtr loss = CrossEntropyWithSoftmax(z, b.GivenBatch(shape, labels), axis);
        for (const FunctionPtr& copy : {loss, loss->Clone(ParameterCloningMethod::Share, {{z, z}})}) {
            if (copy != loss) b.Feed(copy->Arguments()[1], b.arguments.at(loss->Arguments()[1]));
            ExpectNear(NumbersOf(b.Evaluate(copy)), {std::log(3)});
            ExpectNear(b.Gradient(copy, z), {-2.0 / 3, 0, 1.0 / 3, 1.0 / 3});
        }
    }
}

TEST(MaskedClass, StillCostsAllIfItIsTheLabelAndHidesNoNan) {
    Bench b;
    const Variable z = b.Batch({2}, {1, kMasked, 1, kNotANumber});
    const Numbers losses = NumbersOf(b.Evaluate(CrossEntropyWithSoftmax(z, b.GivenBatch({2}, {0, 1, 1, 0}))));
    EXPECT_EQ(losses[0], -kMasked);
    EXPECT_TRUE(std::isnan(losses[1]));
}

TEST(ConstantSample, NormalizesToZeroWithAFiniteGradient) {
    const auto byHand = [](const Variable& x) -> Variable {
        const Variable centred = x - ReduceMean(x, Axis(0));
        return ElementDivide(centred, Sqrt(ReduceMean(Square(centred), Axis(0))) + Constant::Scalar(0.125F));
    };
    OnBothBackEnds([&] {
        for (const size_t size : {6, 3001}) {
            Bench b(DataType::Float);
            const Variable x = b.Batch({size}, Numbers(size, 1234.1));
            for (const FunctionPtr& y : {MeanVarianceNormalization(x, 0.125, false, true), Layers::LayerNorm()(x)}) {
                EXPECT_EQ(NumbersOf(b.Evaluate(y)), Numbers(size, 0));
                ExpectNear(b.Gradient(y, x), Numbers(size, 0), 1e-2);
            }
        }
        Bench b(DataType::Float);
        const Variable threes = b.Batch({4}, Numbers(4, 3)), zeros = b.Batch({4}, Numbers(4, 0));
        EXPECT_EQ(b.Gradient(byHand(threes), threes), Numbers(4, 0));
        EXPECT_EQ(b.Gradient(ReduceL2(zeros, {Axis(0)}), zeros), Numbers(4, 0));
    });
}

}  // namespace
}  // namespace CNTK::test
