// Depthwise convolution. As a product it would have one row per group, and waste all lanes of a vector but one.
#include <algorithm>

#include "backend/cpu/convolution.h"
#include "backend/cpu/convolution_loops.h"
#include "backend/cpu/scratch.h"

namespace CNTK::backend::cpu {

using ir::Index;

namespace {

constexpr Index kEpilogueElements = 4096;

template <typename T>
class Depthwise {
public:
    explicit Depthwise(const Convolution& convolution)
        : m_convolution(convolution),
          m_lines(convolution.lines),
          m_channels(convolution.tensors.Channels()),
          m_x{convolution.tensors.x.As<T>(), m_channels, m_channels},
          m_y(convolution.tensors.y.As<T>()),
          m_workPerPixel(m_channels * DivideUp(m_lines.Taps(), 4)) {}

    void Forward(bool isFlipped) const {
        T* w = ChannelsLastFilter(isFlipped);
        const Chain<T> chain = m_convolution.epilogue.AsChain<T>();
        ParallelRanges(m_convolution.Pixels(), m_workPerPixel, m_convolution.threads, [&](Range pixels) {
            // An epilogue takes whole lines, about as many as the first-level cache holds.
            const Index step = DivideUp(kEpilogueElements, m_channels * m_lines.outputWidth) * m_lines.outputWidth;
            for (Index first = pixels.begin, end = 0; first < pixels.end; first = end) {
                end = std::min(pixels.end, (first / step + 1) * step);
                if (!m_loops.depthwise(m_lines, m_x, w, m_y, {first, end}, chain))
                    m_convolution.epilogue.Apply({0, m_channels}, {first, end});
            }
        });
    }

    // Windows overlap, so the pieces cut the samples or, if those are few, the channels.
    void Data() const {
        constexpr Index kCacheLine = kCacheLineBytes / sizeof(T);
        T* w = ChannelsLastFilter(/*isFlipped=*/false);
        const Index samples = m_convolution.tensors.Samples(), cacheLines = DivideUp(m_channels, kCacheLine);
        const Index parts = std::min(cacheLines, DivideUp(m_convolution.threads, samples));
        ParallelFor(samples * parts, m_lines.Outputs() * m_workPerPixel / parts, m_convolution.threads,
                    [&](Index item) {
                        const Index sample = item / parts;
                        const Range part = PartOf(cacheLines, item % parts, parts);
                        const Index first = part.begin * kCacheLine,
                                    count = std::min(part.end * kCacheLine, m_channels) - first;
                        for (Index pixel = sample * m_lines.Inputs(); pixel < (sample + 1) * m_lines.Inputs(); ++pixel)
                            std::fill_n(m_x.first + pixel * m_channels + first, count, 0);
                        m_loops.depthwiseData(m_lines, {m_x.first + first, count, m_channels}, w + first, m_y + first,
                                              {sample * m_lines.Outputs(), (sample + 1) * m_lines.Outputs()});
                    });
    }

    void Filter() const {
        const ir::Tensor& w = m_convolution.tensors.w;
        const Index pixels = m_convolution.Pixels(), work = pixels * m_workPerPixel;
        const int threads = ThreadsFor(work, m_convolution.threads);
        const Index pieces = PiecesFor(work, threads);
        const Scratch<T> total(w.Count());
        SumPieces<T>(pieces, threads, w.Count(), total.Data(), [&](Index piece, T* sums) {
            m_loops.depthwiseFilter(m_lines, m_x, sums, m_y, PartOf(pixels, piece, pieces));
        });
        TransposeEach(total.Data(), m_channels, m_lines.Taps(), 1, w.As<T>(), 1);
    }

private:
    T* ChannelsLastFilter(bool isFlipped) const {
        const ir::Tensor& w = m_convolution.tensors.w;
        m_convolution.filter.Select(std::array{DerivedWeights::Source{w.data, w.version}},
                                    std::array<Index, 4>{sizeof(T), m_lines.Taps(), m_channels, isFlipped ? 1 : 0});
        return m_convolution.filter.Get<T>(w.Count(), [&](T* filter) {
            TransposeEach(w.As<T>(), m_lines.Taps(), m_channels, 1, filter, 1);
            for (Index tap = 0, other = m_lines.Taps() - 1; isFlipped && tap < other; ++tap, --other)
                std::swap_ranges(filter + tap * m_channels, filter + (tap + 1) * m_channels,
                                 filter + other * m_channels);
        });
    }

    const Convolution& m_convolution;
    const Lines& m_lines;
    const ConvolutionLoops<T>& m_loops = BestConvolutionLoops<T>();
    Index m_channels;
    Channels<T> m_x;
    T* m_y;
    Index m_workPerPixel;
};

}  // namespace

template <typename T>
void ConvolveDepthwise(const Convolution& convolution) {
    switch (convolution.op.direction) {
        case ir::ConvolutionOp::Direction::Forward: return Depthwise<T>(convolution).Forward(/*isFlipped=*/false);
        case ir::ConvolutionOp::Direction::Data: return Depthwise<T>(convolution).Data();
        case ir::ConvolutionOp::Direction::Filter: return Depthwise<T>(convolution).Filter();
    }
}

template <typename T>
void ConvolveDepthwiseFlipped(const Convolution& convolution) {
    Depthwise<T>(convolution).Forward(/*isFlipped=*/true);
}

template void ConvolveDepthwiseFlipped<float>(const Convolution&);
template void ConvolveDepthwiseFlipped<double>(const Convolution&);
template void ConvolveDepthwise<float>(const Convolution&);
template void ConvolveDepthwise<double>(const Convolution&);

}  // namespace CNTK::backend::cpu
