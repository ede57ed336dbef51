// The kernels that move, convert, draw and reduce, against the reference back end's, at sizes that threads share.
#include <algorithm>
#include <cmath>
#include <limits>

#include "support/testing.h"

namespace CNTK::test {
namespace {

void ExpectBackEndsAgree(const std::function<Numbers()>& compute, double tolerance) {
    SetMaxNumCPUThreads(3);
    const Numbers fast = compute();
    SetMaxNumCPUThreads(0);
    const UsingOptions options({.referenceBackEnd = true});
    ASSERT_FALSE(fast.empty());
    ExpectNear(fast, compute(), tolerance);
}

TEST(Kernels, GatherShiftAndScatterAgreeWithTheReference) {
    for (const DataType type : {DataType::Float, DataType::Double}) {
        const auto results = [&](bool ofGradient) {
            Bench bench(type);
            const std::vector<size_t> lengths = {90, 1, 37, 120};
            const Variable x = bench.RandomSteps({130}, lengths);
            Sequences indices;
            for (const size_t length : lengths) {
                indices.emplace_back();
                for (size_t step = 0; step < length; ++step) indices.back().push_back(bench.random() % 9);
            }
            const Parameter table = bench.RandomWeights({130, 9});
            const FunctionPtr y = ElementTimes(PastValue(x, bench.Scalar(0.5), 2) + FutureValue(x),
                                               GatherOp(bench.GivenSteps({}, indices), table));
            return ofGradient ? bench.Gradient(y, table) : NumbersOf(bench.Evaluate(y));
        };
        ExpectBackEndsAgree([&] { return results(false); }, 0);
        ExpectBackEndsAgree([&] { return results(true); }, type == DataType::Float ? 1e-5 : 1e-13);
    }
}

TEST(Kernels, ConversionsAgreeWithTheReferenceOnEveryHalfAndEveryTie) {
    Numbers numbers = {0, 1e-30, 65519, 65520, 1e30};
    for (int exponent = -26; exponent <= 15; ++exponent)
        for (int quarters = 4096; quarters < 8192; ++quarters)
            numbers.push_back(std::ldexp(quarters % 3 == 0 ? -quarters : quarters, exponent - 12));
    for (const DataType type : {DataType::Float16, DataType::Double}) {
        const auto converted = [&] {
            Bench bench(DataType::Float);
            return NumbersOf(bench.Evaluate(Cast(Cast(bench.GivenBatch({1}, numbers), type), DataType::Float)));
        };
        const Numbers fast = converted();
        const UsingOptions options({.referenceBackEnd = true});
        EXPECT_TRUE(fast == converted()) << DataTypeName(type);
    }
}

TEST(Kernels, RandomNumbersAgreeWithTheReferenceFromCallToCall) {
    for (const DataType type : {DataType::Float, DataType::Double}) {
        const auto secondDraw = [&] {
            const Bench bench(type);
            const FunctionPtr draws = UniformRandom({30011}, type, 0, 1, /*seed=*/5);
            bench.Evaluate(draws);
            return NumbersOf(bench.Evaluate(draws));
        };
        ExpectBackEndsAgree(secondDraw, 0);
    }
}

TEST(Kernels, ReductionsAgreeWithTheReferenceAlongEveryAxis) {
    using Reduce = FunctionPtr (*)(const Variable&, const Axis&, const std::wstring&);
    const std::vector<Reduce> all = {ReduceMax, ReduceMin, ReduceProd, ReduceLogSum, Argmax, Argmin, ReduceSum};
    for (const NDShape& shape : {NDShape{37, 21, 18}, NDShape{3, 1100, 2}, NDShape{1, 2, 40000}}) {
        for (const Reduce reduce : all) {
            for (const int axis : {0, 1, 2}) {
                const auto reduced = [&] {
                    Bench bench(DataType::Float);
                    return NumbersOf(bench.Evaluate(reduce(bench.RandomBatch(shape, 2, 0.5, 1.5), Axis(axis), L"")));
                };
                ExpectBackEndsAgree(reduced, 1e-6);
            }
        }
    }
}

// Exp makes ones of the lanes that lie past a row's end, and those must not count.
TEST(Kernels, MapsSumAlongAnyAxes) {
    const NDShape shapes[] = {{5, 3, 2}, {16, 70, 3}, {45, 300, 2}, {128, 130, 3}, {1100, 75, 2}, {2, 2100, 9}};
    for (const NDShape& shape : shapes) {
        for (const std::vector<Axis>& axes : std::vector<std::vector<Axis>>{
                 {Axis(0)}, {Axis(1)}, {Axis(2)}, {Axis(0), Axis(1)}, {Axis(0), Axis(2)}, {Axis(1), Axis(2)}}) {
            SCOPED_TRACE(testing::PrintToString(shape.Dimensions()) + " from " +
                         std::to_string(axes[0].StaticAxisIndex()));
            const auto sums = [&] {
                Bench bench(DataType::Float);
                const Variable x = bench.RandomBatch(shape, 1, 0, 1), powers = Exp(x);
                return NumbersOf(
                    bench.Evaluate(ReduceSum(powers, axes) + ReduceSum(x, axes) + ReduceSum(powers, Axis(1))));
            };
            ExpectBackEndsAgree(sums, 1e-6);
        }
    }
}

// The compared and the chosen numbers are by turns whole tensors, rows, columns and scalars.
TEST(Kernels, MapsChooseByComparisonsOfAnyShapes) {
    for (const size_t width : {5, 16, 45, 300}) {
        const std::vector<NDShape> shapes = {{width, 19}, {width, 1}, {1, 19}, {}};
        for (size_t turn = 0; turn < 64; ++turn) {
            const auto chosen = [&] {
                Bench bench(DataType::Float);
                const Variable x = Floor(bench.RandomBatch(shapes[0], 2, -3, 3));
                const auto other = [&](size_t digit) { return bench.RandomWeights(shapes[digit % 4], -2, 2); };
                const Variable limit = Floor(other(turn)), a = other(turn / 4), b = other(turn / 16);
                const Variable isBelow = Less(x + x, limit);
                return NumbersOf(bench.Evaluate(ElementSelect(Less(x, limit), a, b) +
                                                ElementSelect(Less(limit, Abs(x)), b, a) +
                                                ElementSelect(isBelow, isBelow, a) + ElementSelect(x, a, b)));
            };
            ExpectBackEndsAgree(chosen, 1e-6);
        }
    }
}

TEST(Kernels, LongMapsTakeFewerTilesThanTheirWorkWouldFill) {
    const auto iterated = [] {
        Bench bench(DataType::Float);
        Variable y = bench.RandomBatch({4100}, 3);
        for (int turn = 0; turn < 100; ++turn) y = Cos(y);
        return NumbersOf(bench.Evaluate(y));
    };
    ExpectBackEndsAgree(iterated, 1e-6);
}

TEST(Kernels, MapsCopyBackwardAndInSteps) {
    for (const int stride : {-1, 2, 3}) {
        const auto sliced = [&] {
            Bench bench(DataType::Float);
            return NumbersOf(bench.Evaluate(Slice(bench.RandomBatch({101, 90}, 3), {Axis(0)}, {0}, {101}, {stride})));
        };
        ExpectBackEndsAgree(sliced, 0);
    }
}

TEST(Kernels, PoolsGiveGradientsWhetherOrNotTheirWindowsTileTheImage) {
    for (const PoolingType kind : {PoolingType::Max, PoolingType::Average}) {
        for (const auto& sizes : {std::array<size_t, 3>{36, 2, 2}, {37, 2, 2}, {36, 3, 2}, {36, 2, 3}, {35, 3, 3}}) {
            for (const bool isPadded : {false, true}) {
                const auto gradient = [&] {
                    const auto [side, window, stride] = sizes;
                    Bench bench(DataType::Float);
                    const Variable x = bench.RandomBatch({side, 36, 21}, 1);
                    return bench.Gradient(Sin(Pooling(x, kind, {window, window}, {stride, stride}, {isPadded})), x);
                };
                ExpectBackEndsAgree(gradient, 1e-6);
            }
        }
    }
}

TEST(Kernels, MapsTransposeTilesOfEverySize) {
    for (const NDShape& shape : {NDShape{150, 3, 70}, NDShape{2, 530, 17}, NDShape{70, 512, 2}}) {
        for (const int axis : {1, 2}) {
            const auto transposed = [&](bool isAlone) {
                Bench bench(DataType::Float);
                const FunctionPtr turned = TransposeAxes(bench.RandomBatch(shape), Axis(0), Axis(axis));
                return NumbersOf(bench.Evaluate(
                    isAlone ? turned : ElementMax(turned, bench.RandomBatch(turned->Output().Shape()), L"")));
            };
            for (const bool isAlone : {false, true}) ExpectBackEndsAgree([&] { return transposed(isAlone); }, 0);
        }
    }
}

// Powers of ten with both signs, numbers near the ends of the functions' ranges, and what is no number.
Numbers AwkwardNumbers() {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    Numbers numbers = {0, -0.0, 1, -1, 2, -2, 3, -3, 0.5, 88.5, -87, 89.2, 1 - 0x1p-24, kInfinity, -kInfinity, NAN};
    for (int tenths = -300; tenths < 380; tenths += 3)
        numbers.push_back((tenths % 2 == 0 ? 1 : -1) * std::pow(10, tenths / 10.0));
    for (int step = -200; step < 200; ++step) numbers.push_back(step / 19.0);
    for (double& number : numbers) number = static_cast<float>(number);
    return numbers;
}

void ExpectWithinUlps(const Numbers& actual, const Numbers& exact, double ulps, const Numbers& operands) {
    for (size_t i = 0; i < exact.size(); ++i) {
        const double expected = static_cast<float>(exact[i]), distance = ulps * 0x1p-23 * std::abs(expected) + 0x1p-126;
        const bool isRight =
            std::isnan(expected)
                ? std::isnan(actual[i])
                : actual[i] == expected || (std::isfinite(expected) && std::abs(actual[i] - expected) <= distance);
        EXPECT_TRUE(isRight) << actual[i] << " for " << expected << " at " << operands[i % operands.size()]
                             << ", number " << i;
    }
}

TEST(Kernels, ScalarFunctionsOfFloatsAreAsGoodAsTheStandardOnes) {
    using Unary = FunctionPtr (*)(const Variable&, const std::wstring&);
    const std::pair<Unary, double (*)(double)> functions[] = {
        {Exp, std::exp},   {Tanh, std::tanh}, {Sin, std::sin},   {Cos, std::cos},     {Tan, std::tan},
        {Atan, std::atan}, {Sinh, std::sinh}, {Cosh, std::cosh}, {Asinh, std::asinh}, {Atanh, std::atanh}};
    const Numbers numbers = AwkwardNumbers();
    for (const auto& [ours, standard] : functions) {
        Bench bench(DataType::Float);
        const FunctionPtr y = ours(bench.GivenBatch({1}, numbers), L"");
        SCOPED_TRACE(testing::Message() << y->OpName());
        Numbers exact(numbers.size());
        std::ranges::transform(numbers, exact.begin(), standard);
        ExpectWithinUlps(NumbersOf(bench.Evaluate(y)), exact, 4, numbers);
    }
}

// CNTK's guards are in both, so the reference back end is the standard here.
TEST(Kernels, LogarithmsAndExponentialUnitsOfFloatsAreAsGoodAsTheReferences) {
    using Unary = FunctionPtr (*)(const Variable&, const std::wstring&);
    const Numbers numbers = AwkwardNumbers();
    for (const Unary function : std::vector<Unary>{Log, ELU, Sigmoid}) {
        const auto values = [&] {
            Bench bench(DataType::Float);
            return NumbersOf(bench.Evaluate(function(bench.GivenBatch({1}, numbers), L"")));
        };
        const Numbers fast = values();
        const UsingOptions options({.referenceBackEnd = true});
        ExpectWithinUlps(fast, values(), 2, numbers);
    }
}

TEST(Kernels, PowersOfFloatsAreAsGoodAsTheReferences) {
    const Numbers bases = AwkwardNumbers(),
                  exponents = {0, 1, 2, 3, -1, -2, 0.5, 2.5, -7.25, 40, 1e9, -1e30, INFINITY, NAN};
    const auto powers = [&] {
        Bench bench(DataType::Float);
        return NumbersOf(bench.Evaluate(
            Pow(bench.GivenBatch({bases.size()}, bases), bench.Fixed({1, exponents.size()}, exponents))));
    };
    const Numbers fast = powers();
    const UsingOptions options({.referenceBackEnd = true});
    ExpectWithinUlps(fast, powers(), 1, bases);
}

}  // namespace
}  // namespace CNTK::test
