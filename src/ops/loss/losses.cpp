// Losses and metrics for regression and classification.
#include "cntk/ops/losses.h"

#include "cntk/ops/elementwise.h"
#include "cntk/ops/linear.h"
#include "cntk/ops/reductions.h"
#include "cntk/ops/shape.h"
#include "ops/loss/criteria.h"
#include "ops/math/formulas.h"

namespace CNTK {

using namespace ops;

namespace {

// ---- Primitives, which give one number per minibatch ----

// Only files from early releases have it.
constexpr OpDef kSquaredError{
    .name = L"SquaredError",
    .fileCode = 34,
    .arity = {2},
    .infer = ScalarOfPair,
    .lower = [](LowerContext& op) -> Lowered {
        const ir::Value difference = SampleColumns(op, 0) - SampleColumns(op, 1);
        return Total(difference * difference);
    },
    .dynamicAxes = OnePerMinibatch,
};

Lowered LowerCrossEntropy(LowerContext& op) {
    const ir::Value scores = SampleColumns(op, 0), labels = SampleColumns(op, 1);
    const ir::Value surprises = Reduce(ir::Reduction::LogSumExp, scores, {0}) - scores;
    // As in the block of this name, the scores' gradient takes the labels to add up to 1.
    return WithGradient(Total(Labelled(labels, surprises)), {scores, labels}, [=](const ir::Value& dy) {
        return std::vector{dy * (Exp(-surprises) - labels), dy * surprises};
    });
}

// Only files from early releases have it.
constexpr OpDef kCrossEntropyWithSoftmax{
    .name = L"CrossEntropyWithSoftmax",
    .fileCode = 35,
    .arity = {2},
    .infer = ScalarOfPair,
    .lower = LowerCrossEntropy,
    .dynamicAxes = OnePerMinibatch,
};

Lowered LowerClassificationError(LowerContext& op) {
    const ir::Value scores = SampleColumns(op, 0);
    const ir::Value classes = ir::PositionsAlong(op.Program(), op.Element(), 0, scores[0]);
    const ir::Value label = Reduce(ir::Reduction::ArgMax, SampleColumns(op, 1), {0});
    const ir::Value own = Sum(Select(Equal(classes, label), scores, 0), {0});
    // A tie goes to the lower class, and a NaN counts against the label.
    const ir::Value isAhead = Select(LessEqual(scores, own), Equal(scores, own) * Less(classes, label), 1);
    const ir::Term topN = op.Operands().size() == 3 ? ir::Term(Total(op.Input(2))) : ir::Term(1);
    return Total(LessEqual(topN, Sum(isAhead, {0})));
}

constexpr OpDef kClassificationError{
    .name = L"ClassificationError",
    .fileCode = 36,
    .arity = {2, 3},
    .infer = ScalarOfPair,
    .lower = LowerClassificationError,
    .dynamicAxes = OnePerMinibatch,
};

Lowered LowerLogistic(LowerContext& op) {
    const ir::Value p = SampleColumns(op, 0), target = SampleColumns(op, 1);
    const ir::Value likelihood = target * p + (1 - target) * (1 - p);
    const bool isWeighted = op.Operands().size() == 3;
    const ir::Value weights = ir::FullLike(likelihood, 1) * (isWeighted ? ir::Term(SampleColumns(op, 2)) : ir::Term(1));
    ir::Value loss = -Total(weights * GuardedLog(likelihood));
    if (isWeighted) loss = loss * ir::Number(op.Program(), op.Element(), weights[1]) / Total(weights);
    return WithGradient(loss, {p}, [=](const ir::Value& dy) {
        return std::vector{dy * weights * (1 - 2 * target) / Max(likelihood, 1e-30)};
    });
}

constexpr OpDef kLogistic{
    .name = L"Logistic",
    .fileCode = 48,
    .arity = {2, 3},
    .infer = [](const InferContext& op) { return ScalarOfEqualSamples(op, op.Operands().size()); },
    .lower = LowerLogistic,
    .dynamicAxes = OnePerMinibatch,
};

// ---- The bodies of blocks ----

bool IsColumn(const NDShape& shape) {
    return !shape.IsUnknown() && (shape.Rank() == 1 || shape == NDShape{shape[0], 1});
}

// The sum of labels times x along an axis. As a product it leaves sparse labels sparse, but that would mix the columns
// of a matrix.
FunctionPtr WeighByLabels(const Variable& labels, const Variable& x, const Axis& axis) {
    return axis == Axis(0) && IsColumn(labels.Shape()) ? TransposeTimes(labels, x)
                                                       : ReduceSum(ElementTimes(labels, x), axis);
}

// Hardmax for each position of the axes after the first.
FunctionPtr ColumnHardmax(const Variable& scores, const NDShape& shape) {
    if (shape.Rank() < 2 || detail::SizeOrUnbound(shape.SubShape(1)) == 1) return Hardmax(scores);
    return Reshape(OneHotOp(Argmax(scores, Axis(0)), shape[0], false, Axis(0)), {shape[0]}, Axis(0), Axis(2));
}

FunctionPtr TopOneError(const Variable& scores, const Variable& labels, const Axis& axis) {
    const Constant one = ScalarLike(scores, 1);
    if (axis == Axis(0)) {
        const NDShape& shape = scores.Shape().IsUnknown() ? labels.Shape() : scores.Shape();
        return Minus(one, WeighByLabels(labels, ColumnHardmax(scores, shape), axis));
    }
    const Variable mismatches = ReduceSum(NotEqual(labels, Equal(scores, ReduceMax(scores, axis))), axis);
    return ReduceMean(GreaterEqual(mismatches, one), Axis::AllStaticAxes());
}

// Builds a criterion. If that fails for labels that look like the numbers of classes, the message says so.
FunctionPtr OnOneHotLabels(const Variable& scores, const Variable& labels, const std::function<FunctionPtr()>& build) {
    try {
        return build();
    } catch (const std::logic_error& error) {
        if (!detail::IsExact(labels.GetDataType()) && (!labels.Shape().IsScalar() || scores.Shape().IsScalar())) throw;
        detail::Reject(
            "{} The labels must be one-hot. OneHotOp makes that of a class's number, and CrossEntropy takes it as it "
            "is.",
            error.what());
    }
}

}  // namespace

Family ops::LossOps() { return {&kSquaredError, &kCrossEntropyWithSoftmax, &kClassificationError, &kLogistic}; }

FunctionPtr SquaredError(const Variable& prediction, const Variable& target, const std::wstring& name) {
    const auto body = [](const Variable& p, const Variable& t) {
        return ReduceSum(Square(p - t), Axis::AllStaticAxes());
    };
    return BlockOf({L"SquaredError", name}, body, prediction, target);
}

FunctionPtr BinaryCrossEntropy(const Variable& prediction, const Variable& target, const std::wstring& name) {
    const auto body = [](const Variable& p, const Variable& t) {
        constexpr float kMargin = 1e-6f;
        const Variable whenTrue = ElementTimes(t, Log(Constant::Scalar(kMargin) + p));
        const Variable whenFalse = ElementTimes(Constant::Scalar(1.0f) - t, Log(Constant::Scalar(1 + kMargin) - p));
        return Negate(whenTrue + whenFalse);
    };
    return BlockOf({L"BinaryCrossEntropy", name}, body, prediction, target);
}

FunctionPtr WeightedBinaryCrossEntropy(const Variable& prediction, const Variable& target, const Variable& weights,
                                       const std::wstring& name) {
    return Primitive(kLogistic, {prediction, target, weights}, {}, name);
}

FunctionPtr CrossEntropyWithSoftmax(const Variable& scores, const Variable& labels, const Axis& axis,
                                    const std::wstring& name) {
    const auto body = [&](const Variable& z, const Variable& t) {
        return ReduceLogSum(z, axis) - WeighByLabels(t, z, axis);
    };
    return OnOneHotLabels(scores, labels,
                          [&] { return BlockOf({L"CrossEntropyWithSoftmax", name}, body, scores, labels); });
}

FunctionPtr ClassificationError(const Variable& scores, const Variable& labels, size_t topN, const Axis& axis,
                                const std::wstring& name) {
    if (topN == 0) detail::Reject("ClassificationError: topN must be at least 1.");
    if (topN == 1) {
        const auto body = [&](const Variable& z, const Variable& t) { return TopOneError(z, t, axis); };
        return OnOneHotLabels(scores, labels,
                              [&] { return BlockOf({L"ClassificationError", name}, body, scores, labels); });
    }
    if (axis != Axis(0)) detail::Reject("ClassificationError: a topN above 1 needs axis 0, not {}.", axis);
    return Primitive(kClassificationError, {scores, labels, Constant::Scalar(static_cast<float>(topN))}, {}, name);
}

}  // namespace CNTK
