#include "ops/every_operator.h"

#include "PrimitiveOpType.h"
#include "cntk/modern.h"

namespace CNTK::test {
namespace {

// A primitive that only old files have, in place of a graph's root.
FunctionPtr Old(PrimitiveOpType code, const FunctionPtr& like) {
    return WithEditedRoot(like, [&](Dictionary& record) { record[L"op"] = static_cast<size_t>(code); });
}

FunctionPtr BothOutputs(const FunctionPtr& pair) { return pair->Outputs()[0] + pair->Outputs()[1]; }

#define ROW(...) {#__VA_ARGS__, []([[maybe_unused]] RowOperands& b) -> Variable { return __VA_ARGS__; }}

using Code = PrimitiveOpType;

// clang-format off
const std::vector<OperatorRow> kOperatorRows = {
    ROW(Negate(b.X())), ROW(Abs(b.X())), ROW(Square(b.X())), ROW(Exp(b.X())),
    ROW(Floor(b.X())), ROW(Ceil(b.X())), ROW(Round(b.X())),
    ROW(Sin(b.X())), ROW(Cos(b.X())), ROW(Tan(b.X())), ROW(Asin(b.X())), ROW(Acos(b.X())), ROW(Atan(b.X())),
    ROW(Sinh(b.X())), ROW(Cosh(b.X())), ROW(Tanh(b.X())), ROW(Asinh(b.X())), ROW(Atanh(b.X())),
    ROW(Reciprocal(b.Positive())), ROW(Sqrt(b.Positive())), ROW(Log(b.Positive())),

    ROW(Sigmoid(b.X())), ROW(ReLU(b.X())), ROW(ELU(b.X())), ROW(ELU(b.X(), 0.3)), ROW(SELU(b.X())),
    ROW(LeakyReLU(b.X(), 0.1)), ROW(PReLU(b.W({4}), b.X())), ROW(Softplus(b.X())), ROW(Softsign(b.X())),
    ROW(HardSigmoid(b.X(), 0.8F, 0.5F)), ROW(StraightThrough(b.X())),

    ROW(Plus(b.X(), b.W({4}))), ROW(Minus(b.X(), b.X())), ROW(ElementTimes(b.X(), b.Positive())),
    ROW(ElementDivide(b.X(), b.Positive())), ROW(Pow(b.Positive(), b.W({4}))), ROW(LogAddExp(b.X(), b.X())),
    ROW(ElementMax(b.X(), b.X(), L"")), ROW(ElementMin(b.X(), b.X(), L"")),
    ROW(Equal(b.Flags(), b.Scalar(1))), ROW(NotEqual(b.Flags(), b.Scalar(1))),
    ROW(Less(b.X(), b.X())), ROW(LessEqual(b.X(), b.X())), ROW(Greater(b.X(), b.X())), ROW(GreaterEqual(b.X(), b.X())),
    ROW(ElementAnd(b.X(), b.X())), ROW(ElementOr(b.X(), b.X())), ROW(ElementXor(b.X(), b.X())), ROW(ElementNot(b.X())),
    ROW(Clip(b.X(), b.Scalar(-0.5), b.Scalar(0.25))), ROW(ElementSelect(b.Flags(), b.X(), b.X())),
    ROW(Sum({b.X(), b.X(), b.X()})), ROW(Mean({b.X(), b.X(), b.X()})),
    ROW(ConstantLike(b.X(), 0.1)), ROW(ZerosLike(b.X())), ROW(OnesLike(b.X())),

    ROW(Times(b.W({3, 4}), b.X())), ROW(Times(b.Matrix(), b.RandomBatch({4, 2}))), ROW(Times(b.W({3, 4}), b.Words())),
    ROW(Times(b.X(), b.X(), 1, TimesReduceSequenceAxisWithoutInferredInputRank)),
    ROW(TransposeTimes(b.W({4, 3}), b.X())), ROW(TransposeTimes(b.Words(), b.W({4, 3}))),
    ROW(Internal::MatMul(b.Matrix(), b.W({2, 3}))),
    ROW(Internal::Gemm(b.W({3, 4}), b.W({4, 3}), b.W({3, 3}), 0.3F, 0.7F)),

    ROW(ReduceSum(b.X())), ROW(ReduceSum(b.Matrix(), Axis(1))), ROW(ReduceMean(b.Matrix(), Axis::DefaultBatchAxis())),
    ROW(ReduceMean(b.X(), Axis::OperandSequenceAxis())), ROW(ReduceLogSum(b.Matrix(), Axis(0))),
    ROW(ReduceLogSum(b.X(), Axis::OperandSequenceAxis())), ROW(ReduceProd(b.Matrix(), Axis(0))),
    ROW(ReduceMax(b.Matrix(), Axis(1))), ROW(ReduceMin(b.Matrix(), Axis(1))),
    ROW(ReduceL1(b.Matrix(), {Axis(0)})), ROW(ReduceL2(b.Matrix(), {Axis(0)})),
    ROW(ReduceSumSquare(b.Matrix(), {Axis(0), Axis(1)}, false)),
    ROW(Argmax(b.Matrix(), Axis(1))), ROW(Argmin(b.Matrix(), Axis(0))), ROW(Hardmax(b.X())),
    ROW(Softmax(b.X())), ROW(Softmax(b.Matrix(), Axis(1))), ROW(LogSoftmax(b.X())),

    ROW(Reshape(b.Matrix(), {2, 6})), ROW(Transpose(b.Matrix())), ROW(TransposeAxes(b.Image(), Axis(0), Axis(2))),
    ROW(Slice(b.Matrix(), {Axis(1)}, {1}, {4}, {-2})), ROW(Splice({b.X(), b.W({2})}, Axis(0))),
    ROW(Squeeze(b.RandomBatch({1, 3}))), ROW(ExpandDims(b.X(), Axis(0))), ROW(Flatten(b.Image(), Axis(1))),
    ROW(Internal::Unsqueeze(b.X(), {Axis(0)})), ROW(DepthToSpace(b.Image(), 2)), ROW(SpaceToDepth(b.Image(), 2)),
    ROW(Pad(b.X(), PaddingMode::CONSTANTPAD, {1}, {2}, 0.1)), ROW(Pad(b.X(), PaddingMode::REFLECTPAD, {1}, {2})),
    ROW(OneHotOp(b.Flags(), 3, false, Axis(0))), ROW(Times(b.W({2, 3}), OneHotOp(b.Flags(), 3, true, Axis(0)))),
    ROW(GatherOp(b.Flags(), b.W({2, 3}))), ROW(GatherOp(b.Column({2, 0}), b.Matrix(), Axis(0))),
    ROW(BothOutputs(TopK(b.X(), 2))), ROW(BothOutputs(TopK(b.Matrix(), 2, Axis(1)))),
    ROW(EyeLike(b.W({3, 3}), false)), ROW(Times(b.W({2, 3}), EyeLike(b.W({3, 3}), true))),

    ROW(Convolution(b.W({3, 3, 4, 2}), b.Image(), {2, 1, 4})),
    ROW(Convolution(b.W({2, 2, 2, 4}), b.Image(), {1, 1, 4}, {true}, {false}, {2, 2, 1}, 1, 2)),
    ROW(Convolution(b.W({2, 4, 2, 1}), b.Matrix(), {1, 4}, {false}, {false})),
    ROW(Convolution(b.W({2, 4, 3}), b.X(), {2, 4}, {true}, {true, false}, {1}, 1, 1, 0, /*sequential=*/true)),
    ROW(Convolution(b.W({2, 4, 3}), b.X(), {3, 4}, {true}, {true, false}, {1}, 1, 1, 0, /*sequential=*/true)),
    ROW(ConvolutionTranspose(b.W({2, 2, 3, 4}), b.Image(), {2, 2})),
    ROW(Pooling(b.Image(), PoolingType::Max, {2, 2}, {2, 1})), ROW(Pooling(b.Image(), PoolingType::Average, {3, 2})),
    ROW(Unpooling(b.RandomBatch({2, 3, 4}), b.Image(), PoolingType::Max, {2, 2}, {2, 2})),
    ROW(ROIPooling(b.Image(), b.GivenBatch({4, 1}, {0, 1, 3, 4, 1, 0, 2, 5}), PoolingType::Max, {2, 2}, 1, L"")),
    ROW(Crop(b.Image(), b.RandomBatch({2, 3, 4}), 1, 2)),

    ROW(b.BatchNormalization(b.Image(), 4, true)), ROW(b.BatchNormalization(b.X(), 4, false)),
    ROW(LocalResponseNormalization(b.Image(), 1, 1, 0.3, 0.75)), ROW(MeanVarianceNormalization(b.Image())),
    ROW(PerDimMeanVarianceNormalize(b.X(), b.W({4}), b.W({4}))), ROW(ImageScaler(b.Image(), 0.3F, {1, 0, -1, 2}, L"")),

    ROW(PastValue(b.X())), ROW(FutureValue(b.X(), b.W({4}), 2)),
    ROW(RecurrenceOf(b.X(), [&](const Variable& h) { return Tanh(Times(b.W({4, 4}), h) + b.X()); })),
    ROW(OptimizedRNNStack(b.X(), b.W({128}), 2, 1, true)),
    ROW(OptimizedRNNStack(b.X(), b.W({48}), 2, 1, false, L"gru")),
    ROW(ToSequence(b.Matrix(), L"all")), ROW(ToSequence(b.Matrix(), b.Column({4, 2}), L"some")),
    ROW(ToSequenceLike(b.RandomBatch({2, 4}, 3), b.X())), ROW(ReconcileDynamicAxes(b.W({2}), b.X())),
    ROW(ToBatch(b.W({2, 3}))), ROW(UnpackBatch(b.Matrix(), L"")),
    ROW(Sequence::IsFirst(b.X())), ROW(Sequence::IsLast(b.X())), ROW(Sequence::Slice(b.X(), 1, -1)),
    ROW(Sequence::First(b.X())), ROW(Sequence::Last(b.X())), ROW(Sequence::Where(b.Flags())),
    ROW(Sequence::Gather(b.X(), b.Flags())),
    ROW(Sequence::Scatter(b.X(), OnesLike(b.Flags()), std::pair<size_t, int>(1, 0))),
    ROW(Sequence::BroadcastAs(b.Positive(), b.X())), ROW(Sequence::ReduceSum(b.X())), ROW(Sequence::ReduceMax(b.X())),
    ROW(Sequence::Softmax(b.X())), ROW(Sequence::Unpack(b.X(), 0.1, true)),
    ROW(BothOutputs(Sequence::Unpack(b.RandomSteps({}), 0, false))),

    ROW(SquaredError(b.X(), b.X())), ROW(BinaryCrossEntropy(b.Positive(), b.Positive())),
    ROW(BinaryCrossEntropy(b.Column({0, 1, 1, 0}), b.Column({0, 1, 0, 1}))),
    ROW(WeightedBinaryCrossEntropy(b.Positive(), b.Positive(), b.Positive())),
    ROW(CrossEntropyWithSoftmax(b.X(), b.Words())), ROW(CrossEntropyWithSoftmax(b.Matrix(), b.Matrix(), Axis(1))),
    ROW(ClassificationError(b.X(), b.Words())), ROW(ClassificationError(b.X(), b.Words(), size_t{2})),
    ROW(ClassificationError(b.Matrix(), Hardmax(b.Matrix()), Axis(1))),
    ROW(NCELoss(b.W({4, 4}), b.W({1, 4}), b.X(), b.Words(), b.Fixed({4}, {1, 4, 2, 1}), 3, true, 7)),
    ROW(CosineDistance(b.X(), b.X())), ROW(CosineDistanceWithNegativeSamples(b.X(), b.X(), 1, 2)),
    ROW(LambdaRank(b.RandomBatch({1}, 4), b.Column({3, 1, 2, 0}), b.Column({7, 7, 8, 8}))),
    ROW(NDCGAt1(b.RandomBatch({1}, 4), b.Column({3, 1, 2, 1}), b.Column({7, 7, 8, 8}))),
    ROW(ForwardBackward(LabelsToGraph(b.GivenSteps({2}, {{2, 0, 1, 0, 1, 0}})), b.RandomSteps({2}, {3}), 1, -1)),
    ROW(EditDistanceError(b.X(), b.Words(), 1, 1, 1, true, {})),

    ROW(Dropout(b.X(), 0.3, 7)),
    ROW(UniformRandom({9}, b.type, -1, 2, 7)), ROW(UniformRandomLike(b.X(), -1, 2, 7)),
    ROW(NormalRandom({9}, b.type, 1, 2, 7)), ROW(NormalRandomLike(b.X(), 1, 2, 7)),
    ROW(GumbelRandom({9}, b.type, 1, 2, 7)), ROW(GumbelRandomLike(b.X(), 1, 2, 7)),
    ROW(BernoulliRandom({9}, b.type, 0.3, 7)), ROW(BernoulliRandomLike(b.X(), 0.3, 7)),
    ROW(RandomSample(b.Fixed({3}, {1, 4, 2}), 5, true, 7)),
    ROW(RandomSampleInclusionFrequency(b.Fixed({3}, {1, 4, 2}), 2, false, 7)),

    ROW(Cast(Cast(b.X(), DataType::Float), b.type)), ROW(Assign(b.Fixed({2}, {0, 0}), Exp(b.W({2})))),
    ROW(Alias(b.X())), ROW(StopGradient(b.X()) + b.X()), ROW(AsComposite(Combine({Exp(b.X())}))),
    ROW([&, x = PlaceholderVariable()] { return AsBlock(Exp(x), {{x, b.X()}}, L"Block"); }()),

    ROW(Erf(b.X())), ROW(GELU(b.X())), ROW(TanhGELU(b.X())), ROW(SiLU(b.X())),
    ROW(LayerNormalization(b.Matrix(), Axis(1))), ROW(RMSNormalization(b.X(), Axis(0))),
    ROW(CumulativeSum(b.Matrix(), Axis(1))), ROW(CumulativeSum(b.X(), Axis::OperandSequenceAxis())),
    ROW(Einsum(L"ij,jk,k->i", {b.Matrix(), b.W({4, 2}), b.W({2})})), ROW(BatchedTimes(b.Image(), b.W({6, 2, 1}))),
    ROW(CrossEntropy(b.X(), b.Flags(), {.ignoredLabel = 1, .smoothing = 0.25})),
    ROW(RotaryEmbedding(b.X(), Positions(b.X(), Axis::OperandSequenceAxis()))),
    ROW(ScaledDotProductAttention(b.Matrix(), b.Matrix(), b.Matrix(), {.mask = b.W({4, 4})})),
    ROW(Sequence::Attention(b.X(), b.X(), b.X(), {.causal = true})),
    ROW([x = b.X()] { return Gradient(Tanh(x), x); }()),

    ROW(Old(Code::Sigmoid, Exp(b.X()))), ROW(Old(Code::LogSoftmax, Exp(b.X()))), ROW(Old(Code::Pass, Exp(b.X()))),
    ROW(Old(Code::SumAll, Exp(b.X()))), ROW(Old(Code::SquaredError, b.X() + b.X())),
    ROW(Old(Code::CrossEntropyWithSoftmax, b.X() + b.Words())),
};
// clang-format on

#undef ROW

}  // namespace

const std::vector<OperatorRow>& EveryOperator() { return kOperatorRows; }

}  // namespace CNTK::test
