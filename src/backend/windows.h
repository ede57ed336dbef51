// The geometry of convolution and pooling, for any number of spatial axes.
#pragma once

#include <span>
#include <vector>

#include "backend/backend.h"

namespace CNTK::backend {

/// Sizes of the spatial axes. Output position o reads the inputs o * stride - padding + tap * dilation.
struct Geometry {
    std::vector<ir::Index> input, output, window, strides, dilations, padding;
    bool operator==(const Geometry&) const = default;
};

/// The three tensors of a convolution, whichever of them is the result. x and y are channels-last.
struct ConvolutionTensors {
    const ir::Tensor &x, &w, &y;

    static ConvolutionTensors Of(const ir::ConvolutionOp& op, const Launch& launch);

    ir::Index Samples() const { return x.sizes[x.rank - 1]; }
    ir::Index Channels() const { return x.sizes[x.rank - 2]; }
    ir::Index Maps() const { return y.sizes[y.rank - 2]; }
};

Geometry GeometryOf(const ir::ConvolutionOp& op, const Launch& launch);
Geometry GeometryOf(const ir::PoolOp& op, const Launch& launch);

/// Which input position each tap of each window reads.
class Windows {
public:
    static constexpr ir::Index kPadding = -1;

    /// Does nothing if the geometry is the same as before.
    void Update(Geometry geometry);

    ir::Index Inputs() const { return m_inputs; }
    ir::Index Outputs() const { return m_outputs; }
    ir::Index Taps() const { return m_taps; }
    std::span<const ir::Index> operator[](ir::Index output) const {
        return std::span(m_table).subspan(output * m_taps, m_taps);
    }

private:
    Geometry m_geometry;
    ir::Index m_inputs = 1, m_outputs = 1, m_taps = 1;
    std::vector<ir::Index> m_table = {0};
};

/// What an average over the window divides by.
ir::Index AverageDivisor(const ir::PoolOp& op, std::span<const ir::Index> window);

}  // namespace CNTK::backend
