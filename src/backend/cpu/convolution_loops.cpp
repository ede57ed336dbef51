#include "backend/cpu/convolution_loops.h"

#include <cstring>
#include <tuple>

#include "backend/cpu/scratch.h"
#include "backend/cpu/simd_targets.h"
#include "core/immortal.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/convolution_loops.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/chain-inl.h"

HWY_BEFORE_NAMESPACE();
namespace CNTK::backend::cpu::HWY_NAMESPACE {

template <typename T>
struct ColumnLoops {
    using S = Simd<T>;
    static constexpr Index kLanes = S::kLanes;

    // The numbers of a run's windows that lie side by side both in the image and in the columns.
    struct Stretch {
        T* pixels;
        Index cells;  // From the start of the run's columns.
        Index count;
        Index windows, pixelStep, cellStep;
    };

    // Calls `visit(stretch, its input line)`.
    template <typename Visit>
    static HWY_INLINE void ForEachStretch(const Lines& lines, Channels<T> images, const Lines::Run& run,
                                          const Visit& visit) {
        const Index joined = lines.dilation == 1 && images.count == images.perPixel ? run.taps.Size() : 1;
        for (Index i = 0; i < std::ssize(run.inputLines); ++i) {
            if (run.inputLines[i] == Windows::kPadding) continue;
            const Index line = run.firstInputLine + run.inputLines[i];
            for (Index tap = run.taps.begin; tap < run.taps.end; tap += joined) {
                const Index pixel = line * lines.inputWidth + lines.InputAt(run.x.begin, tap);
                visit(Stretch{images.first + pixel * images.perPixel, (i * lines.windowWidth + tap) * images.count,
                              joined * images.count, run.x.Size(), lines.stride * images.perPixel,
                              lines.Taps() * images.count},
                      line);
            }
        }
    }

    // A stretch is often too short for a call of memcpy. Two moves of a fixed size, which may overlap, then cover it.
    template <Index Size = 1>
    static HWY_INLINE void Copy(const Stretch stretch, T* to) {
        const T* from = stretch.pixels;
        const Index last = stretch.count - Size;
        if constexpr (Size < kLanes)
            if (last >= Size) return Copy<2 * Size>(stretch, to);
        const auto move = [&](Index i) HWY_ATTR {
            if constexpr (Size == kLanes)
                S::Store(S::Load(from + i), to + i);
            else
                std::memcpy(to + i, from + i, Size * sizeof(T));
        };
        for (Index window = 0; window < stretch.windows; ++window, from += stretch.pixelStep, to += stretch.cellStep) {
            move(0);
            if constexpr (Size == kLanes)
                for (Index i = kLanes; i < last; i += kLanes) move(i);
            move(last);
        }
    }

    static HWY_INLINE void Add(const Stretch stretch, const T* from) {
        T* to = stretch.pixels;
        for (Index window = 0; window < stretch.windows; ++window, from += stretch.cellStep, to += stretch.pixelStep) {
            Index i = 0;
            for (; i + kLanes <= stretch.count; i += kLanes) S::Store(S::Load(to + i) + S::Load(from + i), to + i);
            for (; i < stretch.count; ++i) to[i] += from[i];
        }
    }

    static void Im2col(const Lines& lines, Channels<T> images, Range pixels, T* columns) {
        lines.ForEachRun(pixels, [&](const Lines::Run& run) HWY_ATTR {
            const Index cells = run.x.Size() * lines.Taps() * images.count;
            if (run.taps.Size() < lines.windowWidth || std::ranges::count(run.inputLines, Windows::kPadding) > 0)
                std::fill_n(columns, cells, 0);
            ForEachStretch(lines, images, run,
                           [=](const Stretch& stretch, Index) HWY_ATTR { Copy(stretch, columns + stretch.cells); });
            columns += cells;
        });
    }

    static void Col2im(const Lines& lines, Channels<T> images, Range pixels, const T* columns, Range own) {
        lines.ForEachRun(pixels, [&](const Lines::Run& run) HWY_ATTR {
            ForEachStretch(lines, images, run, [=](const Stretch& stretch, Index line) HWY_ATTR {
                if (line >= own.begin && line < own.end) Add(stretch, columns + stretch.cells);
            });
            columns += run.x.Size() * lines.Taps() * images.count;
        });
    }
};

template <typename T>
struct DepthwiseLoops {
    using S = Simd<T>;
    using Vector = typename S::Vector;
    static constexpr Index kLanes = S::kLanes;

    // Where a tap's pixel lies for the first window of a run, and where its weights do.
    struct Tap {
        Index input, weights;
    };

    // A vector of channels of some windows of a run.
    struct Lanes {
        std::span<const Tap> taps;  // Those that are not padding.
        T *x, *w, *y;
        Index xStep, yStep;
    };

