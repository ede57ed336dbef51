// The output is cut into squares. A block of them at a time is transformed, multiplied plane by plane and transformed
// back, all within the cache. The data's gradient is a convolution too, with the filter turned round.
#include "backend/cpu/winograd.h"

#include "backend/cpu/gemm.h"
#include "backend/cpu/winograd_loops.h"

namespace CNTK::backend::cpu {

using ir::Index;
using ir::Tensor;
using Pass = ir::ConvolutionOp::Pass;

namespace {

constexpr Index kVectorFloats = 16;
constexpr Index kMinSquares = 16;
// Beyond this, the transformed filter comes from memory for every block.
constexpr Index kMaxChannelsTimesMaps = Index{256} * 256;
constexpr Index kSquaresPerBlock = 24;

Index Padded(Index channels) { return DivideUp(channels, kVectorFloats) * kVectorFloats; }
Index ChannelsOf(const Tensor& images) { return images.sizes[2]; }
Index OutputSide(Index window) { return kPoints + 1 - window; }
Index SquareCount(const Tensor& images, Index side) {
    return DivideUp(images.sizes[0], side) * DivideUp(images.sizes[1], side) * images.sizes[3];
}

// A matrix [channels x columns] in each plane.
class PlaneMatrices {
public:
    // The extra vector keeps the planes from competing for the same sets of the cache.
    PlaneMatrices(detail::Memory& memory, Index channels, Index columns, Index copies = 1)
        : m_rows(Padded(channels)), m_stride(m_rows * columns + kVectorFloats) {
        memory.Reserve(Size() * copies * sizeof(float));
        m_data = memory.Data<float>();
    }

    Index Rows() const { return m_rows; }
    Index Size() const { return kPlanes * m_stride; }
    float* Data() const { return m_data; }
    Planes Column(Index column) const { return {m_data + column * m_rows, m_stride}; }
    Matrix<float> operator[](Index plane) const { return {m_data + plane * m_stride, 1, m_rows}; }

    PlaneMatrices Copy(Index number) const {
        PlaneMatrices copy = *this;
        copy.m_data += number * Size();
        return copy;
    }

private:
    Index m_rows, m_stride;
    float* m_data;
};

// A forward convolution from one batch of images to another.
struct Sweep {
    const Tensor &input, &output;
    Index window, paddingX, paddingY;
    const WinogradLoops& loops = BestWinogradLoops();
    Index side = OutputSide(window), squares = SquareCount(output, side);

    // Calls `transform` for each of some squares, in the input or in the output.
    void Transform(WinogradLoops::Transform transform, const Tensor& images, Range block,
                   const PlaneMatrices& planes) const {
        const Index across = DivideUp(output.sizes[0], side), down = DivideUp(output.sizes[1], side),
                    margin = &images == &input ? 1 : 0;
        Index column = block.begin % across, row = block.begin / across % down, sample = block.begin / across / down;
        for (Index square = block.begin; square < block.end; ++square) {
            float* image = images.As<float>() + sample * images.strides[3];
            transform({image, ChannelsOf(images), images.sizes[0], images.sizes[1], column * side - margin * paddingX,
                       row * side - margin * paddingY},
                      planes.Column(square - block.begin));
            if (++column == across) column = 0;
            if (column == 0 && ++row == down) row = 0;
            if (column == 0 && row == 0) ++sample;
        }
    }

    // Equally many for each thread, which then gets the same pixels as in the maps before and after.
    Index Blocks(int threads) const {
        return std::min(DivideUp(squares, kSquaresPerBlock * threads) * threads, squares);
    }
};

PlaneMatrices InputScratch(const Sweep& sweep) {
    thread_local detail::Memory memory;
    return {memory, ChannelsOf(sweep.input), kSquaresPerBlock};
}

PlaneMatrices OutputScratch(const Sweep& sweep) {
    thread_local detail::Memory memory;
    return {memory, ChannelsOf(sweep.output), kSquaresPerBlock};
}

// Presents the filter's weights from one input channel as a square of pixels whose channels are the output's.
class FilterSquare {
public:
    FilterSquare(const Tensor& filter, bool isTurned, Index inputChannel)
        : m_window(filter.sizes[0]),
          m_outputs(filter.sizes[isTurned ? 2 : 3]),
          m_isTurned(isTurned),
          m_weights{filter.As<float>() + inputChannel * filter.strides[isTurned ? 3 : 2],
                    filter.strides[isTurned ? 2 : 3], 1} {
        thread_local std::vector<float> pixels;
        pixels.resize(m_window * m_window * m_outputs);
        m_pixels = pixels.data();
    }

    Square AsSquare() const { return {m_pixels, m_outputs, m_window, m_window, 0, 0}; }

