// Picks a method for each launch of a convolution, and has what the methods share.
#include "backend/cpu/convolution.h"

#include <algorithm>

#include "backend/cpu/kernels.h"
#include "backend/cpu/launch_sizes.h"
#include "backend/cpu/map_loops.h"
#include "backend/cpu/scratch.h"
#include "backend/cpu/winograd.h"

namespace CNTK::backend::cpu {

using namespace ir;

namespace {

// From the outputs back to the inputs, for strides of 1.
Geometry Flipped(Geometry geometry) {
    std::swap(geometry.input, geometry.output);
    for (size_t axis = 0; axis < geometry.padding.size(); ++axis)
        geometry.padding[axis] = (geometry.window[axis] - 1) * geometry.dilations[axis] - geometry.padding[axis];
    return geometry;
}

template <typename T>
class ConvolutionKernel final : public FusibleKernel {
public:
    ConvolutionKernel(const ConvolutionOp& op, bool isTrained) : m_op(op), m_winograd(op, isTrained) {}

    void Prepare(const Launch& launch, bool /*inLoop*/) override {
        m_sizes.IfChanged(launch, [&] {
            m_geometry = GeometryOf(m_op, launch);
            m_method = Choose(launch);
            if (m_method == Method::None || m_method == Method::Winograd) return;
            m_lines.Update(m_method == Method::FlippedDepthwise ? Flipped(m_geometry) : m_geometry);
        });
    }
    bool IsReentrant() const override { return false; }

    void RunWith(const Launch& launch, const Epilogue& epilogue) override {
        const auto [x, w, y] = ConvolutionTensors::Of(m_op, launch);
        switch (m_method) {
            case Method::None:
                std::fill_n(launch.results[0].As<T>(), launch.results[0].Count(), 0);
                return epilogue.ApplyToAll(launch.threads);
            case Method::Winograd: return m_winograd.Run(launch, m_geometry, epilogue);
            case Method::Depthwise:
                return ConvolveDepthwise<T>({m_op, {x, w, y}, m_lines, m_depthwiseFilter, epilogue, launch.threads});
            case Method::FlippedDepthwise:
                return ConvolveDepthwiseFlipped<T>(
                    {m_op, {y, w, x}, m_lines, m_depthwiseFilter, epilogue, launch.threads});
            case Method::Im2col:
                return ConvolveByIm2col<T>({m_op, {x, w, y}, m_lines, m_packedFilter, epilogue, launch.threads});
        }
    }

private:
    enum class Method { None, Winograd, Depthwise, FlippedDepthwise, Im2col };

    Method Choose(const Launch& launch) {
        const ConvolutionTensors tensors = ConvolutionTensors::Of(m_op, launch);
        if (tensors.x.Count() == 0 || tensors.w.Count() == 0 || tensors.y.Count() == 0) return Method::None;
        if (std::is_same_v<T, float> && m_winograd.Plan(launch, m_geometry)) return Method::Winograd;
        if (m_op.groups == 1 || tensors.Channels() != m_op.groups || tensors.Maps() != m_op.groups)
            return Method::Im2col;
        const bool flips = m_op.direction == ConvolutionOp::Direction::Data &&
                           std::ranges::count(m_op.strides, 1) == std::ssize(m_op.strides);
        return flips ? Method::FlippedDepthwise : Method::Depthwise;
    }

    const ConvolutionOp& m_op;
    LaunchSizes m_sizes;
    Geometry m_geometry;
    Method m_method = Method::None;
    Lines m_lines;
    WinogradConvolution m_winograd;
    DerivedWeights m_depthwiseFilter{"depthwise filter"}, m_packedFilter{"packed filter"};
};

}  // namespace

std::unique_ptr<FusibleKernel> Compile(const ConvolutionOp& op, const Type& first, bool isTrained) {
    return MakeKernel<ConvolutionKernel, FusibleKernel>(first.element, op, isTrained);
}

template <typename T>
void SumPieces(Index pieces, int threads, Index count, T* total, const std::function<void(Index, T*)>& add) {
    // Pieces that shared a cache line would take it from each other all the time.
    const Index stride = DivideUp(count, kCacheLineBytes) * kCacheLineBytes;
    const Scratch<T> others((pieces - 1) * stride);
    const auto sumsOf = [&](Index piece) { return piece == 0 ? total : others.Data() + (piece - 1) * stride; };
    RunPieces(pieces, threads, [&](Index piece) {
        std::fill_n(sumsOf(piece), count, 0);
        add(piece, sumsOf(piece));
    });
    ParallelRanges(count, pieces - 1, threads, [&](Range range) {
        for (Index piece = 1; piece < pieces; ++piece)
            std::transform(total + range.begin, total + range.end, sumsOf(piece) + range.begin, total + range.begin,
                           std::plus());
    });
}

template <typename T>
void TransposeEach(const T* from, Index rows, Index columns, Index count, T* to, int threads) {
    ParallelFor(count, rows * columns, threads, [&](Index matrix) {
        const Index first = matrix * rows * columns;
        BestMapLoops<T>().copy({from + first, 1, rows}, {rows, columns}, {to + first, columns, 1});
    });
}

template void SumPieces(Index, int, Index, float*, const std::function<void(Index, float*)>&);
template void SumPieces(Index, int, Index, double*, const std::function<void(Index, double*)>&);
template void TransposeEach(const float*, Index, Index, Index, float*, int);
template void TransposeEach(const double*, Index, Index, Index, double*, int);

}  // namespace CNTK::backend::cpu
