// The output is cut into tiles. A block of them at a time is transformed, multiplied plane by plane and transformed
// back, all within the cache. The data's gradient is a convolution too, with the filter flipped.
#include "backend/cpu/winograd.h"

#include "backend/cpu/gemm.h"
#include "backend/cpu/gemm_loops.h"
#include "backend/cpu/map_loops.h"
#include "backend/cpu/scratch.h"
#include "backend/cpu/winograd_loops.h"
#include "core/platform/processor.h"

namespace CNTK::backend::cpu {

using ir::Index;
using ir::Tensor;
using Direction = ir::ConvolutionOp::Direction;

namespace {

constexpr Index kVectorFloats = 16;
constexpr Index kMinTiles = 16, kWeightsPerTile = 1024;
// Beyond this, the transformed filter comes from memory for every block.
constexpr Index kMaxChannelsTimesMaps = Index{256} * 256;
constexpr Index kTilesPerBlock = 24, kFewTiles = 96;
// Fetching a weight from memory takes as long as multiplying it by so many tiles.
constexpr Index kTilesToHideMemory = 36;

Index Padded(Index channels) { return DivideUp(channels, kVectorFloats) * kVectorFloats; }
Index ChannelsOf(const Tensor& images) { return images.sizes[2]; }
Index OutputSide(Index points, Index window) { return points + 1 - window; }
Index TileCount(const Tensor& images, Index side) {
    return DivideUp(images.sizes[0], side) * DivideUp(images.sizes[1], side) * images.sizes[3];
}

// A matrix [channels x columns] in each plane.
class PlaneMatrices {
public:
    // The extra vector keeps the planes from competing for the same sets of the cache.
    PlaneMatrices(Index planes, Index channels, Index columns)
        : m_planes(planes), m_rows(Padded(channels)), m_stride(m_rows * columns + kVectorFloats) {}

    Index Rows() const { return m_rows; }
    Index Size() const { return m_planes * m_stride; }
    Index Stride() const { return m_stride; }
    bool OutgrowCache() const { return Size() * Index{sizeof(float)} > platform::CacheBytes(); }
    float* Data() const { return m_data; }
    Planes Column(Index column) const { return {m_data + column * m_rows, m_stride}; }
    Matrix<float> operator[](Index plane) const { return {m_data + plane * m_stride, 1, m_rows}; }

    PlaneMatrices At(float* data) const {
        PlaneMatrices placed = *this;
        placed.m_data = data;
        return placed;
    }
    PlaneMatrices From(Index column) const { return At(m_data + column * m_rows); }
    PlaneMatrices Narrowed(Index channels) const {
        PlaneMatrices narrowed = *this;
        narrowed.m_rows = Padded(channels);
        return narrowed;
    }
    PlaneMatrices Copy(Index number) const { return At(m_data + number * Size()); }

private:
    Index m_planes, m_rows, m_stride;
    float* m_data = nullptr;
};

// Fetches a run of memory in as many parts as there are planes. The transforms wait for memory, and the products do
// not.
class Prefetch {
public:
    Prefetch(const float* begin, const float* end, Index planes)
        : m_next(begin), m_lines(DivideUp(end - begin, planes * kVectorFloats)) {}

    void NextPart() {
        for (Index line = 0; line < m_lines; ++line, m_next += kVectorFloats) __builtin_prefetch(m_next, 0, 2);
    }

private:
    const float* m_next;
    Index m_lines;
};

// A forward convolution from one batch of images to another.
struct Tiling {
    const Tensor &input, &output;
    Index points, window, paddingX, paddingY;
    const WinogradLoops& loops = BestWinogradLoops(points);
    Index planeCount = points * points, side = OutputSide(points, window), tiles = TileCount(output, side);

    // Calls `transform` for each of some tiles, in the input or in the output.
    void Transform(WinogradLoops::Transform transform, const Tensor& images, Range block,
                   const PlaneMatrices& planes) const {
        const Index across = DivideUp(output.sizes[0], side), down = DivideUp(output.sizes[1], side),
                    margin = &images == &input ? 1 : 0;
        Index column = block.begin % across, row = block.begin / across % down, sample = block.begin / across / down;
        for (Index tile = block.begin; tile < block.end; ++tile) {
            float* image = images.As<float>() + sample * images.strides[3];
            transform({image, ChannelsOf(images), images.sizes[0], images.sizes[1], column * side - margin * paddingX,
                       row * side - margin * paddingY},
                      planes.Column(tile - block.begin));
            if (++column == across) column = 0;
            if (column == 0 && ++row == down) row = 0;
            if (column == 0 && row == 0) ++sample;
        }
    }

