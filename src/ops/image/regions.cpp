// Max pooling of regions of interest.
#include <algorithm>
#include <cmath>

#include "cntk/ops/convolution.h"
#include "ops/family.h"
#include "ops/shape/picks.h"

namespace CNTK {

using namespace ops;

namespace {

constexpr ir::Index kCorners = ir::table::RegionMaxima::kCoordinates;

// Few enough to multiply by any coordinate.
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

Lowered LowerRoiPooling(LowerContext& op) {
    const ir::Dim rows = Stretch(op.Matched(0).Rows(), op.Matched(1).Rows());
    const auto perRow = [&](const ir::Value& x) { return ir::Broadcast(x, ir::Append(ir::Leading(x.Dims()), rows)); };
    const ir::Value images = perRow(op.Input(0)), corners = perRow(op.Input(1) * SpatialScale(op));
    op.RequireEqual(corners[0], kCorners, "the number of coordinates of a region");
    const ir::Shape result =
        ir::Join(DimsOf(op.Get<NDShape>(L"roiOutputShape")), ir::Shape{images[2], corners[1], rows});

    return PickElements(images, result, ir::table::RegionMaxima{}, {images, corners});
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
