#include "ops/image/convolution_plan.h"

namespace CNTK::ops {

using detail::OpContext;

namespace {

bool Differ(const ir::Dim& a, const ir::Dim& b) { return a.IsConstant() && b.IsConstant() && a != b; }

// Makes the operand's sizes the positions, and finds the image that has them.
void Transpose(const OpContext& op, const ir::Shape& operand, ConvolutionPlan& plan) {
    const NDShape wanted = WantedImage(op);
    for (size_t axis = 0; axis < operand.size(); ++axis) {
        Slide& slide = plan.slides[axis];
        slide.positions = axis + 1 < operand.size() ? operand[axis] : FloorDivide(operand[axis], plan.maps);
        slide.size = IsBound(wanted[axis]) ? wanted[axis] : slide.SizeFor(slide.positions);
        if (Differ(slide.PositionsOver(slide.size), slide.positions))
            op.Reject("along axis {}, its outputShape {} does not convolve back to {}.", axis, wanted,
                      Describe(op.Operand(1)));
    }
    if (Differ(plan.Responses().back(), operand.back()))
        op.Reject("the maps of {} do not match the channels of {}.", Describe(op.Operand(0)), Describe(op.Operand(1)));
}

// Divides the kernel's maps among the positions that do not share their weights.
void Unshare(const OpContext& op, ConvolutionPlan& plan) {
    if (plan.isTransposed || plan.groups > 1)
        op.Reject("a transposed or grouped convolution needs sharing on every axis.");
    const ir::Dim sets = ir::Product(plan.WeightSets()), total = plan.maps;
    plan.maps = FloorDivide(total, sets);
    if (!sets.IsConstant() || Differ(plan.maps * sets, total))
        op.Reject("without sharing, the window of {} must be followed by its positions {}, then its maps.",
                  Describe(op.Operand(0)), Concrete(plan.WeightSets(), NDShape(plan.slides.size())));
}

void CheckGroups(const OpContext& op, const ConvolutionPlan& plan) {
    if (!plan.CoversChannels() || FloorDivide(plan.maps, plan.groups) * plan.groups != plan.maps)
        op.Reject(
            "with {} groups, {} must have one group's share of the channels of {}, must not slide along them, "
            "and needs equally many maps for each group.",
            plan.groups, Describe(op.Operand(0)), Describe(op.Operand(1)));
}

}  // namespace

size_t GroupCount(const OpContext& op) {
    const size_t groups = op.Get(L"groups", size_t{1});
    if (groups == 0 || groups > INT32_MAX) op.Reject("it cannot have {} groups.", groups);
    return groups;
}

NDShape WantedImage(const OpContext& op) {
    const NDShape wanted = op.Get(L"outputShape", NDShape{0});
    if (!op.Get<bool>(L"transpose") || wanted == NDShape{0}) return NDShape(op.Rank(1));
    if (wanted.Rank() != op.Rank(1) || wanted.IsUnknown())
        op.Reject("its outputShape {} needs as many axes as {}.", wanted, Describe(op.Operand(1)));
    detail::RequireUsableShape(wanted);
    return wanted;
}

ConvolutionPlan PlanConvolution(const OpContext& op, const ir::Shape& kernel, const ir::Shape& operand,
                                size_t windowRank) {
    const size_t rank = operand.size();
    ir::Shape window(kernel.begin(), kernel.begin() + std::ssize(operand));
    const auto groups = static_cast<ir::Index>(GroupCount(op));
    window.back() = window.back() * groups;

    ConvolutionPlan plan{ReadSlides(op, operand, window, windowRank),
                         Extended(op.List<bool>(L"sharing"), windowRank, rank, true), groups,
                         op.Get<bool>(L"transpose"), ir::Product(std::span(kernel).subspan(rank))};
    if (plan.maps == 0) op.Reject("{} has no maps.", Describe(op.Operand(0)));
    if (Slide& last = plan.slides.back(); windowRank < rank && op.Get<NDShape>(L"strides").Rank() < rank) {
        last.stride = last.size.IsConstant() ? last.size.Constant() : 1;
        last.positions = last.PositionsOver(last.size);
    }
    if (plan.isTransposed) Transpose(op, operand, plan);
    CheckFit(op, plan.slides);
    if (!plan.IsShared()) Unshare(op, plan);
    if (groups > 1) CheckGroups(op, plan);
    return plan;
}

Slides ConvolutionSlides(const OpContext& op) {
    return PlanConvolution(op, Symbolic(op.Shape(0), op.Rank(1)), Symbolic(op.Shape(1)), op.Rank(1)).slides;
}

}  // namespace CNTK::ops