    template <typename Visit>
    void ForEachWeight(const Visit& visit) const {
        const Index taps = m_window * m_window;
        for (Index output = 0; output < m_outputs; ++output)
            for (Index tap = 0; tap < taps; ++tap)
                visit(m_weights(output, m_isTurned ? taps - 1 - tap : tap), m_pixels[tap * m_outputs + output]);
    }

private:
    Index m_window, m_outputs;
    bool m_isTurned;
    Matrix<float> m_weights;
    float* m_pixels;
};

void TransformFilter(const Sweep& sweep, const Tensor& filter, bool isTurned, const PlaneMatrices& planes,
                     int threads) {
    ParallelFor(ChannelsOf(sweep.input), kPlanes * planes.Rows(), threads, [&](Index channel) {
        const FilterSquare weights(filter, isTurned, channel);
        weights.ForEachWeight([](float weight, float& pixel) { pixel = weight; });
        sweep.loops.toPlanes[sweep.window](weights.AsSquare(), planes.Column(channel));
    });
}

void Convolve(const Sweep& sweep, const PlaneMatrices& filter, int threads) {
    const Index blocks = sweep.Blocks(threads), channels = ChannelsOf(sweep.input);
    ParallelFor(blocks, kPlanes * kSquaresPerBlock * channels, threads, [&](Index number) {
        const Range block = PartOf(sweep.squares, number, blocks);
        const PlaneMatrices x = InputScratch(sweep), y = OutputScratch(sweep);
        sweep.Transform(sweep.loops.inputToPlanes, sweep.input, block, x);
        for (Index plane = 0; plane < kPlanes; ++plane)
            MultiplyInCache(
                {y.Rows(), block.end - block.begin, channels, filter[plane].Const(), x[plane].Const(), y[plane]});
        sweep.Transform(sweep.loops.fromPlanes[sweep.side], sweep.output, block, y);
    });
}

// Each thread sums over its own squares, in the planes, and only the total is transformed back.
void FindFilterGradient(const Sweep& sweep, const Tensor& gradient, int threads) {
    const Index blocks = sweep.Blocks(threads), channels = ChannelsOf(sweep.input);
    const int shares = static_cast<int>(std::min<Index>(threads, blocks));
    thread_local detail::Memory memory;
    const PlaneMatrices sums(memory, ChannelsOf(sweep.output), channels, shares);
    RunPieces(shares, shares, [&](Index share) {
        const PlaneMatrices x = InputScratch(sweep), dy = OutputScratch(sweep), sum = sums.Copy(share);
        std::fill_n(sum.Data(), sum.Size(), 0);
        const Range own = PartOf(blocks, share, shares);
        for (Index number = own.begin; number < own.end; ++number) {
            const Range block = PartOf(sweep.squares, number, blocks);
            sweep.Transform(sweep.loops.inputToPlanes, sweep.input, block, x);
            sweep.Transform(sweep.loops.toPlanes[sweep.side], sweep.output, block, dy);
            for (Index plane = 0; plane < kPlanes; ++plane)
                MultiplyInCache({sum.Rows(), channels, block.end - block.begin, dy[plane].Const(),
                                 x[plane].Const().Transposed(), sum[plane], sum[plane].Const()});
        }
    });
    ParallelFor(channels, kPlanes * sums.Rows(), threads, [&](Index channel) {
        for (int share = 1; share < shares; ++share)
            for (Index plane = 0; plane < kPlanes; ++plane) {
                float* total = &sums[plane](0, channel);
                std::transform(total, total + sums.Rows(), &sums.Copy(share)[plane](0, channel), total, std::plus());
            }
        const FilterSquare weights(gradient, false, channel);
        sweep.loops.fromPlanes[sweep.window](weights.AsSquare(), sums.Column(channel));
        weights.ForEachWeight([](float& weight, float pixel) { weight = pixel; });
    });
}

}  // namespace

bool WinogradConvolution::Pays(const Launch& launch, const Geometry& geometry) const {
    const auto isSquare = [](const std::vector<Index>& sizes, Index side) {
        return sizes.size() == 2 && sizes[0] == side && sizes[1] == side;
    };
    if (m_op.groups != 1 || !isSquare(geometry.strides, 1) || !isSquare(geometry.dilations, 1)) return false;
    if (!isSquare(geometry.window, 3) && !isSquare(geometry.window, 5)) return false;

    const ConvolutionTensors tensors = ConvolutionTensors::Of(m_op, launch);
    const Index window = geometry.window[0], squares = SquareCount(tensors.y, OutputSide(window));
    const bool halvesTheWork = 2 * squares * kPlanes <= tensors.y.Count() / tensors.Maps() * window * window;
    return halvesTheWork && squares >= kMinSquares && std::min(tensors.Channels(), tensors.Maps()) >= kVectorFloats &&
           tensors.Channels() * tensors.Maps() <= kMaxChannelsTimesMaps;
}

void WinogradConvolution::Run(const Launch& launch, const Geometry& geometry) {
    const auto [x, w, y] = ConvolutionTensors::Of(m_op, launch);
    const Index window = geometry.window[0];
    const bool isTurned = m_op.pass == Pass::Data;
    const Sweep sweep = isTurned
                            ? Sweep{y, x, window, window - 1 - geometry.padding[0], window - 1 - geometry.padding[1]}
                            : Sweep{x, y, window, geometry.padding[0], geometry.padding[1]};
    if (m_op.pass == Pass::Filter) return FindFilterGradient(sweep, w, launch.threads);

    const PlaneMatrices filter(m_filter, ChannelsOf(sweep.output), ChannelsOf(sweep.input));
    if (w.version == detail::kVolatile || w.version != m_filterVersion || w.sizes != m_filterSizes)
        TransformFilter(sweep, w, isTurned, filter, launch.threads);
    m_filterVersion = w.version;
    m_filterSizes = w.sizes;
    Convolve(sweep, filter, launch.threads);
}

}  // namespace CNTK::backend::cpu
