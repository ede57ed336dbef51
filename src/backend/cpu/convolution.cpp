// Convolution: by Winograd's method where that is good, and otherwise as a matrix product with each
// window unrolled into a column.
#include <algorithm>

#include "backend/cpu/gemm.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/winograd.h"
#include "backend/parallel.h"
#include "backend/windows.h"

namespace CNTK::backend::cpu {

using namespace ir;
using Pass = ConvolutionOp::Pass;

namespace {

// The unrolled windows of one product stay in the second-level cache.
constexpr Index kUnrolledElements = Index{48} * 1024;

template <typename T>
class UnrolledConvolution {
public:
    UnrolledConvolution(const ConvolutionOp& op, const Windows& windows, const Launch& launch)
        : m_op(op),
          m_windows(windows),
          m_tensors(ConvolutionTensors::Of(op, launch)),
          m_channels(m_tensors.Channels()),
          m_groupChannels(m_channels / op.groups),
          m_groupMaps(m_tensors.Maps() / op.groups),
          m_depth(windows.Taps() * m_groupChannels) {}

    void Run(const Tensor& result, int threads) const {
        const Index samples = m_tensors.Samples(), weights = m_tensors.w.Count();
        const int shares =
            ThreadsFor(m_tensors.y.Count() * m_depth, static_cast<int>(std::min<Index>(threads, samples)));
        // Each thread sums the filter's gradient over its own samples.
        std::vector<T> partial(m_op.pass == Pass::Filter ? weights * (shares - 1) : 0);
        if (m_op.pass != Pass::Forward) std::fill_n(result.As<T>(), result.Count(), 0);
        RunPieces(shares, shares, [&](Index share) {
            T* w = m_op.pass == Pass::Filter && share > 0 ? &partial[weights * (share - 1)] : m_tensors.w.As<T>();
            const Range own = PartOf(samples, share, shares);
            for (Index sample = own.begin; sample < own.end; ++sample) RunSample(sample, w, shares == 1 ? threads : 1);
        });
        for (Index i = 0; i < std::ssize(partial); i += weights)
            std::transform(&partial[i], &partial[i] + weights, result.As<T>(), result.As<T>(), std::plus());
    }

private:
    void RunSample(Index sample, T* w, int threads) const {
        const Index chunk = std::max<Index>(kUnrolledElements / m_depth, 48), maps = m_tensors.Maps();
        thread_local detail::Memory memory;
        memory.Reserve(chunk * m_depth * sizeof(T));
        for (Index group = 0; group < m_op.groups; ++group) {
            T* x = m_tensors.x.As<T>() + sample * m_windows.Inputs() * m_channels + group * m_groupChannels;
            for (Index first = 0; first < m_windows.Outputs(); first += chunk) {
                T* y = m_tensors.y.As<T>() + (sample * m_windows.Outputs() + first) * maps + group * m_groupMaps;
                RunChunk(x, w + group * m_groupMaps * m_depth, {y, 1, maps},
                         {first, std::min(first + chunk, m_windows.Outputs())}, memory.Data<T>(), threads);
            }
        }
    }

    void RunChunk(T* x, T* w, const Matrix<T>& y, Range outputs, T* unrolled, int threads) const {
        const Index count = outputs.end - outputs.begin;
        const Matrix<const T> filter{w, 1, m_depth}, columns{unrolled, 1, m_depth}, maps{y.data, 1, y.columnStride};
        if (m_op.pass == Pass::Data) {
            Multiply<T>({m_depth, count, m_groupMaps, filter, maps, {unrolled, 1, m_depth}}, threads);
            return ForEachCell(x, outputs, unrolled, [](T& cell, T& pixel) { pixel += cell; });
        }
        std::fill_n(unrolled, count * m_depth, 0);
        ForEachCell(x, outputs, unrolled, [](T& cell, const T& pixel) { cell = pixel; });
        if (m_op.pass == Pass::Forward)
            return Multiply<T>({m_groupMaps, count, m_depth, filter.Transposed(), columns, y}, threads);
        Multiply<T>({m_depth, m_groupMaps, count, columns, maps.Transposed(), {w, 1, m_depth}, filter}, threads);
    }

    // Pairs each cell of the unrolled windows with the element of x that it stands for.
    template <typename Visit>
    void ForEachCell(T* x, Range outputs, T* cell, const Visit& visit) const {
        for (Index output = outputs.begin; output < outputs.end; ++output) {
            for (Index channel = 0; channel < m_groupChannels; ++channel) {
                for (const Index input : m_windows[output]) {
                    if (input != Windows::kPadding) visit(*cell, x[input * m_channels + channel]);
                    ++cell;
                }
            }
        }
    }

    const ConvolutionOp& m_op;
    const Windows& m_windows;
    ConvolutionTensors m_tensors;
    Index m_channels, m_groupChannels, m_groupMaps, m_depth;
};

template <typename T>
class ConvolutionKernel final : public Kernel {
public:
    explicit ConvolutionKernel(const ConvolutionOp& op) : m_op(op), m_winograd(op) {}

    void Prepare(const Launch& launch, bool /*inLoop*/) override { m_geometry = GeometryOf(m_op, launch); }
    bool IsReentrant() const override { return false; }

    void Run(const Launch& launch) override {
        const Tensor& result = launch.results[0];
        if (result.Count() == 0 || launch.operands[0].Count() == 0 || launch.operands[1].Count() == 0) {
            std::fill_n(result.As<T>(), result.Count(), 0);
        } else if (std::is_same_v<T, float> && m_winograd.Pays(launch, m_geometry)) {
            m_winograd.Run(launch, m_geometry);
        } else {
            m_windows.Update(m_geometry);
            UnrolledConvolution<T>(m_op, m_windows, launch).Run(result, launch.threads);
        }
    }

private:
    const ConvolutionOp& m_op;
    Geometry m_geometry;
    WinogradConvolution m_winograd;
    Windows m_windows;
};

}  // namespace

std::unique_ptr<Kernel> Compile(const ConvolutionOp& op, const Type& first) {
    return MakeKernel<ConvolutionKernel>(first.element, op);
}

}  // namespace CNTK::backend::cpu
