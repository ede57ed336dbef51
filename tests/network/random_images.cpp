#include "network/random_images.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace CNTK::test {
namespace {

using ImageLayer = std::function<Variable(const Variable&)>;

// Draws a layer, and its weights, to suit an image.
class LayerDrawer {
public:
    LayerDrawer(Bench& bench, const ImageLimits& limits, const Variable& image)
        : m_bench(bench), m_limits(limits), m_shape(image.Shape()), m_hasSequences(image.HasSequenceAxis()) {}

    ImageLayer Any() {
        switch (m_bench.Between(0, 15)) {
            case 0: return TransposedConvolution();
            case 1: return Pool();
            case 2: return Normalization();
            case 3: return Pointwise();
            case 4: return Residual();
            case 5: return Spliced();
            case 6: return Sliced();
            case 7: return Transposed();
            case 8: return Reshaped();
            case 9: return Padded();
            case 10: return m_hasSequences ? Recurrent() : Pool();
            case 11: return Chain(Convolve(), &LayerDrawer::Normalization);
            case 12: return SameSize(Channels());
            default: return Convolve();
        }
    }

    ImageLayer Head() {
        if (Flip()) return [](const Variable& x) { return Sin(x); };
        if (m_limits.takesAnySize || Flip())
            return [type = Pooler()](const Variable& x) { return Pooling(x, type, NDShape::Unknown()); };
        const Parameter w = Weights(NDShape{2}.AppendShape(m_shape), m_shape.TotalSize());
        return [w](const Variable& x) { return Times(w, x); };
    }

private:
    // How a window moves along the width and the height.
    struct Sweep {
        NDShape window = {1, 1}, strides = {1, 1}, dilation = {1, 1};
        std::vector<bool> pads = {false, false};
    };

    bool Flip() { return m_bench.Between(0, 1) == 1; }
    bool MayKink() { return m_bench.type == DataType::Double && Flip(); }
    PoolingType Pooler() { return MayKink() ? PoolingType::Max : PoolingType::Average; }
    size_t Channels() const { return m_shape[2]; }
    // Often the most, since the fastest kernels need many.
    size_t Maps() { return Flip() ? m_limits.maxChannels : m_bench.Between(1, m_limits.maxChannels); }
    size_t Room(size_t axis) const { return axis == 2 ? m_limits.maxChannels : m_limits.maxSide; }

    Parameter Weights(const NDShape& shape, size_t fanIn) {
        const double bound = 1.5 / std::sqrt(static_cast<double>(fanIn));
        return m_bench.RandomWeights(shape, -bound, bound);
    }

    ImageLayer Chain(const ImageLayer& first, ImageLayer (LayerDrawer::*drawSecond)()) {
        m_shape = first(InputVariable(m_shape, m_bench.type)).Shape();
        return [first, second = (this->*drawSecond)()](const Variable& x) { return second(first(x)); };
    }

    Sweep AnySweep(size_t maxDilation) {
        Sweep sweep;
        for (const size_t axis : {0, 1}) {
            sweep.window[axis] = m_bench.Between(1, 3);
            sweep.strides[axis] = Flip() ? 1 : m_bench.Between(1, 3);
            sweep.dilation[axis] = Flip() ? 1 : m_bench.Between(1, maxDilation);
            sweep.pads[axis] = Flip() || (sweep.window[axis] - 1) * sweep.dilation[axis] >= m_shape[axis];
        }
        return sweep;
    }

    ImageLayer Convolve(const Sweep& sweep, size_t groups, size_t maps) {
        const NDShape window = sweep.window.AppendShape({Channels() / groups});
        const Parameter w = Weights(window.AppendShape({maps}), window.TotalSize());
        const Parameter bias = m_bench.RandomWeights({1, 1, maps});
        return [=, channels = Channels(), hasBias = Flip()](const Variable& x) -> Variable {
            const Variable y =
                Convolution(w, x, sweep.strides.AppendShape({channels}), {true}, {sweep.pads[0], sweep.pads[1], false},
                            sweep.dilation.AppendShape({1}), 1, groups);
            return hasBias ? Variable(y + bias) : y;
        };
    }