    // Takes so many windows at a time as long as there are that many, and then fewer. Whole vectors get a copy of the
    // work in which their number of lanes is a constant.
    template <typename Work, Index Count = 8>
    static HWY_INLINE void ForEachVector(Lanes first, Index windows, Index channels) {
        for (; windows >= Count; windows -= Count, first.x += Count * first.xStep, first.y += Count * first.yStep) {
            Lanes at = first;
            Index left = channels;
            for (; left >= kLanes; left -= kLanes, at.x += kLanes, at.w += kLanes, at.y += kLanes)
                Work::template Run<Count>(at, kLanes);
            if (left > 0) Work::template Run<Count>(at, left);
        }
        if constexpr (Count > 1) ForEachVector<Work, Count / 2>(first, windows, channels);
    }

    template <typename Work>
    static void Convolve(const Lines& lines, Channels<T> x, T* w, T* y, Range pixels) {
        const Scratch<Tap> taps(lines.Taps());
        y += pixels.begin * x.perPixel;
        lines.ForEachRun(pixels, [&](const Lines::Run& run) HWY_ATTR {
            Tap* last = taps.Data();
            for (Index i = 0; i < std::ssize(run.inputLines); ++i) {
                if (run.inputLines[i] == Windows::kPadding) continue;
                const Index line = (run.firstInputLine + run.inputLines[i]) * lines.inputWidth;
                for (Index tap = run.taps.begin; tap < run.taps.end; ++tap)
                    *last++ = {(line + lines.InputAt(run.x.begin, tap)) * x.perPixel,
                               (i * lines.windowWidth + tap) * x.perPixel};
            }
            ForEachVector<Work>({{taps.Data(), last}, x.first, w, y, lines.stride * x.perPixel, x.perPixel},
                                run.x.Size(), x.count);
            y += run.x.Size() * x.perPixel;
        });
    }

    // Each of these keeps a vector for each window in a register, and loads a tap's weights once for all of them.
    struct Forward {
        template <Index Count>
        static HWY_INLINE void Run(const Lanes& at, Index lanes) {
            Vector sums[Count];
            for (Index i = 0; i < Count; ++i) sums[i] = S::Splat(0);
            for (const Tap& tap : at.taps) {
                const Vector weights = S::Load(at.w + tap.weights, lanes);
                for (Index i = 0; i < Count; ++i)
                    sums[i] = hn::MulAdd(S::Load(at.x + tap.input + i * at.xStep, lanes), weights, sums[i]);
            }
            for (Index i = 0; i < Count; ++i) S::Store(sums[i], at.y + i * at.yStep, lanes);
        }
    };

    struct Data {
        template <Index Count>
        static HWY_INLINE void Run(const Lanes& at, Index lanes) {
            Vector dy[Count];
            for (Index i = 0; i < Count; ++i) dy[i] = S::Load(at.y + i * at.yStep, lanes);
            for (const Tap tap : at.taps) {
                const Vector weights = S::Load(at.w + tap.weights, lanes);
                T* dx = at.x + tap.input;
                for (Index i = 0; i < Count; ++i, dx += at.xStep)
                    S::Store(hn::MulAdd(dy[i], weights, S::Load(dx, lanes)), dx, lanes);
            }
        }
    };

    struct Filter {
        template <Index Count>
        static HWY_INLINE void Run(const Lanes& at, Index lanes) {
            Vector dy[Count];
            for (Index i = 0; i < Count; ++i) dy[i] = S::Load(at.y + i * at.yStep, lanes);
            for (const Tap tap : at.taps) {
                Vector sum = S::Splat(0);
                for (Index i = 0; i < Count; ++i)
                    sum = hn::MulAdd(S::Load(at.x + tap.input + i * at.xStep, lanes), dy[i], sum);
                S::Store(S::Load(at.w + tap.weights, lanes) + sum, at.w + tap.weights, lanes);
            }
        }
    };
};

// The forward direction for the usual windows. A line of the window's weights stays in registers, and each pixel is
// loaded once for all the windows that have it.
template <typename T, Index Width, Index Stride>
struct SlidingWindows {
    using S = Simd<T>;
    using Vector = typename S::Vector;
    static constexpr Index kLanes = S::kLanes, kWindows = 8, kPixels = (kWindows - 1) * Stride + Width;

    // Where a line of the window lies for the first of some windows, and where its weights do.
    struct Line {
        Index input, weights;
    };

    struct Block {
        std::span<const Line> lines;  // Those that are not padding.
        Range pixels;                 // Likewise, counted from the first window's first.
        Index windows, perPixel;
        const Chain<T>& chain;
        Index first;  // The first window's pixel.
    };

