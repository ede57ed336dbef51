// Max pooling of regions of interest.
#include <algorithm>
#include <cmath>

#include "cntk/ops/convolution.h"
#include "ops/family.h"
#include "ops/shape/picks.h"

namespace CNTK {

using namespace ops;

namespace {

constexpr ir::Index kCorners = 4;

// Far outside any image, and small enough to multiply by a number of bins.
constexpr double kMaxCoordinate = 1 << 30;
constexpr size_t kMaxBins = 1 << 16;

// Early files have neither a scale nor a type.
double SpatialScale(const detail::OpContext& op) { return op.Get(L"spatialScale", 1.0 / 16); }

Shapes InferRoiPooling(const InferContext& op) {
    const NDShape &image = op.Shape(0), &regions = op.Shape(1), &bins = op.Get<NDShape>(L"roiOutputShape");
    if (op.Get(L"poolingType", size_t{0}) != static_cast<size_t>(PoolingType::Max))
        op.Reject("only max pooling is defined on regions.");
    if (bins.Rank() != 2 || std::min(bins[0], bins[1]) == 0 || std::max(bins[0], bins[1]) > kMaxBins)
        op.Reject("its outputShape {} must be a width and a height, from 1 to {}.", bins, kMaxBins);
    if (!std::isfinite(SpatialScale(op))) op.Reject("its spatialScale must be finite.");
    if (image.Rank() != 3) op.Reject("{} must be [width x height x channels].", Describe(op.Operand(0)));
    if (regions.Rank() != 2 || (IsBound(regions[0]) && regions[0] != kCorners))
        op.Reject("{} must be [4 x regions].", Describe(op.Operand(1)));
    return bins.AppendShape({image[2], regions[1]});
}

struct Interval {
    ir::Index begin, end;
};

// Splits the pixels from `first` to `last` into bins, which are then clipped to the image.
std::vector<Interval> Bins(double first, double last, ir::Index count, ir::Index imageSize) {
    const auto pixel = [](double x) { return std::llround(std::clamp(x, -kMaxCoordinate, kMaxCoordinate)); };
    const ir::Index start = pixel(first), size = std::max<ir::Index>(pixel(last) - start + 1, 1);
    const auto clipped = [&](ir::Index offset) { return std::clamp<ir::Index>(start + offset, 0, imageSize); };
    std::vector<Interval> bins;
    bins.reserve(count);
    for (ir::Index bin = 0; bin < count; ++bin)
        bins.push_back({clipped(bin * size / count), clipped(((bin + 1) * size + count - 1) / count)});
    return bins;
}

// The first maximum in a rectangle of the plane that starts at `plane`, or -1 if the rectangle is empty.
ir::Index FirstMaximum(std::span<const double> image, ir::Index plane, ir::Index width, Interval columns,
                       Interval rows) {
    ir::Index best = -1;
    for (ir::Index row = rows.begin; row < rows.end; ++row)
        for (ir::Index column = columns.begin; column < columns.end; ++column)
            if (const ir::Index cell = plane + row * width + column; best < 0 || image[cell] > image[best]) best = cell;
    return best;
}

// From the images and the regions' corners in pixels, to the element of its image that each bin takes.
void FindMaxima(ir::HostCall& call) {
    const std::span<const double> images = call.In<double>(0), corners = call.In<double>(1);
    if (std::ranges::any_of(corners, [](double corner) { return std::isnan(corner); }))
        call.Reject("a corner of one of its regions is not a number.");
    const auto& imageSizes = call.Operand(0).sizes;
    const auto& resultSizes = call.Result(0).sizes;
    const ir::Index width = imageSizes[0], height = imageSizes[1], channels = imageSizes[2];

    auto next = call.Out<ir::Index>().begin();
    for (ir::Index region = 0; region < std::ssize(corners) / kCorners; ++region) {
        const std::span<const double> box = corners.subspan(region * kCorners, kCorners);
        const std::vector<Interval> across = Bins(box[0], box[2], resultSizes[0], width),
                                    down = Bins(box[1], box[3], resultSizes[1], height);
        const std::span<const double> image = images.subspan(region / resultSizes[3] * channels * height * width);
        for (ir::Index channel = 0; channel < channels; ++channel)
            for (const Interval rows : down)
                for (const Interval columns : across)
                    *next++ = FirstMaximum(image, channel * height * width, width, columns, rows);
    }
}

Lowered LowerRoiPooling(LowerContext& op) {
    const ir::Dim rows = Stretch(op.Matched(0).Rows(), op.Matched(1).Rows());
    const auto perRow = [&](const ir::Value& x) { return ir::Broadcast(x, ir::Append(ir::Leading(x.Dims()), rows)); };
    const ir::Value images = perRow(op.Input(0)), corners = perRow(op.Input(1) * SpatialScale(op));
    op.RequireEqual(corners[0], kCorners, "the number of coordinates of a region");
    const ir::Shape result =
        ir::Join(DimsOf(op.Get<NDShape>(L"roiOutputShape")), ir::Shape{images[2], corners[1], rows});

    return PickElements(images, result, {"region-maxima", {images, corners}, {}, FindMaxima});
}

constexpr OpDef kRoiPooling{
    .name = L"ROIPooling", .fileCode = 47, .arity = {2}, .infer = InferRoiPooling, .lower = LowerRoiPooling};

}  // namespace

Family ops::RegionOps() { return {&kRoiPooling}; }

FunctionPtr ROIPooling(const Variable& operand, const Variable& regions, PoolingType type, const NDShape& outputShape,
                       double spatialScale, const std::wstring& name) {
    return BinaryPrimitive(kRoiPooling, operand, regions,
                           Attributes(L"poolingType", static_cast<size_t>(type), L"roiOutputShape", outputShape,
                                      L"spatialScale", spatialScale),
                           name);
}

}  // namespace CNTK