    ImageLayer Convolve() {
        size_t groups = Flip() ? 1 : m_bench.Between(1, Channels());
        while (Channels() % groups != 0) --groups;
        const size_t maps = std::max<size_t>(1, Maps() / groups) * groups;
        return Convolve(AnySweep(2), groups, maps);
    }

    ImageLayer SameSize(size_t maps) {
        const size_t side = Flip() ? 3 : 2 * m_bench.Between(0, 2) + 1;
        return Convolve({.window = {side, side}, .pads = {true, true}}, 1, maps);
    }

    ImageLayer TransposedConvolution() {
        Sweep sweep = AnySweep(2);
        for (const size_t axis : {0, 1})
            if (m_shape[axis] > Room(axis)) sweep.strides[axis] = 1;
        const Parameter w = Weights(sweep.window.AppendShape({Maps(), Channels()}), Channels());
        return [=](const Variable& x) {
            return ConvolutionTranspose(w, x, sweep.strides, {true}, sweep.pads, NDShape{0}, sweep.dilation);
        };
    }

    ImageLayer Pool() {
        const Sweep sweep = AnySweep(1);
        const PoolingType type = Pooler();
        const bool includesPad = Flip(), unpools = type == PoolingType::Max && Flip();
        return [=](const Variable& x) {
            const FunctionPtr y = Pooling(x, type, sweep.window, sweep.strides, sweep.pads, false, includesPad);
            return unpools ? Unpooling(y, x, type, sweep.window, sweep.strides, sweep.pads) : y;
        };
    }

    // The running statistics stay as they are, so that one run does not change the next. A large epsilon keeps a
    // channel that hardly varies from magnifying its rounding errors.
    ImageLayer Normalization() {
        const bool isSpatial = m_limits.takesAnySize || m_bench.Between(0, 3) > 0;
        const NDShape shape = {isSpatial ? Channels() : m_shape.TotalSize()};
        const Parameter scale = m_bench.RandomWeights(shape, 0.5, 1.5), bias = m_bench.RandomWeights(shape);
        const Constant mean = m_bench.Fixed(shape, m_bench.Draw(shape[0]));
        const Constant variance = m_bench.Fixed(shape, m_bench.Draw(shape[0], 0.5, 2)), count = m_bench.Scalar(100);
        return [=](const Variable& x) {
            return BatchNormalization(x, scale, bias, mean, variance, count, isSpatial,
                                      std::numeric_limits<double>::infinity(), 0, 0.1);
        };
    }

    ImageLayer Pointwise() {
        if (MayKink()) return [](const Variable& x) { return ReLU(x); };
        switch (m_bench.Between(0, 3)) {
            case 0: return [](const Variable& x) { return Tanh(x); };
            case 1: return [](const Variable& x) { return Softmax(x, Axis(2)); };
            case 2:
                return [](const Variable& x) {
                    return ElementTimes(x, Sigmoid(ReduceMean(x, std::vector{Axis(0), Axis(1)})));
                };
            default:
                return [w = Weights({Maps(), Channels()}, Channels())](const Variable& x) {
                    return TransposeAxes(Times(w, TransposeAxes(x, Axis(0), Axis(2))), Axis(0), Axis(2));
                };
        }
    }

    ImageLayer Residual() {
        const ImageLayer branch = Chain(SameSize(Channels()), &LayerDrawer::Normalization);
        return [branch](const Variable& x) { return Tanh(x + branch(x)); };
    }

    ImageLayer Spliced() {
        const size_t axis = m_bench.Between(0, 2);
        if (m_shape[axis] > Room(axis)) return Sliced();
        const ImageLayer branch = SameSize(axis == 2 ? Maps() : Channels());
        return [=](const Variable& x) { return Splice({branch(x), x}, Axis(static_cast<int>(axis))); };
    }

