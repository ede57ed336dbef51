#include "models.h"

#include "cntk/modern.h"

namespace benchmark {

using namespace CNTK;

namespace {

Parameter Weights(const NDShape& shape) { return {shape, DataType::Float, GlorotUniformInitializer()}; }
Parameter Filled(const NDShape& shape, float value) { return {shape, value}; }

FunctionPtr Dense(const Variable& x, size_t units) {
    return Plus(Times(Weights(NDShape({units}).AppendShape(x.Shape())), x), Filled({units}, 0));
}

FunctionPtr Conv(const Variable& x, size_t size, size_t maps, size_t stride) {
    const size_t channels = x.Shape()[2];
    const Parameter kernel({size, size, channels, maps}, DataType::Float, HeNormalInitializer(1.0, -1, 2));
    return Convolution(kernel, x, {stride, stride, channels}, {true}, {size > 1, size > 1, false});
}

FunctionPtr ConvNorm(const Variable& x, size_t size, size_t maps, size_t stride) {
    const Constant mean({maps}, 0.0F), variance({maps}, 1.0F), count = Constant::Scalar(0.0F);
    return BatchNormalization(Conv(x, size, maps, stride), Filled({maps}, 1), Filled({maps}, 0), mean, variance, count,
                              true, 4096, 0, 1e-5, false);
}

FunctionPtr Residual(const Variable& x, size_t maps) {
    const size_t stride = maps == x.Shape()[2] ? 1 : 2;
    const Variable skip = stride == 1 ? x : Variable(ConvNorm(x, 1, maps, stride));
    return ReLU(Plus(skip, ConvNorm(ReLU(ConvNorm(x, 3, maps, stride)), 3, maps, 1)));
}

FunctionPtr Lstm(const Variable& x, size_t size, bool peepholes) {
    const Variable lastH = PlaceholderVariable({size}, x.DynamicAxes());
    const Variable lastC = PlaceholderVariable({size}, x.DynamicAxes());
    const FunctionPtr sums = Plus(Dense(x, 4 * size), Times(Weights({4 * size, size}), lastH));
    const auto part = [&, width = static_cast<int>(size)](int index) {
        return Slice(sums, Axis(0), index * width, (index + 1) * width);
    };
    const auto gate = [&](int index, const Variable& cell) {
        return Sigmoid(peepholes ? Plus(part(index), ElementTimes(Filled({size}, 0.1F), cell)) : part(index));
    };
    const FunctionPtr c = Plus(ElementTimes(gate(1, lastC), lastC), ElementTimes(gate(0, lastC), Tanh(part(2))));
    const FunctionPtr h = ElementTimes(gate(3, c), Tanh(c));
    return h->ReplacePlaceholders({{lastH, PastValue(h)}, {lastC, PastValue(c)}});
}

}  // namespace

FunctionPtr Mlp(const Variable& pixels) { return Dense(ReLU(Dense(ReLU(Dense(pixels, 512)), 512)), 10); }

FunctionPtr ConvNet(const Variable& image) {
    Variable x = image;
    for (const size_t maps : {32, 64})
        x = Pooling(ReLU(Plus(Conv(x, 5, maps, 1), Filled({1, 1, maps}, 0))), PoolingType::Max, {2, 2}, {2, 2});
    return Dense(ReLU(Dense(x, 1024)), 10);
}

FunctionPtr ResNet20(const Variable& image) {
    Variable x = ReLU(ConvNorm(image, 3, 16, 1));
    for (const size_t maps : {16, 16, 16, 32, 32, 32, 64, 64, 64}) x = Residual(x, maps);
    return Dense(Pooling(x, PoolingType::Average, {8, 8}), 10);
}

FunctionPtr Tagger(const Variable& words, const TaggerShape& shape) {
    Variable x = Times(Weights({shape.embedding, shape.words}), words);
    for (size_t layer = 0; layer < shape.layers; ++layer) x = Lstm(x, shape.cells, shape.peepholes);
    return Dense(x, shape.tags);
}

FunctionPtr Gpt(const Variable& ids, size_t tokens) {
    constexpr size_t kWidth = 128, kLength = 128;
    Variable x = Layers::PositionEmbedding(kLength)(Layers::Embedding(kWidth, {.entries = tokens})(ids));
    for (int layer = 0; layer < 4; ++layer)
        x = Layers::TransformerBlock(kWidth, {.attention = {.heads = 4, .causal = true}})(x);
    return Layers::Dense(tokens)(LayerNormalization(x, Axis(0)));
}

}  // namespace benchmark
