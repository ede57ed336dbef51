// Pooling over regions of interest.
#include <algorithm>
#include <cmath>

#include "ops/onnx/node.h"
#include "ops/shape/picks.h"

namespace CNTK::imported {
namespace {

constexpr Index kMaxSamplesAcross = 256;

Results RegionsPooled(Node& node) {
    const Value x = node.Ranked(0, 4, 4), regions = node.Wide(1);
    const Integers bins = node.List(L"pooled_shape");
    if (bins.size() != 2 || bins[0] < 1 || bins[1] < 1 || regions.Rank() != 2)
        Reject("it needs two sizes above 0, and a list of regions.");
    const Dim& count = regions[1];
    const Value images = Take(x, 0, InRange(Trunc(At(regions, 1, 0)), x[3]));
    const Value corners = Floor(View(Cut(regions, 1, 1, 4), {count, 1, 4}) * node.Float(L"spatial_scale", 1) + 0.5);
    const Value y =
        ops::PickElements(images, {bins[1], bins[0], x[2], 1, count}, ir::table::RegionMaxima{}, {images, corners});
    return View(y, {count, x[2], bins[0], bins[1]});
}

// For RoiAlign, the cells that one bin samples along one axis, with their weights, two for each sample.
std::vector<std::pair<Index, double>> BinTaps(double start, double length, Index samples, Index size) {
    std::vector<std::pair<Index, double>> taps;
    for (Index sample = 0; sample < samples; ++sample) {
        const double at = start + (static_cast<double>(sample) + 0.5) * length / static_cast<double>(samples);
        const bool isNear = at >= -1 && at <= static_cast<double>(size);
        const double inside = isNear ? std::clamp(at, 0.0, static_cast<double>(size - 1)) : 0,
                     share = inside - std::floor(inside);
        taps.emplace_back(static_cast<Index>(inside), isNear ? 1 - share : 0);
        taps.emplace_back(std::min(static_cast<Index>(inside) + 1, size - 1), isNear ? share : 0);
    }
    return taps;
}

struct Aligning {
    double scale, offset;
    Index samples;
    bool takesMaximum;

    // Axis 0 is across.
    auto Taps(const ir::HostCall& call, Index region, int axis, Index bin, Index bins) const {
        const double* corners = &call.In<double>(1)[4 * region];
        const double side = (corners[axis + 2] - corners[axis]) * scale;
        const double length = (offset == 0 ? std::max(side, 1.0) : side) / static_cast<double>(bins);
        const Index count = samples > 0 ? samples : detail::ConvertElement<Index>(std::ceil(length));
        if (count > kMaxSamplesAcross)
            call.Reject(fmt::format("a bin may be at most {} samples across.", kMaxSamplesAcross));
        return BinTaps(corners[axis] * scale - offset + static_cast<double>(bin) * length, length, count,
                       call.Operand(0).sizes[axis]);
    }

    void operator()(ir::HostCall& call) const {
        const ir::Tensor result = call.Result(0);
        const auto &image = call.Operand(0).sizes, &sizes = result.sizes;
        for (Index i = 0; i < result.Count(); ++i) {
            const Index plane = i / (sizes[0] * sizes[1]), region = plane / sizes[2];
            const Index first =
                (static_cast<Index>(call.In<double>(2)[region]) * image[2] + plane % sizes[2]) * image[0] * image[1];
            const auto across = Taps(call, region, 0, i % sizes[0], sizes[0]),
                       down = Taps(call, region, 1, i / sizes[0] % sizes[1], sizes[1]);
            double sum = 0, most = across.empty() || down.empty() ? 0 : -kInfinity;
            for (const auto& [row, rowWeight] : down) {
                for (const auto& [column, weight] : across) {
                    const double term = rowWeight * weight * call.In<double>(0)[first + row * image[0] + column];
                    sum += term;
                    most = std::max(most, term);
                }
            }
            result.As<double>()[i] =
                takesMaximum ? most : sum / std::max(1.0, static_cast<double>(across.size() * down.size()) / 4);
        }
    }
};

Results RegionsAligned(Node& node) {
    const Value x = node.Ranked(0, 4, 4), images = InRange(node.Wide(2), x[3]);
    const Dim count = Product(images.Dims());
    node.RequireAtLeast(x[0] * x[1], 1, "the number of its image's cells");
    const bool isCentred = node.spec.opset >= 16 && node.Choice(L"coordinate_transformation_mode",
                                                                {L"half_pixel", L"output_half_pixel"}) == L"half_pixel";
    const Aligning aligning{node.Float(L"spatial_scale", 1), isCentred ? 0.5 : 0, node.Whole(L"sampling_ratio", 0),
                            node.Choice(L"mode", {L"avg", L"max"}) == L"max"};
    return OnHost(node, {x, View(node[1], {count, 4}), images},
                  {{count, x[2], node.Positive(L"output_height", 1), node.Positive(L"output_width", 1)}}, aligning)[0];
}

}  // namespace

Rules RegionRules() { return {{L"MaxRoiPool", RegionsPooled}, {L"RoiAlign", RegionsAligned}}; }

}  // namespace CNTK::imported
