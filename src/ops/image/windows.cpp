#include "ops/image/windows.h"

namespace CNTK::ops {

using detail::OpContext;

namespace {

// Keeps the product of any two such numbers within 64 bits.
constexpr size_t kMaxExtent = size_t{1} << 30;

std::vector<size_t> ReadSizes(const OpContext& op, const wchar_t* key, size_t windowRank, size_t rank, size_t least) {
    const NDShape given = op.Get(key, NDShape());
    for (const size_t size : given.Dimensions())
        if (size < least || size > kMaxExtent)
            op.Reject("each entry of its {} {} must lie between {} and {}.", detail::Utf8(key), given, least,
                      kMaxExtent);
    return Extended(given.Dimensions(), windowRank, rank, least);
}

bool IsBelow(const ir::Dim& size, ir::Index limit) { return size.IsConstant() && size.Constant() < limit; }

bool IsAbsurd(const ir::Dim& size) { return size.IsConstant() && std::cmp_greater(size.Constant(), kMaxExtent); }

}  // namespace

ir::Dim Slide::PositionsOver(const ir::Dim& cells) const {
    const ir::Dim travel = autoPad ? cells - 1 : cells + lowerPad + upperPad - Span();
    return FloorDivide(roundsUp ? travel + stride - 1 : travel, stride) + 1;
}

ir::Dim Slide::SizeFor(const ir::Dim& count) const {
    return (count - 1) * stride + (autoPad ? 1 : Span() - lowerPad - upperPad);
}

ir::Dim Slide::Lower() const {
    if (!autoPad) return lowerPad;
    const ir::Dim centre = FloorDivide(Span() - 1, 2);
    if (stride <= 2) return centre;
    // The windows' centres sit in the middle of the axis: both ends get half of what is left over, or lacking.
    const ir::Dim leftOver = size - SizeFor(positions);
    return roundsUp ? centre + FloorDivide(0 - leftOver, 2) : centre - FloorDivide(leftOver, 2);
}

Slides ReadSlides(const OpContext& op, const ir::Shape& image, const ir::Shape& window, size_t windowRank) {
    const size_t rank = image.size();
    const std::vector<size_t> strides = ReadSizes(op, L"strides", windowRank, rank, 1),
                              dilations = ReadSizes(op, L"dilation", windowRank, rank, 1),
                              lowerPads = ReadSizes(op, L"lowerPad", windowRank, rank, 0),
                              upperPads = ReadSizes(op, L"upperPad", windowRank, rank, 0);
    const std::vector<bool> autoPads = Extended(op.List<bool>(L"autoPadding"), windowRank, rank, false);
    if (strides.size() > rank)
        op.Reject("its strides {} are for more than the {} axes of its image.", NDShape(strides), rank);

    Slides slides;
    for (size_t axis = 0; axis < rank; ++axis) {
        if (IsBelow(window[axis], 1)) op.Reject("its window has size 0 along axis {}.", axis);
        if (IsAbsurd(window[axis]) || IsAbsurd(image[axis]))
            op.Reject("along axis {}, its window and its image may have at most {} cells.", axis, kMaxExtent);
        Slide slide{.window = window[axis],
                    .stride = static_cast<ir::Index>(strides[axis]),
                    .dilation = static_cast<ir::Index>(dilations[axis]),
                    .lowerPad = static_cast<ir::Index>(lowerPads[axis]),
                    .upperPad = static_cast<ir::Index>(upperPads[axis]),
                    .autoPad = autoPads[axis],
                    .roundsUp = op.Get(L"ceilOutDim", false),
                    .size = image[axis]};
        slide.positions = slide.PositionsOver(slide.size);
        slides.push_back(std::move(slide));
    }
    return slides;
}

void CheckFit(const OpContext& op, const Slides& slides) {
    for (size_t axis = 0; axis < slides.size(); ++axis) {
        const Slide& slide = slides[axis];
        if (IsBelow(slide.size, 1)) op.Reject("its image has no cells along axis {}.", axis);
        if (!slide.autoPad && IsBelow(slide.size - slide.SizeFor(1), 0))
            op.Reject("along axis {}, its window spans {} cells, but its image has only {}, padding included.", axis,
                      slide.Span().Text(), (slide.size + slide.lowerPad + slide.upperPad).Text());
        const bool hasPads = !slide.autoPad && slide.lowerPad + slide.upperPad > 0;
        if (hasPads && IsBelow(slide.SizeFor(slide.positions) + slide.upperPad - slide.size, 0))
            op.Reject("with its padding along axis {}, the last window must reach the image's last cell.", axis);
    }
}

void RequireFit(const LowerContext& op, const Slides& slides) {
    for (size_t axis = 0; axis < slides.size(); ++axis) {
        const Slide& slide = slides[axis];
        for (const ir::Dim& least : {ir::Dim(1), slide.SizeFor(1)})
            op.Program().Require(ir::Requirement::Kind::AtLeast, slide.size, least,
                                 fmt::format("to hold a window, the size of axis {} of its image", axis));
    }
}

ir::Shape Symbolic(const NDShape& shape, size_t firstSymbol) {
    ir::Shape sizes;
    for (const size_t size : shape.Dimensions())
        sizes.push_back(IsBound(size) ? ir::Dim(size) : ir::Dim::Symbol(firstSymbol + sizes.size()));
    return sizes;
}

NDShape Concrete(const ir::Shape& sizes, const NDShape& source) {
    NDShape shape(sizes.size(), NDShape::FreeDimension);
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
        if (sizes[axis].IsConstant())
            shape[axis] = sizes[axis].Constant();
        else if (source[axis] == NDShape::InferredDimension)
            shape[axis] = NDShape::InferredDimension;
    }
    return shape;
}

ir::Shape WindowSizes(const Slides& slides) {
    ir::Shape sizes;
    for (const Slide& slide : slides)
        sizes.insert(sizes.end(),
                     {slide.size, slide.positions, slide.window, slide.stride, slide.dilation, slide.Lower()});
    return sizes;
}

}  // namespace CNTK::ops
