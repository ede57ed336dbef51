// Convolution as matrix products. im2col copies the windows of a chunk of pixels into columns, which are multiplied
// while the cache has them. With the filter as a matrix w [depth x maps], where the depth is channels by taps:
//
//     forward    y  = w' columns
//     data       columns = w dy, which col2im adds into dx
//     filter     dw = columns dy'
//
// A pointwise convolution's images are its columns already.
#include <algorithm>

#include "backend/cpu/convolution.h"
#include "backend/cpu/convolution_loops.h"
#include "backend/cpu/gemm.h"
#include "backend/cpu/scratch.h"
#include "core/platform/processor.h"

namespace CNTK::backend::cpu {

using ir::Index;

namespace {

// A chunk's columns share the second-level cache with the filter.
Index ChunkBytes() { return platform::CacheBytes() / 8; }
// Fewer pixels would not repay reading the filter. A large one, or the sums of a gradient, take the second number.
constexpr Index kMinChunk = 48, kMinFilterChunk = 192, kMaxChunk = 384;
// The most that the pieces' sums of the filter's gradient may take together.
constexpr Index kMaxSumsBytes = Index{8} << 20;
constexpr Index kShallowDepth = 32;

template <typename T>
class Im2col {
public:
    explicit Im2col(const Convolution& convolution)
        : m_convolution(convolution),
          m_lines(convolution.lines),
          m_groups(convolution.op.groups),
          m_channels(convolution.tensors.Channels() / m_groups),
          m_maps(convolution.tensors.Maps() / m_groups),
          m_depth(m_lines.Taps() * m_channels),
          m_pixels(convolution.Pixels()),
          m_work(m_pixels * m_groups * m_depth * (1 + m_maps / kMultiplyAddsPerElement)),
          m_threads(ThreadsFor(m_work, convolution.threads)) {}

    void Forward() const {
        const T* filter = PackedFilter(/*isTransposed=*/true);
        const Index chunkSize = IsFilterLarge() ? kMinFilterChunk : kMinChunk;
        const Index most = IsFilterLarge() ? m_pixels / (chunkSize * m_threads) * m_threads : m_pixels;
        const Index pieces = CutsFilter(chunkSize) ? 1 : std::min(PiecesFor(m_work, m_threads), most);
        RunPieces(pieces, m_threads, [&](Index piece) {
            ForEachChunk(PartOf(m_pixels, piece, pieces), chunkSize, [&](Index group, Range chunk, T* scratch) {
                const int threads = ThreadsWithin(pieces);
                Multiply<T>({.m = m_maps,
                             .n = chunk.Size(),
                             .k = m_depth,
                             .b = Columns(group, chunk, scratch, threads),
                             .c = Maps(group, chunk),
                             .packedA = filter + group * PackedCount<T>(m_maps, m_depth, m_precision),
                             .precision = m_precision,
                             .epilogue = m_convolution.epilogue.From(group * m_maps, chunk.begin)},
                            threads);
            });
        });
    }

    // Windows overlap, so the pieces cut dx. One that cuts through an image also computes the windows on its border.
    void Data() const {
        const T* filter = PackedFilter(/*isTransposed=*/false);
        const Index samples = m_convolution.tensors.Samples(), perSample = m_lines.across.Inputs();
        const Index linesPerUnit = samples % m_threads == 0 || samples > 4 * m_threads ? perSample : 1;
        const Index units = samples * perSample / linesPerUnit;
        const Index most = linesPerUnit > 1 ? units : std::max(samples, units / (2 * m_lines.across.Taps()));
        const Index pieces = CutsFilter(kMinChunk) ? 1 : std::min(PiecesFor(m_work, m_threads), most);
        RunPieces(pieces, m_threads, [&](Index piece) {
            const Range part = PartOf(units, piece, pieces);
            DataOfLines({part.begin * linesPerUnit, part.end * linesPerUnit}, filter, ThreadsWithin(pieces));
        });
    }

