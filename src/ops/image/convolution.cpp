// The convolution primitives. Their operands are the kernel [window... x maps...] and an image, whose last axis, the
// channels, is one more axis along which the window slides.
#include "cntk/ops/convolution.h"

#include "ops/image/convolution_plan.h"

namespace CNTK {

using namespace ops;
using Direction = ir::ConvolutionOp::Direction;

namespace {

// ---- Inference ----

// The kernel's shape, with its channels taken from the image, and a transposed one's maps from the operand.
NDShape InferKernel(const InferContext& op, const NDShape& operand) {
    NDShape kernel = op.Shape(0);
    const size_t rank = operand.Rank(), channels = operand[rank - 1];
    const auto fill = [&](size_t axis, size_t size, size_t divisor) {
        if (kernel[axis] == NDShape::InferredDimension) kernel[axis] = IsBound(size) ? size / divisor : size;
    };
    const size_t wanted = WantedImage(op)[op.Rank(1) - 1];
    fill(rank - 1, IsBound(wanted) ? wanted : channels, GroupCount(op));
    if (op.Get<bool>(L"transpose") && kernel.Rank() == rank + 1) fill(rank, channels, 1);
    op.InferShapeOf(0, kernel);
    return kernel;
}

// Files hold the lists with an entry for every axis.
void StoreLists(const InferContext& op, const ConvolutionPlan& plan) {
    const auto shapeOf = [&](ir::Index Slide::* property) {
        const std::vector<ir::Index> values = Each(plan.slides, property);
        return NDShape(std::vector<size_t>(values.begin(), values.end()));
    };
    op.Set(L"strides", shapeOf(&Slide::stride));
    op.Set(L"dilation", shapeOf(&Slide::dilation));
    op.Set(L"lowerPad", shapeOf(&Slide::lowerPad));
    op.Set(L"upperPad", shapeOf(&Slide::upperPad));
    op.Set(L"autoPadding", ToList(Each(plan.slides, &Slide::autoPad)));
    op.Set(L"sharing", ToList(plan.sharing));
    op.Set(L"kernelShape", op.Shape(0).SubShape(0, plan.slides.size()));
}

NDShape InferResult(const InferContext& op, const NDShape& operand) {
    RequireDynamicAxes(op, 0, 0);
    const size_t rank = operand.Rank();
    if (rank == 0) op.Reject("{} has no axes to slide along.", Describe(op.Operand(1)));
    if (op.Rank(0) < rank)
        op.Reject("{} needs a window axis for each of the axes {}.", Describe(op.Operand(0)), operand);
    const bool infersChannels = op.Shape(0)[rank - 1] == NDShape::InferredDimension;
    const NDShape kernel = InferKernel(op, operand);
    // The lists leave out the channel axis if the kernel does, or if nothing else says how many channels result.
    const bool isOpen = op.Get<bool>(L"transpose") && WantedImage(op) == NDShape(rank);
    const size_t windowRank = infersChannels || isOpen ? rank - 1 : rank;
    const ConvolutionPlan plan = PlanConvolution(op, Symbolic(kernel, rank), Symbolic(operand), windowRank);
    if (kernel[rank - 1] != NDShape::InferredDimension) StoreLists(op, plan);
    return Concrete(plan.Result(), kernel.HasInferredDimension() ? NDShape(rank) : operand);
}

// ---- Lowering ----

ConvolutionPlan LoweredPlan(const LowerContext& op, const ir::Shape& operand) {
    return PlanConvolution(op, ir::Leading(op.Raw(0).Dims()), operand, operand.size());
}

// Gathers the cells of every window (im2col), and multiplies each position's by its own weights.
ir::Value ConvolveUnshared(const ConvolutionPlan& plan, const ir::Value& kernel, const ir::Value& x) {
    const ir::Shape positions = Each(plan.slides, &Slide::positions);
    const ir::Dim taps = ir::Product(Each(plan.slides, &Slide::window)), count = ir::Product(positions);
    const ir::Value cells = ir::Table(x.Owner(), ir::table::Im2Col{}, {taps, count}, {}, WindowSizes(plan.slides));
    const ir::Value windows = ir::Gather(ir::SwapAxes(ir::AsColumns(x), 0, 1), cells);

    const auto perPosition = [&](const ir::Shape& middle) {
        return ir::Append(ir::Join(ir::Shape{taps}, middle), plan.maps);
    };
    const ir::Value weights =
        ir::Broadcast(ir::Reshape(kernel, perPosition(plan.WeightSets())), perPosition(positions));
    return ir::SwapAxes(ir::MatMul(windows, ir::SwapAxes(ir::Reshape(weights, perPosition({count})), 1, 2)), 0, 2);
}

ir::Value ConvolveShared(ConvolutionPlan plan, const ir::Value& kernel, const ir::Value& operand) {
    // A window that slides along the channels too sees them as a spatial axis of an image with one channel.
    if (plan.slides.size() == 1 || !plan.CoversChannels()) plan.slides.emplace_back();
    const ir::Shape image = plan.Image(), responses = plan.Responses();
    const ir::Dim channels = FloorDivide(image.back(), plan.groups);
    plan.slides.pop_back();

    const ir::ConvolutionOp convolution{plan.isTransposed ? Direction::Data : Direction::Forward,
                                        Each(plan.slides, &Slide::stride), Each(plan.slides, &Slide::dilation),
                                        plan.groups};
    return ir::Convolve(
        convolution, WithSample(operand, plan.isTransposed ? responses : image),
        ir::Reshape(kernel, ir::Join(Each(plan.slides, &Slide::window), ir::Shape{channels, plan.maps})),
        Each(plan.slides, &Slide::Lower), ir::Append(plan.isTransposed ? image : responses, operand.Dims().back()));
}

Lowered LowerConvolution(LowerContext& op) {
    const ir::Value kernel = op.Input(0), x = op.Input(1);
    const ConvolutionPlan plan = LoweredPlan(op, ir::Leading(x.Dims()));
    RequireFit(op, plan.slides);
    for (size_t axis = 0; axis < plan.slides.size() && plan.isTransposed; ++axis) {
        const Slide& slide = plan.slides[axis];
        const ir::Dim convolved = slide.PositionsOver(slide.size) * (axis + 1 < plan.slides.size() ? 1 : plan.maps);
        op.RequireEqual(x[axis], convolved, fmt::format("the size of axis {} of its operand", axis));
    }
    const ir::Value y = plan.IsShared() ? ConvolveShared(plan, kernel, x) : ConvolveUnshared(plan, kernel, x);
    return WithSample(y, plan.Result());
}

constexpr OpDef kConvolution{
    .name = L"Convolution",
    .fileCode = 33,
    .arity = {2},
    .infer = [](const InferContext& op) -> Shapes { return InferResult(op, op.Shape(1)); },
    .lower = LowerConvolution,
};

// ---- The lengths of convolved sequences. The steps are the image's last axis before the channels. ----

Shapes InferSequenceShape(const InferContext& op) {
    if (op.Rank(1) == 0 || op.Get<bool>(L"transpose"))
        op.Reject("it needs an operand with channels, and cannot be transposed.");
    std::vector<size_t> image = op.Shape(1).Dimensions();
    image.insert(image.end() - 1, NDShape::FreeDimension);
    InferResult(op, image);
    return NDShape{1};
}

Lowered LowerSequenceShape(LowerContext& op) {
    const ir::Value layout = op.Raw(1).layout;
    ir::Shape image = ir::Leading(op.Raw(1).Dims());
    image.insert(image.end() - 1, ir::StepsOf(layout));
    const Slide slide = LoweredPlan(op, image).slides[image.size() - 2];
    return ir::Table(op.Program(), ir::table::ConvolvedLengths{slide.stride}, {1, ir::SequencesOf(layout)}, {layout},
                     {slide.SizeFor(1)});
}

constexpr OpDef kConvolutionSequenceShape{
    .name = L"ConvolutionSequenceShape",
    .fileCode = 97,
    .arity = {2},
    .infer = InferSequenceShape,
    .lower = LowerSequenceShape,
    .dynamicAxes =
        [](const InferContext& op) {
            RequireDynamicAxes(op, 1, 2);
            return BatchAxisOnly(op);
        },
};

}  // namespace

Family ops::ConvolutionOps() { return {&kConvolution, &kConvolutionSequenceShape}; }

FunctionPtr ops::ConvolutionPrimitive(const Variable& kernel, const Variable& operand, const Dictionary& attributes,
                                      const std::wstring& name) {
    const bool countsSteps = attributes[L"sequential"].Value<bool>();
    return Primitive(countsSteps ? kConvolutionSequenceShape : kConvolution, {kernel, operand}, attributes, name);
}

}  // namespace CNTK