    // Applies the epilogue to the tiles' pixels, in runs as long as can be.
    void Finish(const Epilogue& epilogue, Range block) const {
        const Index width = output.sizes[0], height = output.sizes[1];
        const Index across = DivideUp(width, side), down = DivideUp(height, side);
        Range run{};
        const auto startRun = [&](Index pixel) {
            if (run.Size() > 0) epilogue.Apply({0, ChannelsOf(output)}, run);
            run.begin = pixel;
        };
        for (Index row = block.begin / across; row * across < block.end; ++row) {
            const Range x = {std::max<Index>(0, block.begin - row * across) * side,
                             std::min(width, (block.end - row * across) * side)};
            for (Index y = row % down * side; y < std::min(height, (row % down + 1) * side); ++y) {
                const Index line = (row / down * height + y) * width;
                if (line + x.begin != run.end) startRun(line + x.begin);
                run.end = line + x.end;
            }
        }
        startRun(0);
    }

    // About the pixels of the rows of tiles that begin in a block.
    Prefetch PixelsOf(const Tensor& images, Range block) const {
        const Index across = DivideUp(output.sizes[0], side), rows = tiles / across;
        const auto start = [&](Index tile) {
            return images.As<float>() + images.Count() / rows * std::min(rows, DivideUp(tile, across));
        };
        const bool isCached = images.Count() * Index{sizeof(float)} <= kCachedTensorBytes;
        return {start(block.begin), start(isCached ? block.begin : block.end), planeCount};
    }

    // Equally many for each thread, which then gets the same pixels as in the maps before and after.
    Index Blocks(int threads) const { return std::min(DivideUp(tiles, kTilesPerBlock * threads) * threads, tiles); }

    // If there are enough, the tiles come in as many as the widest micro-kernel takes.
    Range Block(Index number, Index blocks) const {
        const Index unit = tiles >= blocks * kFlatTileColumns ? kFlatTileColumns : 1;
        const Range units = PartOf(DivideUp(tiles, unit), number, blocks);
        return {std::min(tiles, units.begin * unit), std::min(tiles, units.end * unit)};
    }
};

// Planes with memory of their own.
struct ScratchPlanes {
    ScratchPlanes(const Tiling& tiling, const Tensor& images, Index columns, Index copies = 1)
        : planes(tiling.planeCount, ChannelsOf(images), columns), scratch(planes.Size() * copies) {
        planes = planes.At(scratch.Data());
    }

    PlaneMatrices planes;
    Scratch<float> scratch;
};

// Presents the filter's weights from one input channel as a tile of pixels whose channels are the output's.
class FilterTile {
public:
    FilterTile(const Tensor& filter, bool isFlipped, Index inputChannel)
        : m_window(filter.sizes[0]),
          m_outputs(filter.sizes[isFlipped ? 2 : 3]),
          m_isFlipped(isFlipped),
          m_weights{filter.As<float>() + inputChannel * filter.strides[isFlipped ? 3 : 2],
                    filter.strides[isFlipped ? 2 : 3], 1},
          m_pixels(m_window * m_window * m_outputs) {}

    ImageTile AsTile() const { return {m_pixels.Data(), m_outputs, m_window, m_window, 0, 0}; }