    void Filter() const {
        const ir::Tensor& w = m_convolution.tensors.w;
        const Scratch<T> reordered(IsReordered() ? w.Count() : 0);
        T* gradient = IsReordered() ? reordered.Data() : w.As<T>();
        // A first layer's few channels would fill vectors badly, so there the maps are the product's rows.
        if (m_depth < kShallowDepth && m_maps >= kShallowDepth / 2) {
            const Scratch<T> transposed(w.Count());
            SumFilter(transposed.Data(), /*isTransposed=*/true);
            TransposeEach(transposed.Data(), m_maps, m_depth, m_groups, gradient, 1);
        } else {
            SumFilter(gradient, /*isTransposed=*/false);
        }
        if (IsReordered()) TransposeEach(gradient, m_channels, m_lines.Taps(), m_groups * m_maps, w.As<T>(), m_threads);
    }

private:
    void SumFilter(T* total, bool isTransposed) const {
        const ir::Tensor& w = m_convolution.tensors.w;
        const bool sumsFit = m_threads * static_cast<Index>(w.Bytes()) <= kMaxSumsBytes;
        const Index pieces = CutsFilter(kMinFilterChunk) || !sumsFit ? 1 : std::min<Index>(m_threads, m_pixels);
        const Index m = isTransposed ? m_maps : m_depth, n = isTransposed ? m_depth : m_maps;
        const int threads = ThreadsWithin(pieces);
        SumPieces<T>(pieces, m_threads, w.Count(), total, [&](Index piece, T* sums) {
            ForEachChunk(PartOf(m_pixels, piece, pieces), kMinFilterChunk, [&](Index group, Range chunk, T* scratch) {
                Matrix<const T> a = Columns(group, chunk, scratch, threads), b = Maps(group, chunk).Const();
                if (isTransposed) std::swap(a, b);
                const Matrix<T> sum{sums + group * m * n, 1, m};
                Multiply<T>({.m = m,
                             .n = n,
                             .k = chunk.Size(),
                             .a = a,
                             .b = b.Transposed(),
                             .c = sum,
                             .bias = sum.Const(),
                             .precision = m_precision},
                            threads);
            });
        });
    }

    // It would push a chunk out of the cache, so is worth cutting among the threads when there are few pixels.
    bool IsFilterLarge() const { return m_depth * m_maps * static_cast<Index>(sizeof(T)) > 2 * ChunkBytes(); }
    bool CutsFilter(Index minChunk) const { return IsFilterLarge() && m_pixels < m_threads * minChunk; }
    int ThreadsWithin(Index pieces) const { return pieces == 1 ? m_threads : 1; }

    // The filter is stored with its taps varying fastest, and a column with its channels.
    bool IsReordered() const { return m_channels > 1 && m_lines.Taps() > 1; }

    const T* PackedFilter(bool isTransposed) const {
        const ir::Tensor& w = m_convolution.tensors.w;
        const Index m = isTransposed ? m_maps : m_depth, k = isTransposed ? m_depth : m_maps;
        m_convolution.filter.Select(std::array{DerivedWeights::Source{w.data, w.version}},
                                    std::array<Index, 7>{sizeof(T), static_cast<Index>(m_precision), m_lines.Taps(),
                                                         m_channels, m_maps, m_groups, isTransposed ? 1 : 0});
        return m_convolution.filter.Get<T>(m_groups * PackedCount<T>(m, k, m_precision), [&](T* packed) {
            const Scratch<T> reordered(IsReordered() ? w.Count() : 0);
            if (IsReordered())
                TransposeEach(w.As<T>(), m_lines.Taps(), m_channels, m_groups * m_maps, reordered.Data(), m_threads);
            for (Index group = 0; group < m_groups; ++group) {
                const Matrix<const T> a{(IsReordered() ? reordered.Data() : w.As<T>()) + group * m * k, 1, m_depth};
                PackLeft(isTransposed ? a.Transposed() : a, m, k, m_precision,
                         packed + group * PackedCount<T>(m, k, m_precision), m_threads);
            }
        });
    }

