// The nodes that slide a window over an image.
#include <climits>
#include <cmath>

#include "cntk/ops/convolution.h"
#include "core/platform/floating_point.h"
#include "serialize/legacy/nodes.h"

namespace CNTK::legacy {
namespace {

struct Geometry {
    NDShape kernel, strides;
    std::vector<bool> sharing = {true}, autoPadding = {false};
    NDShape lowerPad = {0}, upperPad = {0};
    bool isMax = false;
    size_t temporaryLimit = 0;
    bool isTransposed = false;
    NDShape output = {0};
    bool roundsUp = false, includesPadding = false;

    /// A list repeats its last entry across the kernel, and takes the image's other axes from `beyond`.
    template <typename T>
    std::vector<T> Grown(std::vector<T> list, const std::vector<T>& beyond) const {
        if (list.empty()) Fail("it is damaged: a list in its geometry is empty.");
        list.resize(kernel.Rank(), T{list.back()});
        while (list.size() < beyond.size()) list.push_back(beyond[list.size()]);
        return list;
    }
    NDShape Grown(const NDShape& list, const NDShape& beyond) const {
        return Grown(list.Dimensions(), beyond.Dimensions());
    }

    /// What convolution and pooling have in common. `beyond` has the strides of the axes that the kernel lacks.
    Dictionary SlidingAttributes(const NDShape& beyond) const {
        const NDShape zeros(beyond.Rank(), 0);
        return Attributes(L"strides", Grown(strides, beyond), L"autoPadding",
                          ToList(Grown(autoPadding, std::vector(beyond.Rank(), false))), L"lowerPad",
                          Grown(lowerPad, zeros), L"upperPad", Grown(upperPad, zeros));
    }
};

bool ReadIsMax(Reader& in) { return in.Get<int>() == 1; }

Geometry ReadGeometry(Reader& in) {
    const NDShape kernel = in.Shape();
    in.Shape();  // The count of maps, which the weights have too.
    Geometry geometry{kernel, in.Shape(), in.List<bool>(), in.List<bool>(), in.Shape(), in.Shape(), ReadIsMax(in)};
    RequirePlanarLayout(in.Get<int>());
    geometry.temporaryLimit = in.Get<size_t>();
    geometry.isTransposed = in.Since(9, false);
    if (in.version >= 20) geometry.output = in.Shape();
    geometry.roundsUp = in.Since(21, false);
    geometry.includesPadding = in.Since(23, false);
    return geometry;
}

NDShape ReadPair(Reader& in) { return {in.Get<size_t>(), in.Get<size_t>()}; }

Geometry ReadEarlyGeometry(Reader& in) {
    Geometry geometry{ReadPair(in), ReadPair(in)};
    in.Skip(sizeof(std::uint32_t));
    RequirePlanarLayout(in.Get<int>());
    geometry.autoPadding = {in.Get<bool>()};
    geometry.temporaryLimit = in.Get<size_t>();
    return geometry;
}

size_t PoolingCode(bool isMax) { return static_cast<size_t>(isMax ? PoolingType::Max : PoolingType::Average); }

Dictionary PoolingAttributes(const Geometry& geometry, const wchar_t* windowKey, const Variable& image) {
    const NDShape ones(image.Shape().Rank(), 1);
    Dictionary attributes = geometry.SlidingAttributes(ones);
    attributes.Add(windowKey, geometry.Grown(geometry.kernel, ones), L"poolingType", PoolingCode(geometry.isMax));
    return attributes;
}

// CNTK's own export leaves the groups out. They show in a kernel that neither spans the channels nor moves along them.
size_t GroupsOf(const Geometry& geometry, const NDShape& kernel, const NDShape& image) {
    if (geometry.isTransposed || image.Rank() < 2 || kernel.Rank() != image.Rank()) return 1;
    const size_t axis = image.Rank() - 1, channels = image[axis];
    const bool stays = geometry.Grown(geometry.strides, image)[axis] == channels &&
                       !geometry.Grown(geometry.autoPadding, std::vector(image.Rank(), false))[axis];
    return stays && kernel[axis] > 0 && channels % kernel[axis] == 0 ? channels / kernel[axis] : 1;
}

Recipe PoolingWith(const Geometry& geometry) {
    return {[=](Site& site) {
        Dictionary attributes = PoolingAttributes(geometry, L"poolingWindowShape", site.Operand(0));
        attributes.Add(L"ceilOutDim", geometry.roundsUp, L"includePad", geometry.includesPadding);
        return site.Make(Op::Pooling, attributes);
    }};
}

}  // namespace

void RequirePlanarLayout(int layout) {
    if (layout != 1) Fail("it keeps its images with the channels first, a layout that has no version 2 form.");
}

Recipe ReadConvolution(Reader& in) {
    Geometry geometry = in.version >= 5 ? ReadGeometry(in) : ReadEarlyGeometry(in);
    if (in.Since(5, true) && geometry.kernel.Rank() > 2) geometry.kernel = geometry.kernel.SubShape(0, 2);
    const NDShape dilation = in.version >= 18 ? in.Shape() : NDShape{1};
    return {[=](Site& site) {
        const NDShape weights = site.Operand(0).Shape(), image = site.Operand(1).Shape();
        const NDShape kernel = geometry.Grown(geometry.kernel, image);
        detail::RequireUsableShape(kernel);
        if (weights.Rank() == 2 && weights[1] == detail::SizeOrUnbound(kernel))
            site.ReshapeWeights(kernel.AppendShape({weights[0]}));

        Dictionary attributes = geometry.SlidingAttributes(image);
        attributes.Add(L"sharing", ToList(geometry.Grown(geometry.sharing, std::vector(image.Rank(), true))),
                       L"dilation", geometry.Grown(dilation, NDShape(image.Rank(), 1)), L"transpose",
                       geometry.isTransposed, L"outputShape", geometry.output, L"maxTempMemSizeInSamples",
                       geometry.temporaryLimit);
        if (const size_t groups = GroupsOf(geometry, kernel, image); groups > 1 && !site.uid.empty())
            attributes.Add(L"groups", groups);
        return site.Make(Op::Convolution, attributes);
    }};
}

Recipe ReadPooling(Reader& in) { return PoolingWith(ReadGeometry(in)); }

Recipe ReadUnpooling(Reader& in) {
    Geometry geometry = ReadGeometry(in);
    geometry.isMax = true;
    return {[=](Site& site) {
        return site.Make(Op::Unpooling, PoolingAttributes(geometry, L"unpoolingWindowShape", site.Operand(1)));
    }};
}

Recipe ReadPlanePooling(Reader& in, bool isMax) {
    const size_t width = in.Get<std::uint32_t>();
    RequirePlanarLayout(in.Get<int>());
    return PoolingWith({.kernel = {width, in.Get<size_t>()}, .strides = ReadPair(in), .isMax = isMax});
}

Recipe ReadRegionPooling(Reader& in) {
    const NDShape shape = in.Shape();
    const bool isMax = in.version < 26 || ReadIsMax(in);
    return Plain(Op::ROIPooling, Attributes(L"roiOutputShape", shape, L"poolingType", PoolingCode(isMax),
                                            L"spatialScale", in.Since(26, 1.0 / 16)));
}

Recipe ReadCrop(Reader& in) {
    const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
    // A node that has yet to derive its offsets from the graph stores numbers that cannot be any.
    std::vector<size_t> offsets;
    for (const double offset : {in.Get<double>(), in.Get<double>()})
        if (offset >= 0 && offset <= INT_MAX) offsets.push_back(static_cast<size_t>(offset));
    return {[=](Site& site) {
        const bool areGiven = offsets.size() == 2 && site.operands.size() == 2;
        return site.Make(Op::Crop, areGiven ? Attributes(L"offset", ToList(offsets)) : Dictionary());
    }};
}

}  // namespace CNTK::legacy