    template <typename Visit>
    void ForEachWeight(const Visit& visit) const {
        const Index taps = m_window * m_window;
        for (Index output = 0; output < m_outputs; ++output)
            for (Index tap = 0; tap < taps; ++tap)
                visit(m_weights(output, m_isFlipped ? taps - 1 - tap : tap), m_pixels.Data()[tap * m_outputs + output]);
    }

private:
    Index m_window, m_outputs;
    bool m_isFlipped;
    Matrix<float> m_weights;
    Scratch<float> m_pixels;
};

void TransformFilter(const Tiling& tiling, const Tensor& filter, bool isFlipped, const PlaneMatrices& planes,
                     int threads) {
    ParallelFor(ChannelsOf(tiling.input), tiling.planeCount * planes.Rows(), threads, [&](Index channel) {
        const FilterTile weights(filter, isFlipped, channel);
        weights.ForEachWeight([](float weight, float& pixel) { pixel = weight; });
        tiling.loops.toPlanes[tiling.window](weights.AsTile(), planes.Column(channel));
    });
}

void Convolve(const Tiling& tiling, const PlaneMatrices& filter, const Epilogue& epilogue, int threads) {
    const Index blocks = tiling.Blocks(threads), channels = ChannelsOf(tiling.input), maps = ChannelsOf(tiling.output);
    ParallelFor(blocks, tiling.planeCount * kTilesPerBlock * channels, threads, [&](Index number) {
        const Range block = tiling.Block(number, blocks);
        // A plane of y takes the place of the plane of x before it, whose lines the cache still has.
        const PlaneMatrices room(tiling.planeCount + 1, std::max(channels, maps), tiling.Block(0, blocks).Size());
        const Scratch<float> scratch(room.Size());
        const PlaneMatrices x = room.At(scratch.Data() + room.Stride()).Narrowed(channels),
                            y = room.At(scratch.Data()).Narrowed(maps);
        tiling.Transform(tiling.loops.inputToPlanes, tiling.input, block, x);
        Prefetch nextInput = tiling.PixelsOf(tiling.input, tiling.Block(number + 1, blocks));
        Prefetch result = tiling.PixelsOf(tiling.output, block);
        Gemm<float> product{y.Rows(), block.Size(), channels};
        for (Index plane = 0; plane < tiling.planeCount; ++plane) {
            nextInput.NextPart();
            result.NextPart();
            product.a = filter[plane].Const();
            product.b = x[plane].Const();
            product.c = y[plane];
            MultiplyInCache(product);
        }
        tiling.Transform(tiling.loops.fromPlanes[tiling.side], tiling.output, block, y);
        if (epilogue) tiling.Finish(epilogue, block);
    });
}

// With few tiles, reading the filter takes the time. So the threads cut the planes, and each reads only its own.
void ConvolveByPlanes(const Tiling& tiling, const PlaneMatrices& filter, const Epilogue& epilogue, int threads) {
    const Index channels = ChannelsOf(tiling.input), maps = ChannelsOf(tiling.output);
    const ScratchPlanes input(tiling, tiling.input, tiling.tiles), output(tiling, tiling.output, tiling.tiles);
    const PlaneMatrices &x = input.planes, &y = output.planes;
    ParallelRanges(tiling.tiles, tiling.planeCount * channels, threads, [&](Range block) {
        tiling.Transform(tiling.loops.inputToPlanes, tiling.input, block, x.From(block.begin));
    });
    ParallelFor(tiling.planeCount, channels * maps, threads, [&](Index plane) {
        MultiplyInPanels<float>({y.Rows(), tiling.tiles, channels, filter[plane].Const(), x[plane].Const(), y[plane]},
                                1);
    });
    ParallelRanges(tiling.tiles, tiling.planeCount * maps, threads, [&](Range block) {
        tiling.Transform(tiling.loops.fromPlanes[tiling.side], tiling.output, block, y.From(block.begin));
        if (epilogue) tiling.Finish(epilogue, block);
    });
}

// Each piece sums over its own tiles, in the planes, and only the total is transformed back.
void FindFilterGradient(const Tiling& tiling, const Tensor& gradient, int threads) {
    const Index blocks = tiling.Blocks(threads), channels = ChannelsOf(tiling.input);
    const Index pieces = std::min<Index>(threads, blocks);
    const ScratchPlanes all(tiling, tiling.output, channels, pieces);
    const PlaneMatrices& sums = all.planes;
    RunPieces(pieces, threads, [&](Index piece) {
        const ScratchPlanes input(tiling, tiling.input, kTilesPerBlock), output(tiling, tiling.output, kTilesPerBlock);
        const PlaneMatrices &x = input.planes, &dy = output.planes, sum = sums.Copy(piece);
        std::fill_n(sum.Data(), sum.Size(), 0);
        const Range own = PartOf(blocks, piece, pieces);
        for (Index number = own.begin; number < own.end; ++number) {
            const Range block = tiling.Block(number, blocks);
            tiling.Transform(tiling.loops.inputToPlanes, tiling.input, block, x);
            tiling.Transform(tiling.loops.toPlanes[tiling.side], tiling.output, block, dy);
            const Range next = tiling.Block(number + 1, blocks);
            Prefetch nextInput = tiling.PixelsOf(tiling.input, next), nextOutput = tiling.PixelsOf(tiling.output, next);
            for (Index plane = 0; plane < tiling.planeCount; ++plane) {
                nextInput.NextPart();
                nextOutput.NextPart();
                MultiplyInCache<float>({sum.Rows(), channels, block.Size(), dy[plane].Const(),
                                        x[plane].Const().Transposed(), sum[plane], sum[plane].Const()});
            }
        }
    });
    ParallelFor(channels, tiling.planeCount * sums.Rows(), threads, [&](Index channel) {
        for (Index piece = 1; piece < pieces; ++piece)
            for (Index plane = 0; plane < tiling.planeCount; ++plane) {
                float* total = &sums[plane](0, channel);
                std::transform(total, total + sums.Rows(), &sums.Copy(piece)[plane](0, channel), total, std::plus());
            }
        const FilterTile weights(gradient, false, channel);
        tiling.loops.fromPlanes[tiling.window](weights.AsTile(), sums.Column(channel));
        weights.ForEachWeight([](float& weight, float pixel) { weight = pixel; });
    });
}

}  // namespace

bool WinogradConvolution::Repays(const ConvolutionTensors& tensors, Index points) const {
    const Index window = tensors.w.sizes[0], tiles = TileCount(tensors.y, OutputSide(points, window));
    const bool halvesTheWork = 2 * tiles * points * points <= tensors.y.Count() / tensors.Maps() * window * window;
    // In training, each step transforms the filter anew.
    const bool repaysFilter =
        tiles >= std::max(kMinTiles, m_isTrained ? tensors.Channels() * tensors.Maps() / kWeightsPerTile : 0);
    // Small tiles take more transforming for each pixel.
    const Index least = points == kManyPoints ? kVectorFloats : 3 * kVectorFloats;
    return halvesTheWork && repaysFilter && std::min(tensors.Channels(), tensors.Maps()) >= least;
}

bool WinogradConvolution::Plan(const Launch& launch, const Geometry& geometry) {
    const auto isSquare = [](const std::vector<Index>& sizes, Index side) {
        return sizes.size() == 2 && sizes[0] == side && sizes[1] == side;
    };
    if (m_op.groups != 1 || !isSquare(geometry.strides, 1) || !isSquare(geometry.dilations, 1)) return false;
    if (!isSquare(geometry.window, 3) && !isSquare(geometry.window, 5)) return false;

    const ConvolutionTensors tensors = ConvolutionTensors::Of(m_op, launch);
    if (tensors.Channels() * tensors.Maps() > kMaxChannelsTimesMaps) return false;
    const auto costOf = [&](Index points) {
        const bool isFar = PlaneMatrices(points * points, tensors.Maps(), tensors.Channels()).OutgrowCache();
        return points * points *
               std::max(TileCount(tensors.y, OutputSide(points, geometry.window[0])), isFar ? kTilesToHideMemory : 0);
    };
    const bool takesMany = Repays(tensors, kManyPoints),
               takesFew = geometry.window[0] < kFewPoints && Repays(tensors, kFewPoints);
    m_points = takesFew && (!takesMany || costOf(kFewPoints) < costOf(kManyPoints)) ? kFewPoints : kManyPoints;
    return takesMany || takesFew;
}

void WinogradConvolution::Run(const Launch& launch, const Geometry& geometry, const Epilogue& epilogue) {
    const auto [x, w, y] = ConvolutionTensors::Of(m_op, launch);
    const Index window = geometry.window[0];
    const bool isFlipped = m_op.direction == Direction::Data;
    const Tiling tiling =
        isFlipped ? Tiling{y, x, m_points, window, window - 1 - geometry.padding[0], window - 1 - geometry.padding[1]}
                  : Tiling{x, y, m_points, window, geometry.padding[0], geometry.padding[1]};
    if (m_op.direction == Direction::Filter) return FindFilterGradient(tiling, w, launch.threads);

    const Index maps = ChannelsOf(tiling.output), channels = ChannelsOf(tiling.input);
    m_filter.Select(std::array{DerivedWeights::Source{w.data, w.version}},
                    std::array<Index, 5>{m_points, window, channels, maps, isFlipped ? 1 : 0});
    const PlaneMatrices form(tiling.planeCount, maps, channels);
    float* planes = m_filter.Get<float>(
        form.Size(), [&](float* fresh) { TransformFilter(tiling, w, isFlipped, form.At(fresh), launch.threads); });
    const auto convolve = form.OutgrowCache() && tiling.tiles <= kFewTiles ? &ConvolveByPlanes : &Convolve;
    convolve(tiling, form.At(planes), epilogue, launch.threads);
}

}  // namespace CNTK::backend::cpu
