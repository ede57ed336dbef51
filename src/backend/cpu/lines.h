// A convolution's geometry, seen as lines of pixels along axis 0. In a channels-last image a line is contiguous, so the
// kernels work out what is padding once per line rather than once per tap.
#pragma once

#include <span>
#include <vector>

#include "backend/parallel.h"
#include "backend/windows.h"

namespace CNTK::backend::cpu {

class Lines {
public:
    /// Does nothing if the geometry is the same as before.
    void Update(const Geometry& geometry);

    /// Along axis 0, in pixels.
    ir::Index inputWidth = 1, outputWidth = 1, windowWidth = 1, stride = 1, dilation = 1, padding = 0;
    /// The other axes: which of a sample's input lines each line of a window reads, for each output line.
    Windows across;

    ir::Index Taps() const { return windowWidth * across.Taps(); }
    /// Of one sample, in pixels.
    ir::Index Inputs() const { return inputWidth * across.Inputs(); }
    ir::Index Outputs() const { return outputWidth * across.Outputs(); }
    /// Whether each output pixel reads just the input pixel in its own place.
    bool IsPointwise() const { return m_isPointwise; }

    /// Where along the input line a tap of the window at `x` lies.
    ir::Index InputAt(ir::Index x, ir::Index tap) const { return x * stride - padding + tap * dilation; }

    /// Adjacent windows of one output line, which have padding in the same places.
    struct Run {
        Range x;
        Range taps;                             ///< Those along the line that are not padding.
        ir::Index firstInputLine;               ///< That of its sample, counting through the batch.
        std::span<const ir::Index> inputLines;  ///< From there, or Windows::kPadding.
    };

    /// Calls `visit(run)` for the output pixels in a range, which counts through the batch.
    template <typename Visit>
    void ForEachRun(Range pixels, const Visit& visit) const {
        for (ir::Index line = pixels.begin / outputWidth; line * outputWidth < pixels.end; ++line) {
            const ir::Index first = line * outputWidth, end = std::min(pixels.end - first, outputWidth);
            Run run{{}, {}, line / across.Outputs() * across.Inputs(), across[line % across.Outputs()]};
            for (ir::Index x = std::max<ir::Index>(pixels.begin - first, 0); x < end; x = run.x.end) {
                run.x = {x, std::min(m_endOfRun[x], end)};
                run.taps = m_tapsAt[x];
                visit(run);
            }
        }
    }

    /// The output pixels whose windows may reach into a range of input lines. Both count through the batch.
    Range OutputsReaching(Range inputLines) const;

private:
    Geometry m_geometry;
    bool m_isPointwise = true;
    std::vector<Range> m_tapsAt = {{0, 1}};  // By x, as is the next.
    std::vector<ir::Index> m_endOfRun = {1};
};

}  // namespace CNTK::backend::cpu
