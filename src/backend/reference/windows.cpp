#include "backend/windows.h"

#include <cmath>
#include <limits>

#include "backend/reference/kernels.h"
#include "ir/operands.h"

namespace CNTK::backend::reference {

using namespace ir;

namespace {

void WriteAll(const Tensor& tensor, const std::vector<double>& numbers) {
    for (Index i = 0; i < std::ssize(numbers); ++i) Write(tensor, i, numbers[i]);
}

// The cell of x that holds the window's first NaN or else its first maximum, or kPadding.
Index FirstMaximum(const Tensor& x, const std::vector<Index>& cells) {
    Index best = Windows::kPadding;
    for (const Index cell : cells) {
        if (std::isnan(Read(x, cell))) return cell;
        if (best == Windows::kPadding || Read(x, cell) > Read(x, best)) best = cell;
    }
    return best;
}

}  // namespace

void Run(const ConvolutionOp& op, const Launch& launch) {
    const ConvolutionTensors tensors = ConvolutionTensors::Of(op, launch);
    const auto& [x, w, y] = tensors;
    Windows windows;
    windows.Update(GeometryOf(op, launch));
    const Index channels = tensors.Channels(), maps = tensors.Maps(), groupChannels = channels / op.groups;

    std::vector<double> sums(launch.results[0].Count());
    for (Index yCell = 0; yCell < y.Count(); ++yCell) {
        const Index map = yCell % maps, output = yCell / maps % windows.Outputs(),
                    sample = yCell / maps / windows.Outputs();
        for (Index weight = 0; weight < windows.Taps() * groupChannels; ++weight) {
            const Index input = windows[output][weight % windows.Taps()];
            if (input == Windows::kPadding) continue;
            const Index channel = map / (maps / op.groups) * groupChannels + weight / windows.Taps();
            const Index xCell = channel + channels * (input + windows.Inputs() * sample);
            const Index wCell = weight + windows.Taps() * groupChannels * map;
            switch (op.direction) {
                case ConvolutionOp::Direction::Forward: sums[yCell] += Read(x, xCell) * Read(w, wCell); break;
                case ConvolutionOp::Direction::Data: sums[xCell] += Read(y, yCell) * Read(w, wCell); break;
                case ConvolutionOp::Direction::Filter: sums[wCell] += Read(x, xCell) * Read(y, yCell); break;
            }
        }
    }
    WriteAll(launch.results[0], sums);
}

void Run(const PoolOp& op, const Launch& launch) {
    const Tensor& x = op.backward ? PoolGradientOperands{launch.operands}.x : launch.operands[0];
    const Tensor& y = op.backward ? PoolGradientOperands{launch.operands}.dy : launch.results[0];
    Windows windows;
    windows.Update(GeometryOf(op, launch));
    const Index channels = x.sizes[x.rank - 2];

    std::vector<double> sums(launch.results[0].Count());
    std::vector<Index> cells;
    for (Index yCell = 0; yCell < y.Count(); ++yCell) {
        const Index output = yCell / channels % windows.Outputs(), sample = yCell / channels / windows.Outputs();
        cells.clear();
        for (const Index input : windows[output])
            if (input != Windows::kPadding)
                cells.push_back(yCell % channels + channels * (input + windows.Inputs() * sample));

        double weight = 1;
        if (op.kind != PoolOp::Kind::Max)
            weight /= static_cast<double>(AverageDivisor(op, windows[output]));
        else if (!cells.empty())
            cells.assign(1, FirstMaximum(x, cells));
        else if (!op.backward)
            sums[yCell] = -std::numeric_limits<double>::infinity();

        for (const Index cell : cells)
            sums[op.backward ? cell : yCell] += weight * (op.backward ? Read(y, yCell) : Read(x, cell));
    }
    WriteAll(launch.results[0], sums);
}

}  // namespace CNTK::backend::reference
