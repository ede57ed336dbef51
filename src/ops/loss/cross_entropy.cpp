#include "cntk/ops/cross_entropy.h"

#include <cmath>

#include "ops/family.h"

namespace CNTK {

using namespace ops;

namespace {

Shapes InferCrossEntropy(const InferContext& op) {
    const double smoothing = op.Get<double>(L"smoothing");
    if (std::isnan(smoothing) || smoothing < 0 || smoothing > 1)
        op.Reject("its smoothing must be from 0 to 1, not {}.", smoothing);
    op.Get<int>(L"ignoredLabel");
    const NDShape &scores = op.Shape(0), &labels = op.Shape(1);
    if (scores.Rank() == 1 && labels.IsScalar()) return labels;

    const auto complaint = [&] {
        return fmt::format("{} must have one label for each vector of scores in {}.{}", Describe(op.Operand(1)),
                           Describe(op.Operand(0)),
                           labels == scores ? " CrossEntropyWithSoftmax takes one-hot labels." : "");
    };
    if (scores.Rank() != labels.Rank() + 1) op.Reject("{}", complaint());
    NDShape shape = labels;
    for (size_t axis = 0; axis < shape.Rank(); ++axis)
        shape[axis] = op.Unify(labels[axis], scores[axis + 1], complaint);
    return shape;
}

Lowered LowerLabelledCrossEntropy(LowerContext& op) {
    const ir::Value scores = op.Input(0), given = op.Indices(1);
    for (size_t axis = 1; axis < op.Rank(0); ++axis)
        op.RequireEqual(given[axis - 1], scores[axis], fmt::format("the size of axis {} of the labels", axis - 1));
    const ir::Dim& classes = scores[0];
    const ir::Shape positions = Collapsed(ir::Leading(scores.Dims()), {0});
    const ir::Value labels = AsColumns(ExactIn(op.Operand(1).GetDataType(), given, classes));
    const ir::Value isCounted = NotEqual(labels, op.Get<int>(L"ignoredLabel"));
    const ir::Value counts = Convert(WithSample(isCounted, positions), op.Element());
    const ir::Value label =
        Convert(WithSample(CheckedIndices(Select(isCounted, labels, 0), classes), positions), op.Element());

    const double smoothing = op.Get<double>(L"smoothing");
    const auto isLabel = [=] {
        return Equal(ir::PositionsAlong(label.Owner(), label.GetElement(), 0, classes), label);
    };
    const ir::Value logSum = Reduce(ir::Reduction::LogSumExp, scores, {0});
    ir::Value expected = Sum(Select(isLabel(), scores, 0), {0});
    if (smoothing > 0) expected = (1 - smoothing) * expected + smoothing * Mean(scores, {0});

    const ir::Value loss = WithGradient(Select(counts, logSum - expected, 0), {scores}, [=](const ir::Value& dy) {
        ir::Value target = isLabel();
        if (smoothing > 0) target = (1 - smoothing) * target + smoothing / Number(dy.Owner(), dy.GetElement(), classes);
        return std::vector{Select(counts, dy * (Exp(scores - logSum) - target), 0)};
    });
    return WithSample(loss,
                      op.Rank(0) == 1 ? ir::Leading(given.Dims()) : ir::Shape(positions.begin() + 1, positions.end()));
}

constexpr OpDef kCrossEntropy{
    .name = L"CrossEntropy",
    .fileCode = 207,
    .arity = {2},
    .infer = InferCrossEntropy,
    .lower = LowerLabelledCrossEntropy,
    .dataType = FirstOperandType,
};

}  // namespace

Family ops::CrossEntropyOps() { return {&kCrossEntropy}; }

FunctionPtr CrossEntropy(const Variable& scores, const Variable& labels, const CrossEntropyOptions& options,
                         const std::wstring& name) {
    return BinaryPrimitive(kCrossEntropy, scores, labels,
                           Attributes(L"ignoredLabel", options.ignoredLabel, L"smoothing", options.smoothing), name);
}

}  // namespace CNTK
