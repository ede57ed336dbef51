// Generation a token at a time, against the whole graph on the whole text.
#include <cmath>

#include "cntk/modern.h"
#include "support/testing.h"

namespace CNTK::test {
namespace {

using namespace Layers;
using Tokens = Generator::Tokens;
using Texts = std::vector<Tokens>;

constexpr size_t kTokens = 7, kWidth = 8;

FunctionPtr LanguageModel(const Layer& body) {
    const Layer embedding = Embedding(kWidth, {.init = NormalInitializer(1), .entries = kTokens});
    return Sequential({embedding, body, Dense(kTokens)})(InputVariable({}, DataType::Int32, L"ids"));
}

// The scores after each text, with no cache.
Numbers LastScores(const FunctionPtr& model, const Texts& texts, Values arguments = {}) {
    std::vector<std::vector<int>> ids;
    for (const Tokens& text : texts) ids.emplace_back(text.begin(), text.end());
    for (const Variable& argument : model->Arguments())
        if (argument.Name() == L"ids") arguments[argument] = Value::Create(NDShape(), ids, TestedDevice());
    Values outputs = {{model->Output(), nullptr}};
    model->Evaluate(arguments, outputs, TestedDevice());
    Numbers last;
    for (const Numbers& scores : SequencesOf(outputs.begin()->second))
        last.insert(last.end(), scores.end() - kTokens, scores.end());
    return last;
}

// A model whose chances for the next token depend only on the last, with a column for each.
FunctionPtr Chain(const Numbers& chances) {
    const auto count = static_cast<size_t>(std::sqrt(chances.size()));
    return Log(Times(Constant(Array({count, count}, chances)), InputVariable({count}, true, DataType::Double)));
}

TEST(Generator, StepsGiveWhatTheWholeTextGives) {
    const Layer gpt = TransformerBlock(kWidth, {.attention = {.heads = 2, .causal = true}, .dropout = 0.5});
    const Layer llama = TransformerBlock(
        kWidth,
        {.attention = {.heads = 4, .keyHeads = 2, .causal = true, .rotaryBase = 50}, .gated = true, .rmsNorm = true});
    const Layer sums = [](const Variable& x) {
        return CumulativeSum(x + PastValue(x, 2), Axis::OperandSequenceAxis());
    };
    for (const Layer& body :
         {Sequential({PositionEmbedding(9), gpt, gpt}), llama, Recurrence(LSTM(kWidth)), Sequential({sums, llama})}) {
        const FunctionPtr model = LanguageModel(body);
        Generator generator(model);
        ExpectNear(NumbersOf(generator.Start({{1, 2, 3}, {4}})), LastScores(model, {{1, 2, 3}, {4}}), 1e-5);
        ExpectNear(NumbersOf(generator.Append({{5}, {6, 0}})), LastScores(model, {{1, 2, 3, 5}, {4, 6, 0}}), 1e-5);
        generator.Select({1, 0, 1});
        ExpectNear(NumbersOf(generator.Append({{1}, {2}, {3}})),
                   LastScores(model, {{4, 6, 0, 1}, {1, 2, 3, 5, 2}, {4, 6, 0, 3}}), 1e-5);
        ExpectNear(NumbersOf(generator.Start({{2}})), LastScores(model, {{2}}), 1e-5);
    }
}

TEST(Generator, AContextFollowsItsStream) {
    Bench b(DataType::Float);
    const Sequences sources = {b.Draw(6), b.Draw(3)};
    const Variable memory = b.Steps({3}, sources, Axis(L"source"));
    const FunctionPtr model =
        LanguageModel(TransformerBlock(kWidth, {.attention = {.causal = true}, .memory = memory}));
    Generator generator(model);
    ExpectThrows([&] { generator.Start({{1}}, b.arguments); }, {"1 prompts", "is for 2"});
    generator.Start({{1}, {2, 3}}, b.arguments);
    generator.Select({1, 1, 0});
    ExpectNear(NumbersOf(generator.Append({{4}, {5}, {6}})),
               LastScores(model, {{2, 3, 4}, {2, 3, 5}, {1, 6}},
                          {{memory, b.Padded({3}, {sources[1], sources[1], sources[0]})}}),
               1e-5);
}

TEST(Generator, SeesWeightsChange) {
    const FunctionPtr model = LanguageModel(SelfAttention(kWidth, {.causal = true}));
    Generator generator(model);
    generator.Start({{1, 2}});
    for (const Parameter& parameter : model->Parameters()) parameter.Value()->SetValue(0.25F);
    ExpectNear(NumbersOf(generator.Start({{1, 2}})), LastScores(model, {{1, 2}}), 1e-5);
}

TEST(Generator, BeamsFindWhatGreedMisses) {
    // From 0, the likeliest step is to 1, but 0.4 * 0.9 beats 0.5 * 0.4.
    Generator generator(Chain({0.1, 0.5, 0.4, 0.4, 0.3, 0.3, 0.05, 0.05, 0.9}));
    EXPECT_EQ(generator.Generate({{0}, {2}}, {.maxTokens = 2}), (Texts{{1, 0}, {2, 2}}));
    EXPECT_EQ(generator.Generate({{0}, {2}}, {.maxTokens = 2, .beams = 2}), (Texts{{2, 2}, {2, 2}}));
    EXPECT_EQ(generator.Generate({{0}, {2}}, {.maxTokens = 3, .endTokens = {0}}), (Texts{{1, 0}, {2, 2, 2}}));
    const auto endsTheSecond = [](size_t stream, size_t /*token*/) { return stream == 0; };
    EXPECT_EQ(generator.Generate({{0}, {2}}, {.maxTokens = 3, .onToken = endsTheSecond}), (Texts{{1, 0, 1}, {2}}));
}

TEST(Generator, DrawsByTheChances) {
    Generator generator(Chain({0.2, 0.5, 0.3, 1, 1, 1, 1, 1, 1}));
    const auto shares = [&](GenerationOptions options) {
        constexpr size_t kDraws = 4000;
        options.maxTokens = options.seed = 1;
        Numbers counts(3);
        for (const Tokens& text : generator.Generate(Texts(kDraws, {0}), options)) counts[text[0]] += 1.0 / kDraws;
        return counts;
    };
    ExpectWithin(shares({.temperature = 1}), {0.2, 0.5, 0.3}, 0.025);
    ExpectWithin(shares({.temperature = 0.5}), {4.0 / 38, 25.0 / 38, 9.0 / 38}, 0.025);
    ExpectWithin(shares({.temperature = 1, .topK = 2}), {0, 0.625, 0.375}, 0.025);
    ExpectWithin(shares({.temperature = 1, .topP = 0.7}), {0, 0.625, 0.375}, 0.025);
    ExpectNear(shares({.temperature = 1, .topP = 0.4}), {0, 1, 0});
    EXPECT_EQ(shares({.temperature = 1}), shares({.temperature = 1}));
}

TEST(Generator, RefusesAModelThatLooksAhead) {
    const Layer ahead = [](const Variable& x) { return FutureValue(x); };
    const Layer total = [](const Variable& x) { return x + Sequence::BroadcastAs(Sequence::ReduceSum(x), x); };
    for (const Layer& body : {SelfAttention(kWidth), ahead, total})
        ExpectThrows([&] { Generator(LanguageModel(body)).Generate({{1}}); }, {"later steps"});
}

TEST(Generator, RefusesBadCalls) {
    Generator generator(LanguageModel(PositionEmbedding(3)));
    ExpectThrows([&] { generator.Generate({{}}); }, {"at least one token"});
    ExpectThrows([&] { generator.Generate({{kTokens}}); }, {"Embedding", "7"});
    ExpectThrows([&] { generator.Generate({{1}}, {.maxTokens = 4}); }, {"PositionEmbedding", "3"});
    ExpectThrows([&] { generator.Append({{1}}); }, {"0 streams"});
    ExpectThrows([&] { generator.Generate({{1}}, {.topK = 2}); }, {"temperature"});
    const auto reenters = [&](size_t /*stream*/, size_t token) { return generator.Start({{token}}) != nullptr; };
    ExpectThrows([&] { generator.Generate({{1}}, {.onToken = reenters}); }, {"another call"});
    EXPECT_EQ(generator.Generate({{1}}, {.maxTokens = 3})[0].size(), 3);
}

}  // namespace
}  // namespace CNTK::test