    // Calls `visit(group, chunk, room for its columns)`.
    template <typename Visit>
    void ForEachChunk(Range pixels, Index minChunk, const Visit& visit) const {
        const Index size = std::clamp(ChunkBytes() / (m_depth * static_cast<Index>(sizeof(T))), minChunk, kMaxChunk);
        const Index chunks = std::max<Index>(1, (pixels.Size() + size / 2) / size);
        const Scratch<T> columns(m_lines.IsPointwise() ? 0 : DivideUp(pixels.Size(), chunks) * m_depth);
        for (Index number = 0; number < chunks; ++number) {
            const Range chunk = pixels.Part(number, chunks);
            for (Index group = 0; group < m_groups; ++group) visit(group, chunk, columns.Data());
        }
    }

    Channels<T> Images(Index group) const {
        return {m_convolution.tensors.x.As<T>() + group * m_channels, m_channels, m_groups * m_channels};
    }
    Matrix<T> Pixels(Index group, Range chunk) const {
        return Matrix<T>{Images(group).first, 1, m_groups * m_channels}.From(0, chunk.begin);
    }
    Matrix<T> Maps(Index group, Range chunk) const {
        return Matrix<T>{m_convolution.tensors.y.As<T>(), 1, m_groups * m_maps}.From(group * m_maps, chunk.begin);
    }

    Matrix<const T> Columns(Index group, Range chunk, T* scratch, int threads) const {
        if (m_lines.IsPointwise()) return Pixels(group, chunk).Const();
        ParallelRanges(chunk.Size(), m_depth, threads, [&](Range part) {
            m_loops.im2col(m_lines, Images(group), {chunk.begin + part.begin, chunk.begin + part.end},
                           scratch + part.begin * m_depth);
        });
        return {scratch, 1, m_depth};
    }

    void DataOfLines(Range lines, const T* filter, int threads) const {
        const Index perLine = m_lines.inputWidth * m_groups * m_channels;
        if (!m_lines.IsPointwise()) std::fill_n(Images(0).first + lines.begin * perLine, lines.Size() * perLine, 0);
        ForEachChunk(m_lines.OutputsReaching(lines), kMinChunk, [&](Index group, Range chunk, T* columns) {
            Multiply<T>({.m = m_depth,
                         .n = chunk.Size(),
                         .k = m_maps,
                         .b = Maps(group, chunk).Const(),
                         .c = m_lines.IsPointwise() ? Pixels(group, chunk) : Matrix<T>{columns, 1, m_depth},
                         .packedA = filter + group * PackedCount<T>(m_depth, m_maps, m_precision),
                         .precision = m_precision},
                        threads);
            if (!m_lines.IsPointwise()) m_loops.col2im(m_lines, Images(group), chunk, columns, lines);
        });
    }

    const Convolution& m_convolution;
    const Lines& m_lines;
    const ConvolutionLoops<T>& m_loops = BestConvolutionLoops<T>();
    const ir::Precision m_precision = m_convolution.op.precision;
    Index m_groups, m_channels, m_maps, m_depth;  // The last three are of one group.
    Index m_pixels, m_work;
    int m_threads;
};

}  // namespace

template <typename T>
void ConvolveByIm2col(const Convolution& convolution) {
    switch (convolution.op.direction) {
        case ir::ConvolutionOp::Direction::Forward: return Im2col<T>(convolution).Forward();
        case ir::ConvolutionOp::Direction::Data: return Im2col<T>(convolution).Data();
        case ir::ConvolutionOp::Direction::Filter: return Im2col<T>(convolution).Filter();
    }
}

template void ConvolveByIm2col<float>(const Convolution&);
template void ConvolveByIm2col<double>(const Convolution&);

}  // namespace CNTK::backend::cpu
