// The table of node types.
#include "serialize/legacy/nodes.h"

#include <map>

#include "core/immortal.h"
#include "ops/registry.h"
#include "serialize/files.h"

namespace CNTK::legacy {
namespace {

NodeReader As(Op op, const Dictionary& attributes = {}) {
    return [=](Reader&) { return Plain(op, attributes); };
}

NodeReader InOrder(Op op, const std::vector<size_t>& order) {
    return [=](Reader&) { return Reordered(op, order); };
}

template <typename Argument>
NodeReader With(Recipe (*read)(Reader&, Argument), Argument argument) {
    return [=](Reader& in) { return read(in, argument); };
}

// Those that kept their names and operands, and have no payload.
constexpr Op kUnchanged[] = {Op::Abs,
                             Op::Acos,
                             Op::Asin,
                             Op::CosDistance,
                             Op::CosDistanceWithNegativeSamples,
                             Op::Cosh,
                             Op::ElementTimes,
                             Op::Equal,
                             Op::Exp,
                             Op::Floor,
                             Op::Greater,
                             Op::GreaterEqual,
                             Op::Hardmax,
                             Op::LabelsToGraph,
                             Op::Less,
                             Op::LessEqual,
                             Op::Log,
                             Op::LogPlus,
                             Op::LogSoftmax,
                             Op::Minus,
                             Op::Negate,
                             Op::NotEqual,
                             Op::PackedIndex,
                             Op::Pass,
                             Op::Plus,
                             Op::Reciprocal,
                             Op::ReconcileDynamicAxis,
                             Op::Sigmoid,
                             Op::Sin,
                             Op::Sinh,
                             Op::Softmax,
                             Op::Sqrt,
                             Op::StableSigmoid,
                             Op::StopGradient,
                             Op::StraightThrough,
                             Op::Tanh};

constexpr std::pair<const wchar_t*, const wchar_t*> kFormerNames[] = {
    {L"ColumnElementTimes", L"ElementTimes"},
    {L"Delay", L"PastValue"},
    {L"ErrorPrediction", L"ClassificationError"},
    {L"PerDimMeanVarNormalizationNode", L"PerDimMeanVarNormalization"},
    {L"ReconcileMBLayout", L"ReconcileDynamicAxis"},
    {L"RNN", L"OptimizedRNNStack"},
    {L"RowElementTimes", L"ElementTimes"},
    {L"RowSlice", L"Slice"},
    {L"Scale", L"ElementTimes"},
    {L"Transpose", L"TransposeDimensions"},
};

std::map<std::wstring, NodeReader> NodeTypes() {
    std::map<std::wstring, NodeReader> types = {
        {L"AveragePooling", With(ReadPlanePooling, false)},
        {L"BatchNormalization", ReadBatchNormalization},
        {L"ClassificationError", InOrder(Op::ClassificationError, {1, 0})},
        {L"Clip", InOrder(Op::Clip, {2, 0, 1})},
        {L"Convolution", ReadConvolution},
        {L"Cosine", As(Op::Cos)},
        {L"Crop", ReadCrop},
        {L"CrossEntropyWithSoftmax", InOrder(Op::CrossEntropyWithSoftmax, {1, 0})},
        {L"DiagTimes", As(Op::ElementTimes)},
        {L"Dropout", ReadDropout},
        {L"DynamicAxis", [](Reader&) { return Recipe(); }},
        {L"EditDistanceError", ReadEditDistance},
        {L"ForwardBackward", ReadForwardBackward},
        {L"FutureValue", With(ReadDelay, Op::FutureValue)},
        {L"GatherPacked", InOrder(Op::GatherPacked, {1, 0})},
        {L"If", As(Op::Select)},
        {L"InputValue", With(ReadInput, false)},
        {L"InvStdDev", ReadStatistic},
        {L"LambdaRank", InOrder(Op::LambdaRank, {1, 0})},
        {L"LatticeSequenceWithSoftmax", ReadLattice},
        {L"LearnableParameter", ReadParameter},
        {L"Logistic", InOrder(Op::Logistic, {1, 0})},
        {L"MaxPooling", With(ReadPlanePooling, true)},
        {L"MaxUnpooling", ReadUnpooling},
        {L"Mean", ReadStatistic},
        {L"NDCG1Eval", InOrder(Op::NDCG, {1, 0})},
        {L"OptimizedRNNStack", ReadRnnStack},
        {L"PastValue", With(ReadDelay, Op::PastValue)},
        {L"PerDimMeanVarNormalization", ReadNormalization},
        {L"Pooling", ReadPooling},
        {L"RandomSample", With(ReadSampling, Op::RandomSample)},
        {L"RandomSampleInclusionFrequency", With(ReadSampling, Op::RandomSampleInclusionFrequency)},
        {L"RectifiedLinear", As(Op::ReLU)},
        {L"ReduceElements", ReadReduction},
        {L"Reshape", ReadReshape},
        {L"ROIPooling", ReadRegionPooling},
        {L"RowStack", ReadRowStack},
        {L"ScatterPacked", InOrder(Op::ScatterPacked, {2, 1, 0})},
        {L"Slice", ReadSlice},
        {L"SparseInputValue", With(ReadInput, true)},
        {L"SquareError", As(Op::SquaredError)},
        {L"SumColumnElements", As(Op::ReduceElements, Attributes(L"reductionOpName", L"Sum", L"axis", Axis(0)))},
        {L"SumElements", As(Op::SumAll)},
        {L"Times", With(ReadTimes, Op::Times)},
        {L"TransposeDimensions", ReadTranspose},
        {L"TransposeTimes", With(ReadTimes, Op::TransposeTimes)},
        {L"Where", ReadWhere},
    };
    for (const Op op : kUnchanged) types[ops::FindOp(static_cast<size_t>(op))->name] = As(op);
    for (const auto& [former, current] : kFormerNames) types[former] = types.at(current);
    return types;
}

}  // namespace

const NodeReader& ReaderFor(const std::wstring& type, const std::wstring& nodeName) {
    const auto& types = detail::Immortal([] { return NodeTypes(); });
    if (!types.contains(type))
        detail::Throw<detail::UnsupportedInput>("the node '{}' is a {}, which has no version 2 form.",
                                                detail::Utf8(nodeName), detail::Utf8(type));
    return types.at(type);
}

}  // namespace CNTK::legacy