    ImageLayer Sliced() {
        const size_t axis = m_bench.Between(0, 2), dropped = m_bench.Between(0, m_shape[axis] / 2);
        const size_t first = m_bench.Between(0, dropped);
        const int begin = static_cast<int>(first), end = -static_cast<int>(dropped - first);
        const int stride = std::array{1, 1, 2, -1}[m_bench.Between(0, 3)];
        return [=](const Variable& x) { return Slice(x, {Axis(static_cast<int>(axis))}, {begin}, {end}, {stride}); };
    }

    ImageLayer Transposed() {
        std::vector<Axis> order = {Axis(1), Axis(0), Axis(2)};
        if (!m_limits.takesAnySize) std::swap(order[2], order[m_bench.Between(0, 2)]);
        return [order](const Variable& x) { return Transpose(x, order); };
    }

    ImageLayer Reshaped() {
        if (m_limits.takesAnySize)
            return [](const Variable& x) { return Reshape(x, {1, kInferred}, Axis(0), Axis(2)); };
        NDShape shape = m_shape;
        std::swap(shape[1], shape[Flip() ? 0 : 2]);
        return [shape](const Variable& x) { return Reshape(x, shape); };
    }

    ImageLayer Padded() {
        std::vector<size_t> before(3), after(3);
        for (const size_t axis : {0, 1, 2}) (Flip() ? before : after)[axis] = m_bench.Between(0, 1);
        const PaddingMode mode = Flip() ? PaddingMode::CONSTANTPAD : PaddingMode::SYMMETRICPAD;
        return [=](const Variable& x) { return Pad(x, mode, before, after, 0.25); };
    }

    ImageLayer Recurrent() {
        return [step = SameSize(Channels()), looksBack = Flip()](const Variable& x) {
            const Variable state = PlaceholderVariable(x.Shape(), x.GetDataType(), L"", x.DynamicAxes());
            const FunctionPtr h = Tanh(x + step(state));
            return h->ReplacePlaceholders({{state, looksBack ? PastValue(h) : FutureValue(h)}});
        };
    }

    Bench& m_bench;
    const ImageLimits& m_limits;
    NDShape m_shape;
    bool m_hasSequences;
};

}  // namespace

RandomImageNetwork::RandomImageNetwork(unsigned seed, DataType type, const ImageLimits& limits)
    : bench(type, seed), m_hasSequences(bench.Between(0, 2) == 0) {
    const NDShape sample = {bench.Between(limits.maxSide / 2, limits.maxSide), bench.Between(1, limits.maxSide),
                            bench.Between(0, 1) == 0 ? limits.maxChannels : bench.Between(1, limits.maxChannels)};
    input = NewInput(sample);
    output = bench.Feed(input, RandomImages(sample));
    for (size_t left = bench.Between(3, 7); left > 0; --left) {
        LayerDrawer drawer(bench, limits, output);
        output = m_layers.emplace_back(left == 1 ? drawer.Head() : drawer.Any())(output);
    }
}

Variable RandomImageNetwork::Apply(const Variable& images) const {
    Variable x = images;
    for (const ImageLayer& layer : m_layers) x = layer(x);
    return x;
}

Variable RandomImageNetwork::NewInput(const NDShape& sample) const {
    return InputVariable(sample, bench.type, true, L"images",
                         m_hasSequences ? Axis::DefaultInputVariableDynamicAxes() : BatchAxis());
}

ValuePtr RandomImageNetwork::RandomImages(const NDShape& sample) {
    if (!m_hasSequences) {
        const NDShape shape = sample.AppendShape({bench.Between(1, 4)});
        return std::make_shared<Value>(Array(shape, bench.Draw(shape.TotalSize()), bench.type));
    }
    Sequences sequences(bench.Between(1, 3));
    for (Numbers& steps : sequences) steps = bench.Draw(sample.TotalSize() * bench.Between(1, 3));
    return bench.Padded(sample, sequences);
}

}  // namespace CNTK::test
