#include "cntk/layers.h"

#include "support/testing.h"

namespace CNTK::test {
namespace {

using namespace Layers;

const ParameterInitializer kOnes = ConstantInitializer(1);

struct ValueCase {
    const char* name;
    Layer layer;
    NDShape input;
    Numbers numbers;
    NDShape output;
    Numbers expected;
};

TEST(Layers, Values) {
    const Numbers square = {1, 2, 3, 4}, line = {1, 2, 3, 4, 5};
    const ValueCase cases[] = {
        {"dense over all axes", Dense(2, {.init = kOnes}), {2, 2}, square, {2}, {10, 10}},
        {"operators are layers", Sequential({Negate, LeakyReLU(0.5), Abs}), {2}, {4, -3}, {2}, {2, 3}},
        {"no layers", Sequential({}), {2}, {4, -3}, {2}, {4, -3}},
        {"lambda", [](const Variable& x) { return x + x; }, {2}, {4, -3}, {2}, {8, -6}},
        {"reshape", Reshape({4}), {2, 2}, square, {4}, square},
        {"dropout at inference", Dropout(0.5), {4}, square, {4}, square},
        {"layer norm", LayerNorm({.epsilon = 3}), {2}, {1, 3}, {2}, {-0.5, 0.5}},
        {"untrained batch norm", BatchNorm({.epsilon = 3}), {2}, {1, 3}, {2}, {0.5, 1.5}},
        {"conv", Conv({2}, 1, {.init = kOnes}), {5, 1}, line, {4, 1}, {3, 5, 7, 9}},
        {"padded", Conv({3}, 1, {.strides = {2}, .pad = true, .init = kOnes}), {5, 1}, line, {3, 1}, {3, 9, 9}},
        {"dilated", Conv({2}, 1, {.dilation = {3}, .init = kOnes}), {5, 1}, line, {2, 1}, {5, 7}},
        {"grouped", Conv({2}, 2, {.groups = 2, .init = kOnes}), {2, 2}, square, {1, 2}, {3, 7}},
        {"transposed", ConvTranspose({3}, 1, {.strides = {2}, .init = kOnes}), {2, 1}, {1, 2}, {5, 1}, {1, 1, 3, 2, 2}},
        {"max pool", MaxPool({2}), {4, 1}, square, {2, 1}, {2, 4}},
        {"average pool", AveragePool({3}, {.strides = {2}, .pad = true}), {5, 1}, line, {3, 1}, {1.5, 3, 4.5}},
        {"global max", GlobalMaxPool(), {2, 2}, square, {2}, {2, 4}},
        {"global average", GlobalAveragePool(), {2, 1, 2}, square, {2}, {1.5, 3.5}},
    };
    for (const ValueCase& row : cases) {
        SCOPED_TRACE(row.name);
        Bench bench;
        bench.ExpectValues(row.layer(bench.Batch(row.input, row.numbers)), row.output, row.expected);
    }
}

struct ShapeCase {
    const char* name;
    Layer layer;
    NDShape input, output;
    size_t parameters;
};

TEST(Layers, ShapesGradientsAndFiles) {
    const ShapeCase cases[] = {
        {"dense", Dense(3), {2, 2}, {3}, 15},
        {"no bias", Dense(3, {.bias = false}), {4}, {3}, 12},
        {"conv 2-D", Conv({3, 3}, 2, {.strides = {2, 1}, .pad = true}), {5, 4, 3}, {3, 4, 2}, 56},
        {"conv 3-D", Conv({2, 2, 2}, 2, {.bias = false}), {3, 2, 3, 2}, {2, 1, 2, 2}, 32},
        {"transposed 2-D", ConvTranspose({3, 3}, 2, {.strides = {2}, .pad = true}), {2, 3, 3}, {4, 6, 2}, 56},
        {"transposed, same size", ConvTranspose({3}, 2, {.pad = true}), {4, 3}, {4, 2}, 20},
        {"transposed 3-D", ConvTranspose({2, 1, 2}, 1), {2, 2, 1, 2}, {3, 2, 2, 1}, 9},
        {"batch norm of vectors", BatchNorm(), {3}, {3}, 6},
        {"batch norm of images", BatchNorm(), {2, 2, 3}, {2, 2, 3}, 6},
        {"layer norm", LayerNorm(), {2, 3}, {2, 3}, 12},
    };
    for (const ShapeCase& row : cases) {
        SCOPED_TRACE(row.name);
        Bench bench;
        const Variable x = bench.RandomBatch(row.input, 3);
        const FunctionPtr y = row.layer(x);
        EXPECT_EQ(y->Output().Shape(), row.output);
        size_t parameters = 0;
        for (const Parameter& parameter : y->Parameters()) parameters += parameter.Shape().TotalSize();
        EXPECT_EQ(parameters, row.parameters);
        bench.ExpectGradientsMatchFiniteDifferences(y);

        const FunctionPtr loaded = Function::Deserialize(y->Serialize());
        bench.Feed(loaded->Arguments().front(), bench.arguments.at(x));
        EXPECT_EQ(NumbersOf(bench.Evaluate(loaded)), NumbersOf(bench.Evaluate(y)));
    }
}

TEST(Layers, EmbeddingLooksUpColumns) {
    Bench bench;
    const FunctionPtr y = Embedding(2)(bench.OneHotSteps(3, {{2, 0}}));
    y->Parameters().front().SetValue(Array({2, 3}, {1, 2, 3, 4, 5, 6}));
    bench.ExpectValues(y, {2}, {5, 6, 1, 2});
}

TEST(Layers, ApplyingTwiceSharesParameters) {
    Bench bench;
    const Layer dense = Dense(2), copy = dense.Named(L"copy");
    const FunctionPtr first = dense(bench.RandomBatch({2}));
    EXPECT_EQ(copy(first)->Parameters(), first->Parameters());
    EXPECT_EQ(Dense(2)(first)->Parameters().size(), 4);

    const Layer conv = Conv({2}, 1);
    EXPECT_EQ(conv(bench.RandomBatch({3, 2}))->Parameters(), conv(bench.RandomBatch({7, 2}))->Parameters());
}

TEST(Layers, ARefusedInputSettlesNothing) {
    Bench bench;
    const Layer conv = Conv({3}, 1);
    ExpectThrows([&] { conv(bench.RandomBatch({2, 5})); }, {"Conv on"});
    EXPECT_EQ(conv(bench.RandomBatch({3, 2}))->Output().Shape(), NDShape({1, 1}));
}

TEST(Layers, ImagesMayHaveFreeSizes) {
    Bench bench;
    const Variable image = InputVariable({NDShape::FreeDimension, 1}, DataType::Double, BatchAxis());
    const FunctionPtr y = Sequential({Conv({2}, 1, {.init = kOnes}), GlobalMaxPool()})(image);
    bench.Feed(image, std::make_shared<Value>(Array({3, 1, 1}, {1, 5, 2})));
    bench.ExpectValues(y, {1}, {7});
}

TEST(Layers, Errors) {
    const Variable x = InputVariable({4, 3}, DataType::Float, L"x", BatchAxis());
    const Variable free = InputVariable({NDShape::FreeDimension, 3}, DataType::Float, BatchAxis());
    const Layer dense = Dense(2);
    const std::pair<std::function<void()>, std::vector<std::string>> cases[] = {
        {[] { Dense(0); }, {"Dense", "size must be at least 1, not 0"}},
        {[] { Embedding(-4); }, {"Embedding", "not -4"}},
        {[&] { dense(dense(x)); }, {"Dense on", "[2 x 4 x 3]", "[2 x 2]"}},
        {[&] { dense(free); }, {"free dimension"}},
        {[&] { dense(PlaceholderVariable()); }, {"shape is not known"}},
        {[&] { dense(Variable()); }, {"null"}},
        {[] { Conv({}, 2); }, {"one to three axes"}},
        {[] { Conv({3, 0}, 2); }, {"Conv", "window"}},
        {[] { MaxPool({2, 2}, {.strides = {1, 1, 1}}); }, {"MaxPool", "strides [1 x 1 x 1]"}},
        {[&] { Sequential({ReLU, Conv({2, 2}, 1)})(x); }, {"Layer 2 of 2", "input of 3 axes"}},
        {[&] { Conv({2}, 2, {.groups = 2})(x); }, {"'x'", "2 groups", "3 input"}},
        {[] { ConvTranspose({2}, 2, {.groups = 2}); }, {"one group"}},
        {[&] { ConvTranspose({2}, 2, {.strides = {2}, .pad = true})(free); }, {"size must be fixed"}},
        {[&] { GlobalMaxPool()(dense(x)); }, {"spatial axis"}},
        {[] { Summary(nullptr); }, {"null"}},
    };
    for (const auto& [work, parts] : cases) ExpectThrows(work, parts);
}

TEST(Layers, Summary) {
    const Layer shared = Dense(100);
    const FunctionPtr model = Sequential({Conv({3, 3}, 4), ReLU, MaxPool({2, 2}).Named(L"größe"), Dense(100), shared,
                                          shared})(InputVariable({8, 8, 1}, DataType::Float, L"image", BatchAxis()));
    const std::string expected =
        "layer    name   output       parameters\n"
        "Input    image  [8 x 8 x 1]\n"
        "Conv            [6 x 6 x 4]          40\n"
        "ReLU            [6 x 6 x 4]\n"
        "MaxPool  größe  [3 x 3 x 4]\n"
        "Dense           [100]             3,700\n"
        "Dense           [100]            10,100\n"
        "Dense           [100]            shared\n"
        "total                            13,840\n";
    EXPECT_EQ(Summary(model), expected);
    EXPECT_EQ(Summary(Function::Deserialize(model->Serialize())), expected);
    EXPECT_EQ(model->FindByName(L"größe")->Output().Shape(), NDShape({3, 3, 4}));
}

}  // namespace
}  // namespace CNTK::test
