// Every graph here must export as a valid model, and come back.
// scripts/check-onnx keeps the cases, and runs them in ONNX Runtime.
#include <cstdlib>

#include "cases.h"
#include "cntk/modern.h"
#include "network/random_graph.h"

namespace CNTK::test {
namespace {

using enum PoolingType;

struct Row {
    const char* name;
    FunctionPtr (*build)(Bench&);
};

// With its batch and sequence axes.
void ExpectSameWhenImported(const FunctionPtr& imported, const FunctionPtr& function, const Values& values) {
    Bench own, other;
    own.arguments = values;
    const std::vector<Variable> arguments = function->Arguments(), outputs = function->Outputs();
    ASSERT_EQ(imported->Arguments().size(), arguments.size());
    ASSERT_EQ(imported->Outputs().size(), outputs.size());
    for (size_t i = 0; i < arguments.size(); ++i) other.Feed(imported->Arguments()[i], values.at(arguments[i]));
    for (size_t i = 0; i < outputs.size(); ++i) {
        EXPECT_EQ(imported->Outputs()[i].DynamicAxes().size(), outputs[i].DynamicAxes().size());
        ExpectNear(NumbersOf(other.Evaluate(imported->Outputs()[i])), NumbersOf(own.Evaluate(outputs[i])), 1e-4);
    }
}

void ExpectValidExport(const std::string& name, const FunctionPtr& function, const Values& values) {
    SCOPED_TRACE(name);
    const ScratchFolder scratch;
    const char* kept = std::getenv("CNTK_ONNX_CASES");
    const std::filesystem::path path = WriteCase((kept != nullptr ? kept : scratch.path) / name, function, values);
    EXPECT_GE(ReadChecked(path).graph().output_size(), std::ssize(function->Outputs()));
    EXPECT_NO_THROW(ExpectSameWhenImported(Function::Load(path.wstring()), function, values));
}

void ExpectValidExports(const std::vector<Row>& rows) {
    for (const Row& row : rows) {
        Bench bench(DataType::Float);
        const FunctionPtr function = row.build(bench);
        ExpectValidExport(row.name, function, bench.arguments);
    }
}

// ---- Operands ----

Variable Images(Bench& b) { return b.RandomBatch({7, 6, 4}); }
Variable Steps(Bench& b) { return b.RandomSteps({3}, {3, 1, 5, 2}); }
Variable StepsWithAGap(Bench& b) { return b.RandomSteps({3}, {2, 0, 4}); }
Variable Words(Bench& b) { return b.GivenSteps({}, {{1, 3}, {0}, {2, 2, 1}}); }
Variable IsPositive(Bench& b, const Variable& x) { return Greater(Slice(x, Axis(0), 0, 1), b.Scalar(0)); }

Variable ImagesOfAnySize(Bench& b) {
    return b.Feed(InputVariable({kFree, kFree, 4}, b.type, L"", BatchAxis()),
                  std::make_shared<Value>(Array({8, 7, 4, 2}, b.Draw(448), b.type)));
}

Variable Kernel(Bench& b) { return b.RandomWeights({3, 2, 4, 5}); }

FunctionPtr Recurrent(Bench& b, const Variable& x, const std::function<FunctionPtr(const Variable&)>& delay) {
    const Variable last = PlaceholderVariable(x.Shape(), x.DynamicAxes());
    const FunctionPtr h = Tanh(Times(b.RandomWeights({3, 3}), last) + x);
    return h->ReplacePlaceholders({{last, delay(h)}});
}

FunctionPtr Stack(Bench& b, const Variable& x, const wchar_t* cell, size_t gates, size_t layers, size_t directions) {
    const size_t hidden = 2, inputs = x.Shape()[0] + (layers - 1) * directions * hidden;
    const size_t weights = directions * gates * hidden * (inputs + layers * (hidden + 2));
    return OptimizedRNNStack(x, b.RandomWeights({weights}), hidden, layers, directions == 2, cell);
}

// clang-format off
TEST(OnnxGraphs, Samples) {
    ExpectValidExports({
        {"loss-metric-scores", [](Bench& b) {
            const Variable scores = Times(b.RandomWeights({4, 3}), b.RandomSteps({3}, {2, 3}));
            const Variable labels = b.OneHotSteps(4, {{1, 0}, {3, 2, 2}});
            return Combine({ReduceMean(CrossEntropyWithSoftmax(scores, labels), Axis::AllAxes()),
                            ClassificationError(scores, labels, 2), Softmax(scores)}); }},
        {"input-as-output", [](Bench& b) { return Combine({Images(b), Kernel(b)}); }},
        {"reversed-slice",  [](Bench& b) { return Slice(Images(b), {Axis(0), Axis(1)}, {0, 1}, {7, 5}, std::vector{-2, -1}); }},
        {"reflected",       [](Bench& b) { return Pad(Images(b), PaddingMode::REFLECTPAD, {2, 0, 1}, {1, 3, 0}); }},
        {"top-k",           [](Bench& b) { return TopK(Images(b), 2, Axis(1)); }},
        {"argmax-of-all",   [](Bench& b) { return Argmax(Images(b), Axis::AllStaticAxes()); }},
        {"half",            [](Bench& b) { return Cast(Exp(Cast(Steps(b), DataType::Float16)), b.type); }},
        {"half-output",     [](Bench& b) { return Cast(Steps(b), DataType::Float16); }},
        {"double",          [](Bench& b) { return Exp(Cast(Steps(b), DataType::Double)); }},
        {"per-sample-product", [](Bench& b) { return Times(b.RandomBatch({2, 3}), b.RandomBatch({3, 4})); }},
        {"lookup",          [](Bench& b) { return GatherOp(Words(b), b.RandomWeights({2, 4})); }},
        {"sparse-lookup",   [](Bench& b) { return Times(b.RandomWeights({2, 4}), OneHotOp(Words(b), 4, true, Axis(0))); }},
        {"last-of-sparse",  [](Bench& b) { return Sequence::Last(OneHotOp(Words(b), 4, true, Axis(0))); }},
        {"negative-samples", [](Bench& b) { return CosineDistanceWithNegativeSamples(Steps(b), Steps(b), 2, 3); }},
    });
}

TEST(OnnxGraphs, Images) {
    ExpectValidExports({
        {"strided",      [](Bench& b) { return Convolution(Kernel(b), Images(b), {2, 3, 4}, {true}, {true, true, false}); }},
        {"wide-strides", [](Bench& b) { return Convolution(b.RandomWeights({1, 1, 4, 2}), Images(b), {4, 5, 4}, {true}, {true, true, false}); }},
        {"dilated",      [](Bench& b) { return Convolution(Kernel(b), Images(b), {1, 1, 4}, {true}, {false}, {2, 3, 1}); }},
        {"grouped",      [](Bench& b) { return Convolution(b.RandomWeights({3, 3, 2, 6}), Images(b), {1, 1, 4}, {true}, {true, true, false}, {1}, 1, 2); }},
        {"any-size",     [](Bench& b) { return Convolution(Kernel(b), ImagesOfAnySize(b), {2, 3, 4}, {true}, {true, true, false}); }},
        {"transposed",   [](Bench& b) { return ConvolutionTranspose(b.RandomWeights({3, 2, 5, 4}), Images(b), {2, 3, 5}, {true}, {true, true, false}); }},
        {"transposed-any-size", [](Bench& b) { return ConvolutionTranspose(b.RandomWeights({3, 2, 5, 4}), ImagesOfAnySize(b), {2, 3, 5}, {true}, {true, true, false}); }},
        {"over-steps",   [](Bench& b) { return Convolution(b.RandomWeights({2, 3, 4}), b.RandomSteps({3}, {5, 2, 4}), {2, 3}, {true}, {false}, {1}, 1, 1, 0, true); }},
        {"max-any-size", [](Bench& b) { return Pooling(ImagesOfAnySize(b), Max, {3, 3}, {2, 3}, {true, true}); }},
        {"average-any-size", [](Bench& b) { return Pooling(ImagesOfAnySize(b), Average, {3, 3}, {2, 3}, {true, true}); }},
        {"global-any-size", [](Bench& b) { return Pooling(ImagesOfAnySize(b), Average, NDShape::Unknown()); }},
        {"rounded-up",   [](Bench& b) { return Pooling(Images(b), Average, {2, 3}, {2, 2}, {false}, true, true); }},
        {"over-channels", [](Bench& b) { return Pooling(Images(b), Max, {2, 2, 2}, {2, 2, 2}); }},
        {"four-axes",    [](Bench& b) { return Pooling(b.RandomBatch({4, 3, 4, 5}), Average, {2, 2, 3, 3}, {2, 1, 1, 2}, {true}); }},
        {"four-axes-max", [](Bench& b) { return Pooling(b.RandomBatch({4, 3, 4, 5, 2}), Max, {2, 2, 3, 3}, {2, 1, 1, 2}); }},
        {"unpooling",    [](Bench& b) {
            const Variable x = Images(b);
            return Unpooling(Sin(Pooling(x, Max, {3, 3}, {2, 2}, {true, true})), x, Max, {3, 3}, {2, 2}, {true, true}); }},
        {"regions",      [](Bench& b) {
            const Variable regions = b.GivenBatch({4, 2}, {0, 0, 12, 10, 2, 4, 7, 9, 1, 1, 1, 1, 6, 2, 30, 30});
            return ROIPooling(Images(b), regions, Max, {3, 2}, 0.5, L""); }},
    });
}

TEST(OnnxGraphs, Sequences) {
    ExpectValidExports({
        {"equal-lengths", [](Bench& b) { return Sequence::Last(b.RandomSteps({3}, {4, 4})); }},
        {"all-but-first", [](Bench& b) { return Sequence::Slice(Steps(b), 1, 0); }},
        {"picked",        [](Bench& b) { const Variable x = Steps(b); return Sequence::Gather(x, IsPositive(b, x)); }},
        {"none-picked",   [](Bench& b) { const Variable x = Steps(b); return Sequence::Gather(x, Greater(ReduceSum(x, Axis(0)), b.Scalar(9))); }},
        {"repeated",      [](Bench& b) { return Sequence::Where(b.GivenSteps({}, {{0.5, 2, 0.5}, {1}, {0, 0}})); }},
        {"largest-of-all", [](Bench& b) { return ReduceMax(StepsWithAGap(b), Axis::AllAxes()); }},
        {"log-sum-of-all", [](Bench& b) { return ReduceLogSum(Steps(b), Axis::AllAxes()); }},
        {"unpacked",      [](Bench& b) { return Sequence::Unpack(StepsWithAGap(b), -2, false); }},
        {"to-sequence",   [](Bench& b) { return ToSequence(b.RandomBatch({2, 4}), b.GivenBatch({}, {3, 1}), L"made", L""); }},
        {"summed-product", [](Bench& b) { return Times(b.RandomSteps({2, 3}), b.RandomSteps({3}), 1, TimesReduceSequenceAxisWithoutInferredInputRank); }},
    });
}

TEST(OnnxGraphs, Recurrences) {
    ExpectValidExports({
        {"forward",     [](Bench& b) { return Recurrent(b, StepsWithAGap(b), [](const Variable& h) { return PastValue(h); }); }},
        {"backward",    [](Bench& b) { return Recurrent(b, StepsWithAGap(b), [](const Variable& h) { return FutureValue(h, 3); }); }},
        {"far-offset",  [](Bench& b) { return Recurrent(b, Steps(b), [](const Variable& h) { return PastValue(h, 1 << 30); }); }},
        {"loop-over-nothing", [](Bench& b) { return Recurrent(b, b.RandomSteps({3}, {0, 0}), [](const Variable& h) { return PastValue(h); }); }},
        {"state-from-sequence", [](Bench& b) {
            const Variable state = b.RandomSteps({3}, {2, 1, 3, 2}, Axis(L"other"));
            return Combine({Recurrent(b, Steps(b), [&](const Variable& h) { return PastValue(h, state, 2); }),
                            FutureValue(Steps(b), state, 2)}); }},
        {"lookup-in-loop", [](Bench& b) {
            return Recurrent(b, Steps(b), [&](const Variable& h) {
                return PastValue(Reshape(GatherOp(Argmax(h, Axis(0)), b.RandomWeights({3, 3})), {3})); }); }},
        {"attention", [](Bench& b) {
            const Variable keys = b.RandomSteps({3}, {2, 4, 3, 1}, Axis(L"other"));
            return Recurrent(b, Steps(b), [&](const Variable& h) { return PastValue(Layers::Attention(keys, keys)(h)); }); }},
        {"lstm",        [](Bench& b) { return Stack(b, StepsWithAGap(b), L"lstm", 4, 2, 2); }},
        {"gru",         [](Bench& b) { return Stack(b, StepsWithAGap(b), L"gru", 3, 3, 2); }},
        {"one-way-gru", [](Bench& b) { return Stack(b, Steps(b), L"gru", 3, 2, 1); }},
        {"rnn-tanh",    [](Bench& b) { return Stack(b, StepsWithAGap(b), L"rnnTanh", 1, 1, 1); }},
        {"rnn-relu",    [](Bench& b) { return Stack(b, Steps(b), L"rnnReLU", 1, 2, 2); }},
    });
}

TEST(OnnxGraphs, ModernOperators) {
    ExpectValidExports({
        {"erf",            [](Bench& b) { return Erf(Steps(b)); }},
        {"gelu",           [](Bench& b) { return GELU(Steps(b)); }},
        {"tanh-gelu",      [](Bench& b) { return TanhGELU(Steps(b)); }},
        {"silu",           [](Bench& b) { return SiLU(Steps(b)); }},
        {"norm-along-axis", [](Bench& b) { return LayerNormalization(Images(b), Axis(1)); }},
        {"rms-norm",       [](Bench& b) { return RMSNormalization(Steps(b), Axis(0)); }},
        {"static-cumsum",  [](Bench& b) { return CumulativeSum(ImagesOfAnySize(b), Axis(1)); }},
        {"steps-cumsum",   [](Bench& b) { return CumulativeSum(StepsWithAGap(b), Axis::OperandSequenceAxis()); }},
        {"einsum",         [](Bench& b) { return Einsum(L"ijk,jl,kk->li", {Images(b), b.RandomWeights({6, 2}), b.RandomWeights({4, 4})}); }},
        {"batched-times",  [](Bench& b) { return BatchedTimes(Images(b), b.RandomWeights({6, 2, 1})); }},
        {"integer-ids",    [](Bench& b) { return Layers::Embedding(3, {.entries = 5})(b.Ids({{4, 0}, {1}})); }},
        {"integer-sums",   [](Bench& b) { const Variable x = b.Ids({{4, 0}, {1}}); return ElementTimes(x, x) + x; }},
        {"exact-casts",    [](Bench& b) { return Cast(Cast(Floor(Steps(b)), DataType::Bool), b.type) + Cast(Cast(Exp(Steps(b)), DataType::UInt8), b.type); }},
        {"cross-entropy",  [](Bench& b) { return CrossEntropy(b.RandomSteps({5}, {2, 1}), b.Ids({{4, -100}, {1}}), {.smoothing = 0.1}); }},
        {"static-positions", [](Bench& b) { return Positions(ImagesOfAnySize(b), Axis(1)); }},
        {"rotary",         [](Bench& b) { const Variable x = b.RandomSteps({4, 2}); return RotaryEmbedding(x, Positions(x, Axis::OperandSequenceAxis()), {.interleaved = true}); }},
        {"static-attention", [](Bench& b) { return ScaledDotProductAttention(Images(b), b.RandomBatch({7, 5, 2}), b.RandomBatch({3, 5, 2}), {.mask = b.RandomWeights({5, 6})}); }},
        {"causal-attention", [](Bench& b) { return Sequence::Attention(StepsWithAGap(b), StepsWithAGap(b), StepsWithAGap(b), {.causal = true}); }},
        {"attention-layer", [](Bench& b) { const Variable keys = Steps(b); return Layers::Attention(keys, keys)(b.RandomBatch({3}, 4)); }},
        {"transformer", [](Bench& b) {
            const Variable memory = b.RandomSteps({3}, {2, 4, 1}, Axis(L"other"));
            const Variable x = Layers::PositionEmbedding(6)(b.RandomSteps({8}));
            return Layers::TransformerBlock(8, {.attention = {.heads = 2, .keyHeads = 1, .causal = true, .rotaryBase = 100}, .gated = true, .memory = memory})(x); }},
        {"gradient",       [](Bench& b) { const Variable x = Steps(b); return Gradient(Tanh(Times(b.RandomWeights({2, 3}), x)), x); }},
        {"image-gradient", [](Bench& b) { const Variable x = Images(b); return Gradient(Tanh(Convolution(b.RandomWeights({3, 3, 4, 2}), x, {2, 1, 4})), x); }},
    });
}
// clang-format on

TEST(OnnxGraphs, Random) {
    for (unsigned seed = 0; seed < 60; ++seed) {
        const RandomGraph graph(seed, DataType::Float);
        ExpectValidExport("random-" + std::to_string(seed), graph.output,
                          {{graph.input, graph.bench.Padded(graph.input.Shape(), graph.sequences)}});
    }
}

}  // namespace
}  // namespace CNTK::test
