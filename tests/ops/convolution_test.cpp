#include <cmath>

#include "ops/image_cases.h"

namespace CNTK::test::images {
namespace {

// The weights 1, 10, 100 and so on: each digit of a result shows the cell that one tap read.
Variable Digits(Bench& b, const NDShape& shape) {
    Numbers weights = Counting(shape.TotalSize());
    for (double& weight : weights) weight = std::pow(10, weight - 1);
    return b.Weights(shape, weights);
}

Build Line(size_t size, size_t window, size_t stride, bool padded, size_t dilation = 1) {
    return [=](Bench& b) {
        return Convolution(Digits(b, {window, 1, 1}), Ramp(b, {size, 1}), {stride, 1}, {true}, {padded, false},
                           {dilation, 1});
    };
}

Build Valid(const NDShape& kernel, const NDShape& image, size_t reductionRank = 1, size_t groups = 1) {
    return [=](Bench& b) {
        return Convolution(Digits(b, kernel), Ramp(b, image), {1}, {true}, {false}, {1}, reductionRank, groups);
    };
}

TEST(Convolution, Values) {
    ExpectWorked({
        {"no padding", Line(5, 2, 1, false), {4, 1}, {21, 32, 43, 54}},
        {"no padding, with a cell left over", Line(5, 2, 2, false), {2, 1}, {21, 43}},
        {"padded", Line(4, 3, 1, true), {4, 1}, {210, 321, 432, 43}},
        {"an even window is padded after the image", Line(3, 2, 1, true), {3, 1}, {21, 32, 3}},
        {"padded and strided", Line(6, 3, 2, true), {3, 1}, {210, 432, 654}},
        {"even and strided", Line(6, 4, 2, true), {3, 1}, {3210, 5432, 654}},
        {"a long stride centres the windows", Line(6, 5, 3, true), {2, 1}, {43210, 6543}},
        {"the padding may be negative", Line(6, 1, 3, true), {2, 1}, {2, 5}},
        {"a padded window wider than the image", Line(2, 3, 1, true), {2, 1}, {210, 21}},
        {"dilated", Line(5, 2, 1, false, 2), {3, 1}, {31, 42, 53}},
        {"dilated and padded", Line(5, 3, 1, true, 2), {5, 1}, {310, 420, 531, 42, 53}},
        {"two axes", Valid({2, 2, 1, 1}, {3, 2, 1}), {2, 1, 1}, {5421, 6532}},
        {"three axes", Valid({1, 1, 2, 1, 1}, {2, 1, 2, 1}), {2, 1, 1, 1}, {31, 42}},
        {"channels and maps", Valid({1, 1, 2, 2}, {2, 1, 2}), {2, 1, 2}, {31, 42, 3100, 4200}},
        {"a kernel without a map axis", Valid({2, 1}, {3, 1}), {2, 1}, {21, 32}},
        {"no channel axis", Valid({2, 2}, {3}, 0), {2, 2}, {21, 32, 2100, 3200}},
        {"groups", Valid({1, 2, 2}, {1, 4}, 1, 2), {1, 2}, {21, 4300}},
        {"groups with uneven padding",
         [](Bench& b) {
             return Convolution(Digits(b, {2, 1, 1, 2}), Ramp(b, {2, 1, 2}), {1}, {true}, {true, true, false}, {1}, 1,
                                2);
         },
         {2, 1, 2},
         {21, 2, 4300, 400}},
        {"the defaults slide along the channels",
         [](Bench& b) { return Convolution(Digits(b, {1, 2, 2}), Ramp(b, {1, 2})); },
         {1, 4},
         {21, 2, 2100, 200}},
        {"weights of each position's own",
         [](Bench& b) {
             return Convolution(b.Weights({2, 1, 2, 2}, {1, 10, 100, 1000, 2, 0, 0, 3}), Ramp(b, {3, 1}), {1},
                                {false, true}, {false});
         },
         {2, 2},
         {21, 3200, 2, 9}},
    });
}

Build Spread(size_t window, size_t stride, bool padded, const NDShape& outputShape = {0}, size_t dilation = 1) {
    return [=](Bench& b) {
        return ConvolutionTranspose(Digits(b, {window, 1, 1}), Ramp(b, {2, 1}), {stride}, {true}, {padded}, outputShape,
                                    {dilation});
    };
}

Build SpreadValid(const NDShape& kernel, const NDShape& image, size_t reductionRank = 1) {
    return [=](Bench& b) {
        return ConvolutionTranspose(Digits(b, kernel), Ramp(b, image), {1}, {true}, {false}, {0}, {1}, reductionRank);
    };
}

TEST(Convolution, TransposedValues) {
    ExpectWorked({
        {"no padding", Spread(3, 1, false), {4, 1}, {1, 12, 120, 200}},
        {"strided", Spread(3, 2, false), {5, 1}, {1, 10, 102, 20, 200}},
        {"padded", Spread(3, 2, true), {3, 1}, {10, 102, 20}},
        {"to a given shape", Spread(3, 2, true, {4, 1}), {4, 1}, {10, 102, 20, 200}},
        {"the size allows for dilation", Spread(2, 1, false, {0}, 2), {4, 1}, {1, 2, 10, 20}},
        {"two axes", SpreadValid({1, 2, 1, 1}, {2, 1, 1}), {2, 2, 1}, {1, 2, 10, 20}},
        {"channels", SpreadValid({1, 2, 2}, {1, 2}), {1, 2}, {201, 2010}},
        {"no channel axis", SpreadValid({2, 2}, {2}, 0), {3, 2}, {1, 12, 20, 100, 1200, 2000}},
        {"explicit padding",
         [](Bench& b) {
             return ConvolutionTranspose(Digits(b, {3, 1, 1}), Ramp(b, {2, 1}), {2}, {true}, Sizes{2, 0}, Sizes{1, 0},
                                         {0}, {1}, 0);
         },
         {2, 1},
         {102, 20}},
    });
}

FunctionPtr Sequential(const Variable& kernel, const Variable& x, const NDShape& strides, const Flags& padding,
                       size_t reductionRank = 1) {
    return Convolution(kernel, x, strides, {true}, padding, {1}, reductionRank, 1, 0, true);
}

TEST(Convolution, SlidesAlongEachSequenceByItself) {
    const struct {
        size_t window, stride;
        bool padded;
        Sequences expected;
    } rows[] = {
        {2, 1, false, {{21, 32, 43, 54}, {21, 32, 43, 54, 65}, {21}}},
        {3, 2, false, {{321, 543}, {321, 543}, {}}},
        {3, 2, true, {{210, 432, 54}, {210, 432, 654}, {210}}},
        {3, 3, true, {{210, 543}, {321, 654}, {210}}},
    };
    for (const auto& row : rows) {
        for (const size_t channelAxes : {0, 1}) {
            Bench b;
            const Variable x = b.Steps(NDShape(channelAxes, 1), {Counting(5), Counting(6), Counting(2)});
            const Variable kernel = Digits(b, NDShape{row.window}.AppendShape(NDShape(channelAxes + 1, 1)));
            const Variable y = Sequential(kernel, x, {row.stride}, {row.padded}, channelAxes);
            EXPECT_NE(y.DynamicAxes()[0], x.DynamicAxes()[0]);
            EXPECT_EQ(SequencesOf(b.Evaluate(y)), row.expected);
        }
    }
}

TEST(Convolution, Gradients) {
    const auto plain = [](const NDShape& kernel, const NDShape& image, const NDShape& strides, const Flags& padding,
                          const NDShape& dilation = {1}, size_t groups = 1, const Flags& sharing = {true}) -> Build {
        return [=](Bench& b) {
            return Convolution(b.RandomWeights(kernel), b.RandomBatch(image), strides, sharing, padding, dilation, 1,
                               groups);
        };
    };
    const auto sequential = [](size_t stride) -> Build {
        return [=](Bench& b) {
            return Sequential(b.RandomWeights({2, 3, 2, 2}), b.RandomSteps({3, 2}, {4, 6, 3}), {1, stride, 2},
                              {false, true, false});
        };
    };
    ExpectGradients({
        {"one axis", plain({3, 2, 2}, {6, 2}, {3, 2}, {true})},
        {"two axes", plain({2, 3, 2, 3}, {4, 4, 2}, {1, 2, 2}, {true})},
        {"three axes", plain({2, 2, 2, 1, 2}, {3, 2, 3, 1}, {1}, {false})},
        {"dilated", plain({2, 2, 1, 2}, {4, 5, 1}, {1}, {true, false}, {2, 3, 1})},
        {"grouped", plain({2, 2, 4}, {4, 4}, {1}, {true, false}, {1}, 2)},
        {"along the channels", plain({2, 2, 2, 2}, {3, 2, 3}, {1}, {true})},
        {"unshared", plain({2, 2, 2, 3, 2}, {3, 3, 2}, {1}, {false, true, false}, {1}, 1, {true, false, true})},
        {"sequential", sequential(2)},
        {"sequential, with a long stride", sequential(3)},
        {"transposed and dilated",
         [](Bench& b) {
             return ConvolutionTranspose(b.RandomWeights({2, 3, 3, 2}), b.RandomBatch({3, 2, 2}), {2}, {true},
                                         {false, true}, {0}, {2, 1});
         }},
    });
}

TEST(Convolution, BackEndsAgreeOnRandomGeometries) {
    ExpectBackEndsAgree(90, [](Bench& b) {
        Sizes image, window, strides, dilation;
        Flags padding;
        for (size_t axes = b.Between(1, 3); axes > 0; --axes) {
            window.push_back(b.Between(1, 3));
            dilation.push_back(b.Between(1, 2));
            image.push_back((window.back() - 1) * dilation.back() + b.Between(1, 4));
            strides.push_back(b.Between(1, 4));
            padding.push_back(b.Between(0, 1) == 1);
        }
        dilation.push_back(1);
        padding.push_back(false);
        const size_t groups = b.Between(1, 3), channels = b.Between(1, 5), maps = groups * b.Between(1, 5);
        const Variable kernel = b.RandomWeights(NDShape(window).AppendShape({channels, maps}), -0.3, 0.3);
        const auto operand = [&](size_t depth) {
            return b.RandomBatch(NDShape(image).AppendShape({depth}), b.Between(1, 3));
        };
        if (b.Between(0, 2) == 0)
            return ConvolutionTranspose(kernel, operand(maps), strides, {true}, padding, {0}, dilation);
        return Convolution(kernel, operand(channels * groups), strides, {true}, padding, dilation, 1, groups);
    });
}

TEST(Convolution, InfersTheKernelsChannelsAndStoresFullLists) {
    const Parameter kernel({3, 3, kInferred, 4}, DataType::Double, 1.0);
    const FunctionPtr y = Convolution(kernel, OpenInput({7, 6, 5}), {2});
    EXPECT_EQ(y->Output().Shape(), NDShape({4, 3, 4}));
    EXPECT_EQ(kernel.Shape(), NDShape({3, 3, 5, 4}));
    const Dictionary& attributes = y->RootFunction()->Attributes();
    EXPECT_EQ(attributes[L"strides"].Value<NDShape>(), NDShape({2, 2, 5}));
    EXPECT_EQ(attributes[L"kernelShape"].Value<NDShape>(), NDShape({3, 3, 5}));
    EXPECT_EQ(attributes[L"autoPadding"], DictionaryValue(std::vector<DictionaryValue>{true, true, false}));
}

TEST(Convolution, WaitsForTheChannelsOfItsInput) {
    Bench b;
    const Variable x = FeedRamp(b, OpenInput({kInferred, kInferred}), {3, 2});
    const Variable y = Convolution(Parameter({3, kInferred, 1}, DataType::Double, 1.0), x);
    ExpectNear(NumbersOf(b.Evaluate(y)), {12, 21, 16});
}

TEST(Convolution, TakesAnotherFreeSizeOnEachCall) {
    Bench b;
    const Variable x = OpenInput({kFree, 1}), kernel = Digits(b, {3, 1, 1});
    const FunctionPtr padded = Convolution(kernel, x, {3}), valid = Convolution(kernel, x, {1}, {true}, {false});
    const FunctionPtr spread = ConvolutionTranspose(kernel, x, {2});
    FeedRamp(b, x, {6, 1});
    b.ExpectValues(padded, {kFree, 1}, {321, 654});
    FeedRamp(b, x, {2, 1});
    b.ExpectValues(padded, {kFree, 1}, {210});
    b.ExpectValues(spread, {kFree, 1}, {10, 102, 20});
    ExpectThrows([&] { b.Evaluate(valid); }, {"Convolution", "window", "axis 0"});
}

TEST(Convolution, RunsInsideARecurrence) {
    Bench b;
    const Variable x = b.Steps({2, 1}, {{1, 2, 0, 0}, {3, 4}}), state = PlaceholderVariable({2, 1}, x.DynamicAxes());
    const FunctionPtr y = Plus(x, Convolution(Digits(b, {2, 1, 1}), PastValue(state)));
    y->ReplacePlaceholders({{state, y}});
    b.ExpectValues(y, {2, 1}, {1, 2, 21, 2, 3, 4});
    b.ExpectGradientsMatchFiniteDifferences(y);
}

TEST(Convolution, ComputesHalfPrecision) {
    Bench b(DataType::Float16);
    b.ExpectValues(Line(4, 3, 1, true)(b), {4, 1}, {210, 321, 432, 43});
}

TEST(Convolution, NamesBadArguments) {
    ExpectRefusals({
        {"strides", Line(5, 2, 0, false)},
        {"strides", Line(5, 2, size_t{1} << 40, false)},
        {"dilation", Line(5, 2, 1, false, 0)},
        {"window spans 4 cells", Line(3, 4, 1, false)},
        {"window spans 5 cells", Line(4, 3, 1, false, 2)},
        {"needs a window axis", Valid({2}, {3, 1})},
        {"reductionRank", Valid({2, 1, 1}, {3, 1}, 2)},
        {"0 groups", Valid({2, 1, 1}, {3, 1}, 1, 0)},
        {"2 groups", Valid({1, 1, 2}, {1, 4}, 1, 2)},
        {"2 groups", Valid({1, 2, 3}, {1, 4}, 1, 2)},
        {"2 groups", Valid({2, 2}, {3}, 0, 2)},
        {"does not convolve back", Spread(3, 2, true, {6, 1})},
        {"outputShape", Spread(3, 2, true, {4, 1, 1})},
        {"do not match the channels", SpreadValid({1, 1, 2}, {1, 3})},
        {"no dynamic axes", [](Bench& b) { return Convolution(Ramp(b, {2, 1, 1}), Ramp(b, {3, 1})); }},
        {"without sharing",
         [](Bench& b) { return Convolution(Digits(b, {2, 1, 3}), Ramp(b, {3, 1}), {1}, {false}, {false}); }},
    });
}

}  // namespace
}  // namespace CNTK::test::images
