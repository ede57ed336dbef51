// Every operator, with the shape that it gives.
#include "api/api.h"

namespace api {
namespace {

const Variable kVector = InputVariable({4}, kFloat), kMatrix = InputVariable({2, 3}, kFloat),
               kImage = InputVariable({4, 4, 4}, kFloat), kNumber = InputVariable({1}, kFloat);

Parameter Weights(const NDShape& shape) { return {shape, 1.0F, kCpu}; }

void ExpectShape(const NDShape& shape, const std::vector<FunctionPtr>& functions) {
    for (const FunctionPtr& function : functions)
        EXPECT_EQ(function->Outputs()[0].Shape().AsString(), shape.AsString())
            << testing::PrintToString(function->RootFunction()->OpName());
}

TEST(Api, OperatorsThatKeepTheShape) {
    const Variable& x = kVector;
    Variable target = Weights({4});
    const Constant statistic({4}, 1.0F);
    ExpectShape({4}, {Negate(x), Abs(x),   Reciprocal(x), Square(x), Sqrt(x), Exp(x),   Log(x),
                      Round(x),  Floor(x), Ceil(x),       Sin(x),    Cos(x),  Tan(x),   Asin(x),
                      Acos(x),   Atan(x),  Sinh(x),       Cosh(x),   Tanh(x), Asinh(x), Atanh(x)});
    ExpectShape({4}, {Sigmoid(x), ReLU(x), ELU(x), ELU(x, 2.0), Softplus(x), Softsign(x), ElementNot(x),
                      StraightThrough(x), LeakyReLU(x, 0.1), SELU(x), PReLU(target, x), HardSigmoid(x, 1, 0)});
    ExpectShape(
        {4}, {Plus(x, x), Minus(x, x), ElementTimes(x, x), ElementDivide(x, x), Pow(x, x), LogAddExp(x, x), Equal(x, x),
              NotEqual(x, x), Less(x, x), LessEqual(x, x), Greater(x, x), GreaterEqual(x, x), ElementAnd(x, x),
              ElementOr(x, x), ElementXor(x, x), ElementMax(x, x, L""), ElementMin(x, x, L""), Exp(x) + Exp(x) - -x});
    ExpectShape({4}, {Clip(x, x, x), ElementSelect(x, x, x), Sum({x, x}), Mean({x, x}), Cast(x, DataType::Double),
                      ZerosLike(x), OnesLike(x), ConstantLike(x, 2), Softmax(x), Softmax(x, Axis(0)), LogSoftmax(x),
                      LogSoftmax(x, Axis(0)), Hardmax(x)});
    ExpectShape({4}, {PerDimMeanVarianceNormalize(x, statistic, statistic),
                      PerDimMeanVarianceNormalize(x, statistic.Value(), statistic.Value()),
                      BatchNormalization(x, target, target, statistic, statistic, Constant::Scalar(0.0F), false)});
    ExpectShape({4}, {Dropout(x, 0.5), UniformRandom({4}, kFloat), NormalRandom({4}, kFloat), GumbelRandom({4}, kFloat),
                      BernoulliRandom({4}, kFloat), UniformRandomLike(x), NormalRandomLike(x), GumbelRandomLike(x),
                      BernoulliRandomLike(x), RandomSampleInclusionFrequency(target, 2, true)});
    ExpectShape({4}, {Combine({x}), Alias(x), StopGradient(x), Assign(target, statistic),
                      CustomProxyOp({x}, L"Op", {4}, kFloat), LabelsToGraph(x)});
}

TEST(Api, ShapesAndIndices) {
    const Variable& m = kMatrix;
    Axis first(0);
    ExpectShape({3, 2}, {Reshape(m, {3, 2}), Reshape(m, {3, 2}, first, Axis(2)), Transpose(m),
                         Transpose(m, {Axis(1), first}), TransposeAxes(m, first, Axis(1))});
    ExpectShape({2, 3}, {Squeeze(ExpandDims(m, first)), Squeeze(Internal::Unsqueeze(m, {first}), {first}),
                         Flatten(m, Axis(1)), EyeLike(Weights({2, 3}), false)});
    ExpectShape({6, 1}, {Flatten(m)});
    ExpectShape({2}, {Slice(kVector, {first}, {0}, {4}, {2})});
    ExpectShape({2}, {Slice(kVector, first, 0, 2), Slice(kVector, std::vector<Axis>{first}, {1}, {3}),
                      Slice(kVector, std::vector<Axis>{first}, {0}, {4}, std::vector<int>{2}),
                      Internal::Slice(kVector, {first}, {0}, {4}, {2}), TopK(kVector, 2), TopK(kVector, 2, first)});
    ExpectShape({8},
                {Splice({kVector, kVector}, first), Pad(kVector, PaddingMode::CONSTANTPAD, {1}, {3}),
                 Pad(kVector, PaddingMode::REFLECTPAD, {2}, {2}), Pad(kVector, PaddingMode::SYMMETRICPAD, {2}, {2})});
    ExpectShape({2, 4}, {GatherOp(kVector, Weights({2, 5})), GatherOp(kVector, Weights({2, 5}), Axis(1)),
                         OneHotOp(kVector, 2, false, first), RandomSample(Weights({2}), 4, true)});
}

TEST(Api, ProductsAndReductions) {
    const Variable &x = kVector, &m = kMatrix;
    const Axis axis(0);
    const std::vector<Axis> axes = {axis};
    ExpectShape({2}, {Times(Weights({2, 4}), x), Times(Weights({2, 4}), x, 1, TimesNoInferredInputRank),
                      Times(Weights({2, 4}), x, 1, TimesReduceSequenceAxisWithoutInferredInputRank),
                      TransposeTimes(Weights({4, 2}), x)});
    ExpectShape({3, 3}, {Internal::MatMul(Weights({3, 3}), Weights({3, 3})),
                         Internal::Gemm(Weights({3, 3}), Weights({3, 3}), Weights({3, 3}))});
    ExpectShape({1, 3},
                {ReduceSum(m, axis), ReduceLogSum(m, axis), ReduceMean(m, axis), ReduceMax(m, axis), ReduceMin(m, axis),
                 ReduceProd(m, axis), Argmax(m, axis), Argmin(m, axis), Internal::ReduceElements(m, L"Sum", axis)});
    ExpectShape({3}, {ReduceSum(m, axes, false), ReduceLogSum(m, axes, false), ReduceMean(m, axes, false),
                      ReduceMax(m, axes, false), ReduceMin(m, axes, false), ReduceProd(m, axes, false),
                      ReduceL1(m, axes, false), ReduceL2(m, axes, false), ReduceSumSquare(m, axes, false),
                      Internal::ReduceElements(m, L"Max", axes, false)});
    ExpectShape({}, {ReduceSum(m)});
}

TEST(Api, Images) {
    const Variable& x = kImage;
    const Variable kernel = Weights({1, 1, 4, 4}), small = Pooling(x, PoolingType::Max, {2, 2}, {2, 2});
    const std::vector<size_t> none = {0};
    const std::vector<bool> unpadded = {false};
    ExpectShape({4, 4, 4}, {DepthToSpace(SpaceToDepth(x, 2), 2), Crop(x, x), Crop(x, x, 0, 0), Crop(x, x, x, x),
                            MeanVarianceNormalization(x), MeanVarianceNormalization(x, 1e-3),
                            LocalResponseNormalization(x, 1, 1, 1, 1), ImageScaler(x, 2, {1, 2, 3, 4}, L""),
                            Unpooling(small, x, PoolingType::Max, {2, 2}, {2, 2}),
                            Pooling(x, PoolingType::Average, {1, 1}, {1, 1}, none, none)});
    ExpectShape({4, 4, 4},
                {Convolution(kernel, x, {1, 1, 4}), ConvolutionTranspose(kernel, x, {1, 1, 4}, {true}, unpadded),
                 ConvolutionTranspose(kernel, x, {1, 1, 4}, {true}, none, none, {0}, {1}, 0, L""),
                 Internal::Convolution(kernel, x, {1, 1, 4}, {true}, unpadded, {1}, false, {0}, 1, 0),
                 Internal::Convolution(kernel, x, {1, 1, 4}, {true}, none, none, {1}, false, {0}, 1, 0)});
    ExpectShape({2, 2, 4, 1}, {ROIPooling(x, InputVariable({4, 1}, kFloat), PoolingType::Max, {2, 2}, 1, L"")});
    ExpectShape({4, 2}, {Internal::SpatialConvolution(Weights({1, 2}), kVector, {1}, {true}, unpadded, {1}, 0)});
    ExpectShape(
        {1},
        {Internal::ConvolutionSequenceShape(Weights({1, 4, 2}), kVector, {1}, {true}, unpadded, {1}, false, {0}, 1, 0),
         Internal::SpatialConvolutionSequenceShape(Weights({1, 1, 2}), kVector, {1}, {true}, unpadded, {1}, 0)});
}

TEST(Api, LossesAndMetrics) {
    const Variable &x = kVector, &n = kNumber;
    const FunctionPtr scalars[] = {
        SquaredError(x, x),
        BinaryCrossEntropy(n, n),
        WeightedBinaryCrossEntropy(x, x, x),
        CrossEntropyWithSoftmax(x, x),
        CrossEntropyWithSoftmax(x, x, Axis(0)),
        ClassificationError(x, x),
        ClassificationError(x, x, 2),
        ClassificationError(x, x, Axis(0)),
        ClassificationError(x, x, 2, Axis(0)),
        CosineDistance(x, x),
        LambdaRank(n, n, n),
        NDCGAt1(n, n, n),
        NCELoss(Weights({4, 4}), Weights({1, 4}), x, InputVariable({4}, true, kFloat), Constant({4}, 1.0F), 2),
        EditDistanceError(x, x, 1, 1, 1, false, {}),
        ForwardBackward(LabelsToGraph(x), x, 3, -1),
        LatticeSequenceWithSoftmax(x, x, x, n, L"", L"", L"", L"", L"", 0, 0, false, false, 0, 0, 0, 0)};
    for (const FunctionPtr& loss : scalars) EXPECT_EQ(loss->Output().Shape().TotalSize(), 1);
    const FunctionPtr sampled[] = {
        CosineDistanceWithNegativeSamples(x, x, 1, 2),
        Internal::CosineDistanceWithNegativeSamples(x, x, Constant::Scalar(1.0F), Constant::Scalar(2.0F))};
    for (const FunctionPtr& distances : sampled) EXPECT_EQ(distances->Output().Shape().TotalSize(), 3);
}

TEST(Api, DynamicAxes) {
    const Variable &x = kVector, last = Sequence::Last(x), padded = Sequence::Unpack(x, 0, true);
    ExpectShape({4}, {PastValue(x), FutureValue(x, last, 2), ToSequence(padded, L"steps"), ToSequenceLike(padded, x),
                      ReconcileDynamicAxes(x, x), ToBatch(UnpackBatch(last, L"")),
                      OptimizedRNNStack(x, Weights({160}), 4, 1), Sequence::First(x), Sequence::Softmax(x),
                      Sequence::ReduceSum(x), Sequence::ReduceMax(x), Sequence::Slice(x, 1, 0),
                      Sequence::BroadcastAs(last, x), Sequence::Scatter(Sequence::Gather(x, kNumber), kNumber)});
    ExpectShape({}, {Sequence::IsFirst(x), Sequence::IsLast(x), Sequence::Where(kNumber)});
}

TEST(Api, TheStepsOfSequenceOperators) {
    using namespace Internal;
    const Variable &x = kNumber, lastTwo = IsWithin(x, -2);
    const std::pair<size_t, int> two = {0, 2};
    const Variable index = PackedIndex(x, Where(lastTwo, two));
    const std::pair<FunctionPtr, Floats> cases[] = {
        {ZeroesWithDynamicAxesLike(x), {0, 0, 0}},
        {IsWithin(x, 2), {1, 1, 0}},
        {GatherPacked(x, index), {6, 7}},
        {ScatterPacked(GatherPacked(x, index), index, x), {0, 6, 7}},
        {Scatter(Gather(x, lastTwo), lastTwo), {0, 6, 7}},
        {Scatter(Gather(x, lastTwo, two), IsWithin(x, 2), two), {6, 7, 0}},
    };
    for (const auto& row : cases) EXPECT_EQ(api::Run(row.first, {5, 6, 7}), row.second);
}

}  // namespace
}  // namespace api
