// Products of bfloat16 and of bytes. setup.cmake runs them again with each set of instructions.
#include "cntk/precision.h"

#include <cmath>
#include <numeric>

#include "support/testing.h"

namespace CNTK::test {
namespace {

struct Dimensions {
    size_t m, n, k;
};

// Around the edges of tiles, of chunks and of the parts of the depth.
constexpr Dimensions kNarrowSizes[] = {{16, 1, 16},    {33, 3, 65},     {17, 40, 31},
                                       {130, 70, 129}, {40, 300, 2100}, {700, 5, 90}};

Numbers AsBFloat16(Numbers numbers) {
    for (double& number : numbers) {
        int exponent = 0;
        const double fraction = std::frexp(number, &exponent);
        number = std::ldexp(std::nearbyint(fraction * 256), exponent - 8);
    }
    return numbers;
}

Numbers OnReference(const std::function<Numbers()>& compute) {
    const UsingOptions options({.referenceBackEnd = true});
    return compute();
}

// The root mean square of the difference, over that of the expected numbers.
double RelativeError(const Numbers& actual, const Numbers& expected) {
    double error = 0, size = 0;
    for (size_t i = 0; i < expected.size(); ++i) {
        error += (actual.at(i) - expected[i]) * (actual[i] - expected[i]);
        size += expected[i] * expected[i];
    }
    return std::sqrt(error / size);
}

Numbers OnCpu(const Bench& bench, const FunctionPtr& function) {
    Values outputs = {{function, nullptr}};
    function->Evaluate(bench.arguments, outputs, Cpu());
    return NumbersOf(outputs.at(function));
}

TEST(BFloat16Products, RoundTheirOperandsToEvenButNotTheirSums) {
    Bench bench(DataType::Float);
    const Variable x = bench.Batch({2}, {1 + 0x3p-8, 0x1p-20});
    const FunctionPtr y = Times(bench.Weights({2, 2}, {1, 1 + 0x1p-8, 1, 0}), x);
    const Numbers full = {1 + 0x3p-8 + 0x1p-20, (1 + 0x1p-8) * (1 + 0x3p-8)};
    EXPECT_EQ(GetProductPrecision(y), ProductPrecision::Full);
    EXPECT_EQ(OnCpu(bench, y), full);
    SetProductPrecision(y, ProductPrecision::BFloat16);
    EXPECT_EQ(OnCpu(bench, y), (Numbers{1 + 0x4p-8 + 0x1p-20, 1 + 0x4p-8}));
    SetProductPrecision(y, ProductPrecision::Full);
    EXPECT_EQ(OnCpu(bench, y), full);
}

TEST(BFloat16Products, HoldInOtherGraphsAndInClonesAndLeaveDoublesAlone) {
    for (const DataType type : {DataType::Float, DataType::Double}) {
        Bench bench(type);
        const Variable x = bench.Batch({2}, {1 + 0x1p-10, 0});
        const FunctionPtr model = Times(bench.Weights({2, 2}, {1, 0, 0, 1}), x), around = Negate(model);
        OnCpu(bench, around);
        SetProductPrecision(model, ProductPrecision::BFloat16);
        const double expected = type == DataType::Float ? 1 : 1 + 0x1p-10;
        EXPECT_EQ(OnCpu(bench, around)[0], -expected);
        EXPECT_EQ(OnCpu(bench, model->Clone(ParameterCloningMethod::Freeze, {{x, x}}))[0], expected);
    }
    ExpectThrows([] { SetProductPrecision(nullptr, ProductPrecision::Full); }, {"SetProductPrecision", "null"});
}

// With operands and a gradient that bfloat16 holds, only the order of the sums is left to differ.
TEST(BFloat16Products, AndTheirGradientsAgreeWithEigen) {
    for (const Dimensions& sizes : kNarrowSizes) {
        const auto compute = [&] {
            Bench bench(DataType::Float);
            const Variable x = bench.Batch({sizes.k}, AsBFloat16(bench.Draw(sizes.k * sizes.n)));
            const Parameter w = bench.Weights({sizes.m, sizes.k}, AsBFloat16(bench.Draw(sizes.m * sizes.k, -0.1, 0.1)));
            const Variable dy = bench.GivenBatch({sizes.m}, AsBFloat16(bench.Draw(sizes.m * sizes.n)));
            const FunctionPtr y = ElementTimes(Times(w, x) + bench.RandomWeights({sizes.m}), dy);
            SetProductPrecision(y, ProductPrecision::BFloat16);
            Numbers all = OnCpu(bench, y);
            EXPECT_EQ(OnCpu(bench, y), all) << "with packed weights";
            Values gradients = {{x, nullptr}, {w, nullptr}};
            y->Gradients(bench.arguments, gradients, Cpu());
            for (const Variable& leaf : {x, Variable(w)})
                for (const double number : NumbersOf(gradients.at(leaf))) all.push_back(number);
            return all;
        };
        for (const size_t threads : {1, 3}) {
            SCOPED_TRACE(testing::Message() << sizes.m << " x " << sizes.n << " x " << sizes.k);
            SetMaxNumCPUThreads(threads);
            ExpectNear(compute(), OnReference(compute), 3e-5);
        }
    }
    SetMaxNumCPUThreads(0);
}

TEST(BFloat16Products, ServeConvolutionsAndRecurrences) {
    const auto compute = [](bool isRecurrent) {
        Bench bench(DataType::Float);
        FunctionPtr y;
        if (isRecurrent) {
            const Variable x = bench.RandomSteps({40}, {9, 2, 5, 7}), h = PlaceholderVariable({40}, x.DynamicAxes());
            y = Tanh(x + Times(bench.RandomWeights({40, 40}, -0.2, 0.2), PastValue(h)));
            y->ReplacePlaceholders({{h, y}});
        } else {
            y = Tanh(
                Convolution(bench.RandomWeights({3, 3, 5, 40}, -0.2, 0.2), bench.RandomBatch({9, 8, 5}, 3), {2, 1, 5}));
        }
        SetProductPrecision(y, ProductPrecision::BFloat16);
        Numbers all;
        for (const ValuePtr& value : OutputAndGradients(y, bench.arguments))
            for (const double number : NumbersOf(value)) all.push_back(number);
        return all;
    };
    for (const bool isRecurrent : {false, true}) {
        const double error = RelativeError(compute(isRecurrent), OnReference([&] { return compute(isRecurrent); }));
        EXPECT_GT(error, 1e-4);
        EXPECT_LT(error, 1e-2);
    }
}

size_t BytesOfConstants(const FunctionPtr& function) {
    size_t bytes = 0;
    for (const Constant& constant : function->Constants())
        bytes += constant.Shape().TotalSize() * DataTypeSize(constant.GetDataType());
    return bytes;
}

// Weights and columns each lose about a 250th of their range.
TEST(QuantizedProducts, StayNearTheFloatOnesAndRepeatExactly) {
    for (const Dimensions& sizes : kNarrowSizes) {
        for (const bool isTransposed : {false, true}) {
            SCOPED_TRACE(testing::Message() << sizes.m << " x " << sizes.n << " x " << sizes.k << " " << isTransposed);
            Bench bench(DataType::Float);
            const Variable x = bench.RandomBatch({sizes.k}, sizes.n);
            const FunctionPtr product = isTransposed ? TransposeTimes(bench.RandomWeights({sizes.k, sizes.m}), x)
                                                     : Times(bench.RandomWeights({sizes.m, sizes.k}), x);
            const FunctionPtr y = Abs(product + bench.RandomWeights({sizes.m})), narrow = Quantize(y);
            EXPECT_EQ(BytesOfConstants(narrow), sizes.m * sizes.k + 8 * (sizes.m + sizes.k));
            SetMaxNumCPUThreads(1);
            const Numbers alone = OnCpu(bench, narrow);
            EXPECT_LT(RelativeError(alone, OnCpu(bench, y)), 0.015);
            SetMaxNumCPUThreads(3);
            EXPECT_EQ(OnCpu(bench, narrow), alone);
        }
    }
    SetMaxNumCPUThreads(0);
}

TEST(QuantizedProducts, KeepSmallNumbersBesideAnOutlierAndEachSampleToItself) {
    constexpr size_t kDepth = 200, kRows = 48, kSamples = 37;
    Bench bench(DataType::Float);
    Numbers weights = bench.Draw(kRows * kDepth), samples = bench.Draw(kDepth * kSamples);
    // The outlier stays one after the gains, and adds nothing to the first result.
    weights[0] = 0;
    for (size_t sample = 0; sample < kSamples; sample += 3) samples[sample * kDepth] = 300;
    samples[kDepth + 7] = NAN;
    const Variable x = bench.GivenBatch({kDepth}, samples);
    const FunctionPtr narrow = Quantize(Times(bench.Weights({kRows, kDepth}, weights), x));
    const Numbers all = OnCpu(bench, narrow);
    const Numbers exact =
        OnReference([&] { return OnCpu(bench, narrow->Clone(ParameterCloningMethod::Share, {{x, x}})); });
    for (size_t sample = 0; sample < kSamples; ++sample) {
        const auto part = [&](const Numbers& numbers, size_t size) {
            return Numbers(&numbers[sample * size], &numbers[sample * size] + size);
        };
        if (sample == 1) {
            EXPECT_TRUE(std::isnan(part(all, kRows)[0]));
            continue;
        }
        ExpectWithin(part(all, kRows), part(exact, kRows), 0.2);
        bench.Feed(x, std::make_shared<Value>(Array({kDepth, 1}, part(samples, kDepth), DataType::Float)));
        EXPECT_EQ(OnCpu(bench, narrow), part(all, kRows)) << sample;
    }
}

// Signs alternate so that the weights have no mean, and every product has the same sign and the largest size.
TEST(QuantizedProducts, DoNotOverflowInTheLongestSums) {
    constexpr size_t kDepth = 32'768, kRows = 16;
    Numbers weights(kRows * kDepth), sample(kDepth), sums(kRows);
    const auto sign = [](size_t i) { return i % 2 == 0 ? 1.0 : -1.0; };
    for (size_t k = 0; k < kDepth; ++k) sample[k] = sign(k);
    for (size_t i = 0; i < weights.size(); ++i) weights[i] = sign(i % kRows + i / kRows);
    for (size_t row = 0; row < kRows; ++row) sums[row] = sign(row) * kDepth;
    Bench bench(DataType::Float);
    const Variable x = bench.GivenBatch({kDepth}, sample);
    EXPECT_LT(RelativeError(OnCpu(bench, Quantize(Times(bench.Weights({kRows, kDepth}, weights), x))), sums), 0.005);
}

// The sample's largest or least numbers are neighbours by turns, and meet the largest weights.
TEST(QuantizedProducts, DoNotSaturateOnNeighbours) {
    constexpr size_t kSide = 32;
    Numbers weights(kSide * kSide);
    for (size_t i = 0; i < weights.size(); ++i) weights[i] = i % 2 == 0 ? 1 : -1;
    for (const Numbers& start : {Numbers{9, 9}, {-9, -9}, {0, 9, 9}, {9, 0, -9, -9}, {9, 9, -9, 3}, {9, -1}, {-9}}) {
        Numbers sample(kSide, 0.25), sums(kSide);
        std::ranges::copy(start, sample.begin());
        for (size_t row = 0; row < kSide; ++row) sums[row] = weights[row] * std::reduce(sample.begin(), sample.end());
        Bench bench(DataType::Float);
        const Variable x = bench.GivenBatch({kSide}, sample);
        // No step is over a seventh, and each number is off by at most half of one.
        ExpectWithin(OnCpu(bench, Quantize(Times(bench.Weights({kSide, kSide}, weights), x))), sums, kSide / 14.0);
    }
}

TEST(Quantizing, KeepsTiedTablesNarrowThroughAFileAndALoop) {
    Bench bench(DataType::Float);
    const Parameter table = bench.RandomWeights({64, 500}), cell = bench.RandomWeights({64, 64}, -0.1, 0.1);
    const Variable ids = bench.Ids({{3, 499, 0}, {7}}), words = bench.OneHotSteps(500, {{1, 2, 3}, {499}});
    const Variable h = PlaceholderVariable({64}, ids.DynamicAxes());
    const FunctionPtr state = Tanh(Plus(GatherOp(ids, table), Times(table, words)) + Times(cell, PastValue(h)));
    const FunctionPtr y = TransposeTimes(table, state->ReplacePlaceholders({{h, state}})), narrow = Quantize(y);
    const Numbers results = OnCpu(bench, narrow);
    EXPECT_LT(RelativeError(results, OnCpu(bench, y)), 0.015);
    EXPECT_TRUE(narrow->Parameters().empty());

    const ScratchFolder folder;
    narrow->Save((folder.path / "narrow.model").wstring());
    EXPECT_LT(std::filesystem::file_size(folder.path / "narrow.model"), 64 * 564 * 3 / 2);
    const FunctionPtr loaded = Function::Load((folder.path / "narrow.model").wstring(), Cpu());
    for (const Variable& argument : loaded->Arguments())
        bench.arguments[argument] = bench.arguments.at(argument.IsSparse() ? words : ids);
    Internal::EnableNodeTiming();
    EXPECT_EQ(OnCpu(bench, loaded), results);
    Internal::DisableNodeTimeing();
    const std::string kernels = TakeKernelTimes();
    EXPECT_NE(kernels.find("quantized-matmul"), std::string::npos) << kernels;
    EXPECT_EQ(kernels.find("[64 x 500"), std::string::npos) << kernels;
}

TEST(Quantizing, LeavesOtherWeightsAloneAndRefusesInfiniteOnes) {
    Bench bench(DataType::Float);
    const Variable x = bench.RandomBatch({20});
    const Parameter shared = bench.RandomWeights({20, 20});
    const FunctionPtr y =
        Times(bench.RandomWeights({4, 20}), Times(shared, x) + ReduceSum(shared, Axis::AllStaticAxes()));
    EXPECT_EQ(OnCpu(bench, Quantize(y)), OnCpu(bench, y));
    ExpectThrows([&] { Quantize(Times(Parameter({20, 20}, INFINITY, Cpu(), L"W"), x)); }, {"Quantize", "'W'", "inf"});
    ExpectThrows([] { Quantize(nullptr); }, {"Quantize", "null"});
}

}  // namespace
}  // namespace CNTK::test
