#include <algorithm>

#include "cntk/ops/convolution.h"
#include "ops/image/windows.h"
#include "ops/shape/picks.h"

namespace CNTK {

using namespace ops;
using detail::OpContext;

namespace {

// How much wider than its image a padded window may be. Nothing else bounds the work that an attribute can ask for.
constexpr ir::Index kMaxOverhang = 64;

// Unpooling has the image, and the name of its window, in other places than Pooling.
size_t ImageOperand(const OpContext& op) { return op.Operands().size() - 1; }
const wchar_t* WindowKey(const OpContext& op) {
    return ImageOperand(op) == 0 ? L"poolingWindowShape" : L"unpoolingWindowShape";
}

bool IsMax(const OpContext& op) {
    const size_t type = op.Get<size_t>(L"poolingType");
    if (type > static_cast<size_t>(PoolingType::Average)) op.Reject("there is no pooling type {}.", type);
    return type == static_cast<size_t>(PoolingType::Max);
}

Slides SlidesOver(const OpContext& op, const ir::Shape& image) {
    const auto& given = op.Get<NDShape>(WindowKey(op));
    if (given.HasUnboundDimension() || given.Rank() > image.size() || image.empty())
        op.Reject("its window {} must give a size for some or all of the axes of {}.", given,
                  Describe(op.Operand(ImageOperand(op))));
    ir::Shape window = given.IsUnknown() ? ir::Leading(image) : DimsOf(given);
    const size_t windowRank = window.size();
    window.resize(image.size(), 1);

    Slides slides = ReadSlides(op, image, window, windowRank);
    CheckFit(op, slides);
    for (const Slide& slide : slides) {
        if (given.IsUnknown() && (slide.autoPad || slide.lowerPad + slide.upperPad > 0))
            op.Reject("a window that covers the whole image takes no padding.");
        if (const ir::Dim overhang = slide.window - slide.size;
            overhang.IsConstant() && overhang.Constant() > kMaxOverhang)
            op.Reject("its window {} is far larger than {}.", given, Describe(op.Operand(ImageOperand(op))));
    }
    return slides;
}

NDShape InferPositions(const InferContext& op) {
    const NDShape& image = op.Shape(ImageOperand(op));
    const Slides slides = PoolingSlides(op);
    if (op.Get<NDShape>(WindowKey(op)).IsUnknown())
        if (const NDShape window = image.SubShape(0, image.Rank() - 1); !window.HasUnboundDimension())
            op.Set(WindowKey(op), window);
    return Concrete(Each(slides, &Slide::positions), image);
}

Slides LoweredSlides(const LowerContext& op) {
    Slides slides = SlidesOver(op, ir::Leading(op.Raw(ImageOperand(op)).Dims()));
    RequireFit(op, slides);
    for (const Slide& slide : slides)
        op.Program().Require(ir::Requirement::Kind::AtLeast, slide.size, slide.window - kMaxOverhang,
                             "the size of a pooled axis");
    return slides;
}

// ---- Pooling ----

ir::PoolOp::Kind KindOf(const OpContext& op) {
    using enum ir::PoolOp::Kind;
    if (IsMax(op)) return Max;
    return op.Get(L"includePad", false) ? AverageWithPadding : Average;
}

bool PoolsLastAxis(const Slides& slides) {
    const Slide& last = slides.back();
    return last.window != 1 || last.stride != 1 || last.positions != last.size;
}

// Rounding up may add a window that lies wholly past the edge, and has no maximum or mean. It gets the last cell, by
// repeating that as far as the window.
ir::Value ReachingLastWindow(const ir::Value& x, size_t axis, const Slide& slide, ir::PoolOp::Kind kind) {
    using enum ir::PoolOp::Kind;
    if (!slide.roundsUp || !slide.window.IsConstant()) return x;
    const bool isPadded = slide.autoPad || slide.upperPad > 0;
    const ir::Index window = slide.window.Constant(), reach = slide.stride + (slide.autoPad ? window : slide.upperPad);
    // An earlier window that overhangs must not have the copies in its mean.
    if (reach <= window || kind == AverageWithPadding || (kind == Average && isPadded)) return x;

    const ir::Dim gap = (slide.positions - 1) * slide.stride - slide.Lower() - (slide.size - 1);
    const ir::Index bound = reach + window + slide.lowerPad;
    ir::Shape copies = x.Dims();
    copies[axis] = gap * FloorDivide(gap - 1 + bound, bound);  // The gap, if it is positive.
    return ir::Concat({x, ir::Broadcast(ir::Slice(x, axis, slide.size - 1, 1), copies)}, axis);
}

Lowered LowerPooling(LowerContext& op) {
    Slides slides = LoweredSlides(op);
    const ir::Shape result = Each(slides, &Slide::positions);
    // The kernel leaves a channel axis alone, so an image whose every axis is pooled gets one.
    if (slides.size() < 2 || PoolsLastAxis(slides)) slides.emplace_back();
    ir::Value x = WithSample(op.Input(0), Each(slides, &Slide::size));
    for (size_t axis = 0; axis < slides.size(); ++axis) x = ReachingLastWindow(x, axis, slides[axis], KindOf(op));
    const ir::Shape pooled = ir::Append(Each(slides, &Slide::positions), x.Dims().back());
    slides.pop_back();
    return WithSample(ir::Pool({KindOf(op), Each(slides, &Slide::stride)}, x, Each(slides, &Slide::Lower),
                               Each(slides, &Slide::window), pooled),
                      result);
}

constexpr OpDef kPooling{
    .name = L"Pooling",
    .fileCode = 17,
    .arity = {1},
    .infer = [](const InferContext& op) -> Shapes {
        KindOf(op);
        return InferPositions(op);
    },
    .lower = LowerPooling,
};

// ---- Unpooling ----

Shapes InferUnpooling(const InferContext& op) {
    if (!IsMax(op)) op.Reject("only max pooling can be undone.");
    const NDShape pooled = InferPositions(op);
    const auto agree = [](size_t a, size_t b) { return a == b || !IsBound(a) || !IsBound(b); };
    if (!std::ranges::equal(pooled.Dimensions(), op.Shape(0).Dimensions(), agree))
        op.Reject("{} pools to {}, which is not the shape of {}.", Describe(op.Operand(1)), pooled,
                  Describe(op.Operand(0)));
    return op.Shape(1);
}

Lowered LowerUnpooling(LowerContext& op) {
    const Slides slides = LoweredSlides(op);
    const ir::Value pooled = op.Input(0), images = op.Input(1);
    for (size_t axis = 0; axis < slides.size(); ++axis)
        op.RequireEqual(pooled[axis], slides[axis].positions,
                        fmt::format("the size of axis {} of the pooled image", axis));
    op.RequireEqual(pooled.Dims().back(), images.Dims().back(), "the number of pooled images");
    return PickElements(pooled, images.Dims(), ir::table::Unpooling{}, {images}, WindowSizes(slides));
}

constexpr OpDef kUnpooling{
    .name = L"Unpooling", .fileCode = 58, .arity = {2}, .infer = InferUnpooling, .lower = LowerUnpooling};

// ---- Building ----

struct Padding {
    std::vector<bool> automatic;
    NDShape lower = {0}, upper = {0};
};

Dictionary WindowAttributes(PoolingType type, const wchar_t* windowKey, const NDShape& window, const NDShape& strides,
                            const Padding& padding) {
    return Attributes(L"poolingType", static_cast<size_t>(type), windowKey, window, L"strides", strides, L"autoPadding",
                      ToList(padding.automatic), L"lowerPad", padding.lower, L"upperPad", padding.upper);
}

FunctionPtr PaddedPooling(const Variable& operand, PoolingType type, const NDShape& window, const NDShape& strides,
                          const Padding& padding, bool ceilOutDim, bool includePad, const std::wstring& name) {
    Dictionary attributes = WindowAttributes(type, L"poolingWindowShape", window, strides, padding);
    attributes.Add(L"ceilOutDim", ceilOutDim, L"includePad", includePad);
    return Primitive(kPooling, {operand}, attributes, name);
}

}  // namespace

Family ops::PoolingOps() { return {&kPooling, &kUnpooling}; }

Slides ops::PoolingSlides(const OpContext& op) { return SlidesOver(op, Symbolic(op.Shape(ImageOperand(op)))); }

FunctionPtr Pooling(const Variable& operand, PoolingType type, const NDShape& window, const NDShape& strides,
                    const std::vector<bool>& autoPadding, bool ceilOutDim, bool includePad, const std::wstring& name) {
    return PaddedPooling(operand, type, window, strides, {autoPadding}, ceilOutDim, includePad, name);
}

FunctionPtr Pooling(const Variable& operand, PoolingType type, const NDShape& window, const NDShape& strides,
                    const std::vector<size_t>& lowerPad, const std::vector<size_t>& upperPad, bool ceilOutDim,
                    bool includePad, const std::wstring& name) {
    return PaddedPooling(operand, type, window, strides, {{false}, lowerPad, upperPad}, ceilOutDim, includePad, name);
}

FunctionPtr Unpooling(const Variable& operand, const Variable& poolingInput, PoolingType type, const NDShape& window,
                      const NDShape& strides, const std::vector<bool>& autoPadding, const std::wstring& name) {
    return BinaryPrimitive(kUnpooling, operand, poolingInput,
                           WindowAttributes(type, L"unpoolingWindowShape", window, strides, {autoPadding}), name);
}

}  // namespace CNTK
