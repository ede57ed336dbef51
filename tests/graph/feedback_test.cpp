// Clones whose replacements are computed from the graph that is being cloned.
#include "cntk/layers.h"
#include "support/testing.h"

namespace CNTK::test {
namespace {

using enum ParameterCloningMethod;

// y[t] = w history[t - 1] + x[t], where the history is x itself while training.
class Feedback : public testing::Test, public Bench {
public:
    const Variable x = Steps({1}, {{1, 1, 1, 1}, {3, 1}}), history = Alias(x);
    const Parameter w = Weights({1}, {2});
    const FunctionPtr y = ElementTimes(w, PastValue(history)) + x;

    // Gives a clone's only argument the data of x.
    FunctionPtr Fed(const FunctionPtr& clone) {
        EXPECT_EQ(clone->Arguments().size(), 1);
        Feed(clone->Arguments().at(0), arguments.at(x));
        return clone;
    }
};

TEST_F(Feedback, TheOutputClosesALoop) {
    for (const ParameterCloningMethod method : {Share, Clone, Freeze}) {
        const FunctionPtr decoder = Fed(y->Clone(method, {{history, y}}));
        ExpectValues(decoder, {1}, {1, 3, 7, 15, 3, 7});
        ExpectGradientsMatchFiniteDifferences(decoder);
        EXPECT_EQ(decoder->Parameters().size(), method == Freeze ? 0 : 1);
    }
    ExpectValues(y, {1}, {1, 3, 3, 3, 3, 7});
}

TEST_F(Feedback, SoDoesWhatIsComputedFromIt) {
    const FunctionPtr decoder = Fed(y->Clone(Clone, {{history, ElementTimes(y, w) - x}}));
    w.SetValue(Array({1}, {0}));
    ExpectValues(decoder, {1}, {1, 3, 11, 43, 3, 7});
    EXPECT_EQ(decoder->Parameters().size(), 1);
}

TEST_F(Feedback, OtherReplacementsHoldInsideIt) {
    const Variable other = Steps({1}, {{1, 2, 3}}, Axis(L"other"));
    const FunctionPtr decoder = y->Clone(Share, {{history, y + x}, {x, other}});
    EXPECT_EQ(decoder->Arguments(), std::vector{other});
    ExpectValues(decoder, {1}, {1, 6, 19});
}

TEST_F(Feedback, ACopiedLeafBecomesItsCopy) {
    const Parameter v = Weights({1}, {5});
    const FunctionPtr tied = Fed((y + v)->Clone(Clone, {{v, w}}));
    EXPECT_EQ(tied->Parameters().size(), 1);
    EXPECT_NE(tied->Parameters()[0], w);
    ExpectValues(tied, {1}, {3, 5, 5, 5, 5, 9});
}

TEST_F(Feedback, AReplacementMayUseWhatItReplaces) {
    ExpectValues(Fed(y->Clone(Share, {{history, Negate(history)}})), {1}, {1, -1, -1, -1, 3, -5});
}

TEST_F(Feedback, WithoutADelayItStacksTheModelOnItself) {
    ExpectValues(y->Clone(Share, {{x, y}}), {1}, {1, 5, 9, 9, 3, 13});
}

TEST_F(Feedback, AnUnrelatedReplacementIsUsedAsItIs) {
    const Variable z = Steps({1}, {{1, 2, 3, 4}, {5, 6}});
    const FunctionPtr clone = y->Clone(Share, {{history, ElementTimes(w, z)}, {x, x}});
    EXPECT_EQ(clone->Arguments(), (std::vector{z, x}));
}

// The oracle is teacher forcing: told what the decoder chose, the model must give the decoder's own scores.
TEST(GreedyDecoder, RunsThroughBlocksAndAnInnerRecurrence) {
    Bench bench;
    const Variable x = bench.RandomSteps({2}, {5, 3}), words = bench.RandomSteps({4}, {5, 3});
    const Layers::Layer body = Layers::Sequential({Layers::Recurrence(Layers::LSTM(3)), Layers::Dense(4)});
    const Variable previous = PlaceholderVariable();
    const FunctionPtr scores = body(Splice({AsBlock(PastValue(previous), {{previous, words}}, L"Delay"), x}, Axis(0)));

    const FunctionPtr decoder = scores->Clone(Share, {{words, Hardmax(scores)}, {x, x}});
    EXPECT_EQ(decoder->Arguments(), std::vector{x});
    bench.Feed(words, bench.Evaluate(Hardmax(decoder)));
    bench.ExpectValues(decoder, {4}, NumbersOf(bench.Evaluate(scores)));

    const Variable elsewhere =
        bench.Feed(InputVariable({2}, bench.type, {Axis(L"other"), Axis::DefaultBatchAxis()}), bench.arguments.at(x));
    bench.ExpectValues(decoder->Clone(Share, {{x, elsewhere}}), {4}, NumbersOf(bench.Evaluate(scores)));
}

}  // namespace
}  // namespace CNTK::test