    static HWY_INLINE void Slide(const Block block, const T* x, const T* w, T* y, Index channel, Index lanes) {
        Vector sums[kWindows];
#pragma GCC unroll 8
        for (Vector& sum : sums) sum = S::Splat(0);
        for (const Line& line : block.lines) {
            Vector weights[Width];
#pragma GCC unroll 8
            for (Index tap = 0; tap < Width; ++tap)
                weights[tap] = S::Load(w + line.weights + tap * block.perPixel, lanes);
            Index at = line.input;
#pragma GCC unroll 32
            for (Index pixel = 0; pixel < kPixels; ++pixel, at += block.perPixel) {
                if (pixel >= block.pixels.end) break;
                if (pixel < Width && pixel < block.pixels.begin) continue;
                const Vector value = S::Load(x + at, lanes);
#pragma GCC unroll 8
                for (Index i = 0; i < kWindows; ++i)
                    if (const Index tap = pixel - i * Stride; tap >= 0 && tap < Width)
                        sums[i] = hn::MulAdd(value, weights[tap], sums[i]);
            }
        }
        if (lanes == kLanes) ApplyChain<1, kWindows>(block.chain, sums, channel, block.first, block.windows);
#pragma GCC unroll 8
        for (Index i = 0; i < kWindows; ++i)
            if (i < block.windows) S::Store(sums[i], y + i * block.perPixel, lanes);
    }

    static bool Convolve(const Lines& lines, Channels<T> x, T* w, T* y, Range pixels, const Chain<T>& chain) {
        if (lines.windowWidth != Width || lines.stride != Stride || lines.dilation != 1 || lines.padding > Width)
            return false;
        const Scratch<Line> room(lines.across.Taps());
        for (Index first = pixels.begin, count = 0; first < pixels.end; first += count) {
            const Index line = first / lines.outputWidth, along = first % lines.outputWidth,
                        start = lines.InputAt(along, 0);
            count = std::min({kWindows, lines.outputWidth - along, pixels.end - first});
            const std::span<const Index> inputs = lines.across[line % lines.across.Outputs()];
            const Index firstInput = line / lines.across.Outputs() * lines.across.Inputs();
            Line* last = room.Data();
            for (Index i = 0; i < std::ssize(inputs); ++i)
                if (inputs[i] != Windows::kPadding)
                    *last++ = {((firstInput + inputs[i]) * lines.inputWidth + start) * x.perPixel,
                               i * Width * x.perPixel};
            const Block block{{room.Data(), last},
                              {-start, std::min(lines.inputWidth - start, (count - 1) * Stride + Width)},
                              count,
                              x.perPixel,
                              chain,
                              first};
            T* results = y + first * x.perPixel;
            Index i = 0;
            for (; i + kLanes <= x.count; i += kLanes) Slide(block, x.first + i, w + i, results + i, i, kLanes);
            if (i < x.count) Slide(block, x.first + i, w + i, results + i, i, x.count - i);
        }
        return true;
    }
};

template <typename T>
bool ConvolveForward(const Lines& lines, Channels<T> x, T* w, T* y, Range pixels, const Chain<T>& chain) {
    [[maybe_unused]] const bool takesChain = chain && x.count % Simd<T>::kLanes == 0;
    if constexpr (std::is_same_v<T, float>)
        for (const auto slide : {&SlidingWindows<T, 3, 1>::Convolve, &SlidingWindows<T, 3, 2>::Convolve,
                                 &SlidingWindows<T, 5, 1>::Convolve, &SlidingWindows<T, 5, 2>::Convolve,
                                 &SlidingWindows<T, 7, 1>::Convolve})
            if (slide(lines, x, w, y, pixels, takesChain ? chain : Chain<T>{})) return takesChain;
    DepthwiseLoops<T>::template Convolve<typename DepthwiseLoops<T>::Forward>(lines, x, w, y, pixels);
    return false;
}

template <typename T>
ConvolutionLoops<T> LoopsFor() {
    using Columns = ColumnLoops<T>;
    using Depthwise = DepthwiseLoops<T>;
    return {&Columns::Im2col, &Columns::Col2im, &ConvolveForward<T>,
            &Depthwise::template Convolve<typename Depthwise::Data>,
            &Depthwise::template Convolve<typename Depthwise::Filter>};
}

std::tuple<ConvolutionLoops<float>, ConvolutionLoops<double>> AllConvolutionLoops() {
    return {LoopsFor<float>(), LoopsFor<double>()};
}

}  // namespace CNTK::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace CNTK::backend::cpu {

HWY_EXPORT(AllConvolutionLoops);

template <typename T>
const ConvolutionLoops<T>& BestConvolutionLoops() {
    return detail::Immortal([] { return std::get<ConvolutionLoops<T>>(HWY_DYNAMIC_DISPATCH(AllConvolutionLoops)()); });
}

template const ConvolutionLoops<float>& BestConvolutionLoops();
template const ConvolutionLoops<double>& BestConvolutionLoops();

}  // namespace CNTK::backend::cpu
#endif
