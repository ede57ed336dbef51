#include <cmath>

#include "support/testing.h"

namespace CNTK::test {
namespace {

// h[t] = cell(h[t - 1]), or cell(h[t + 1]).
FunctionPtr Loop(const std::function<FunctionPtr(const Variable&)>& cell, const Variable& initial,
                 bool backward = false) {
    const Variable previous = PlaceholderVariable();
    const FunctionPtr h = cell(previous);
    return h->ReplacePlaceholders({{previous, backward ? FutureValue(h, initial) : PastValue(h, initial)}});
}

FunctionPtr RunningSum(const Variable& x, bool backward = false) {
    return Loop([&](const Variable& sum) { return x + sum; }, Constant::Scalar(100.0f), backward);
}

TEST(Recurrence, RunsBothWays) {
    Bench bench;
    const Variable x = bench.Steps({1}, {{1, 2}, {3}, {4, 5, 6}});
    const FunctionPtr both = Splice({RunningSum(x), RunningSum(x, true)}, Axis(0));
    bench.ExpectValues(both, {2}, {101, 103, 103, 102, 103, 103, 104, 115, 109, 111, 115, 106});
    bench.ExpectGradientsMatchFiniteDifferences(both);
}

TEST(Recurrence, ACellWithTwoStatesServesEitherAlone) {
    Bench bench;
    const Variable x = bench.Steps({1}, {{1, 2, 3}}), lastA = PlaceholderVariable(), lastB = PlaceholderVariable();
    const FunctionPtr a = x + lastB, b = ElementTimes(a, bench.Weights({1}, {2})) - lastA;
    const FunctionPtr both = Combine({a, b})->ReplacePlaceholders({{lastA, PastValue(a)}, {lastB, PastValue(b)}});
    Values onlyB = {{b, nullptr}};
    both->Evaluate(bench.arguments, onlyB, TestedDevice());
    ExpectNear(NumbersOf(onlyB.at(b)), {2, 7, 16});
    bench.ExpectValues(a, {1}, {1, 4, 10});
    bench.ExpectValues(b, {1}, {2, 7, 16});
    bench.ExpectGradientsMatchFiniteDifferences(a);
}

TEST(Recurrence, PassesThroughBlocksAndInfersItsWeights) {
    Bench bench;
    const Parameter weights({3, NDShape::InferredDimension}, DataType::Double, GlorotUniformInitializer());
    const Variable inner = PlaceholderVariable({3}, DataType::Double, L"", Axis::DefaultInputVariableDynamicAxes());
    const auto cell = [&](const Variable& h) {
        const Variable input = PlaceholderVariable(), state = PlaceholderVariable();
        return AsBlock(Tanh(input + Times(weights, state)), {{input, inner}, {state, h}}, L"Cell");
    };
    const FunctionPtr y =
        AsBlock(Loop(cell, bench.RandomWeights({1})), {{inner, bench.RandomSteps({3})}}, L"Recurrence");
    EXPECT_EQ(weights.Shape(), NDShape({3, 3}));
    bench.ExpectGradientsMatchFiniteDifferences(y);
}

TEST(Recurrence, AttendsToAnotherSequence) {
    Bench bench;
    const Variable x = bench.RandomSteps({2}, {2, 3, 1, 4, 2});
    const Variable keys = Sequence::Unpack(bench.RandomSteps({2}, {3, 2, 1, 1, 2}, Axis(L"source")), 0, true);
    const auto cell = [&](const Variable& h) {
        const Variable spread = Sequence::BroadcastAs(keys, x),
                       weights = Softmax(ReduceSum(ElementTimes(spread, h), Axis(0)), Axis(1));
        return Tanh(x + Reshape(ReduceSum(ElementTimes(spread, weights), Axis(1)), {2}));
    };
    bench.ExpectGradientsMatchFiniteDifferences(Loop(cell, bench.RandomWeights({2})));
}

TEST(Recurrence, RefusesWhatCannotRunStepByStep) {
    Bench bench;
    const Variable x = bench.RandomSteps({1}), now = PlaceholderVariable(), past = PlaceholderVariable(),
                   future = PlaceholderVariable();
    const FunctionPtr undelayed = Plus(x, now, L"sum"), twoWays = x + past + future;
    ExpectThrows([&] { undelayed->ReplacePlaceholder(undelayed); }, {"Plus 'sum'", "PastValue"});
    ExpectThrows([&] { bench.Evaluate(undelayed); }, {"must be replaced"});
    twoWays->ReplacePlaceholders({{past, PastValue(twoWays)}, {future, FutureValue(twoWays)}});
    ExpectThrows([&] { bench.Evaluate(twoWays); }, {"both to the past and to the future"});
    const auto total = [&](const Variable& h) { return x + ReduceSum(h + x, Axis::AllAxes()); };
    ExpectThrows([&] { bench.Evaluate(Loop(total, bench.Scalar(0))); }, {"all the steps"});
}

TEST(Recurrence, ACycleThatReadsNoSequenceFindsItsLengthsElsewhere) {
    Bench bench;
    const auto counter = [&](const Variable& initial) {
        const Variable previous = PlaceholderVariable({1}, bench.type, L"", Axis::DefaultInputVariableDynamicAxes());
        const FunctionPtr count = PastValue(previous, initial) + bench.Weights({1}, {1});
        return count->ReplacePlaceholder(count);
    };
    const Variable x = bench.Steps({1}, {{0, 0, 10}, {0, 20}}), batch = bench.Batch({1}, {5, 7}),
                   other = bench.Steps({1}, {{0, 10}, {20}}, Axis(L"other"));
    const std::vector<std::pair<FunctionPtr, Numbers>> cases = {
        {counter(x), {11, 12, 13, 21, 22}},
        {counter(other), {11, 12, 21}},
        {counter(batch), {6, 8}},
        {counter(batch) + x, {6, 7, 18, 8, 29}},
        {counter(bench.Scalar(0)) + x, {1, 2, 13, 1, 22}},
        {counter(other)->Clone(ParameterCloningMethod::Share, {{other, other}}), {11, 12, 21}},
    };
    for (const auto& [y, expected] : cases) {
        bench.ExpectValues(y, {1}, expected);
        bench.ExpectGradientsMatchFiniteDifferences(y);
    }
    ExpectThrows([&] { bench.Evaluate(counter(bench.Scalar(0))); }, {"PastValue", "nothing gives the lengths"});
}

TEST(Recurrence, IsFreedWithItsLastHandle) {
    Bench bench;
    std::weak_ptr<NDArrayView> weights;
    {
        const Parameter w = bench.RandomWeights({2, 2});
        weights = w.Value();
        const Variable x = bench.RandomSteps({2});
        const FunctionPtr h = Loop([&](const Variable& last) { return Tanh(x + Times(w, last)); }, bench.Scalar(0));
        for (const FunctionPtr& function : {h, h->RootFunction()}) {
            Values gradients = {{w, nullptr}};
            function->Gradients(bench.arguments, gradients, TestedDevice());
        }
    }
    EXPECT_TRUE(weights.expired());
}

class CarriedState : public testing::Test, public Bench {
public:
    Sequences Continue(const FunctionPtr& y, const Sequences& sequences, const std::vector<bool>& starts) const {
        Values outputs = {{y, nullptr}};
        y->Evaluate({{x, Padded({1}, sequences, starts)}}, outputs, TestedDevice());
        return SequencesOf(outputs.at(y));
    }

    const Variable x = InputVariable({1}, type);
};

TEST_F(CarriedState, ComesFromEachSequencesOwnEnd) {
    const FunctionPtr y = RunningSum(x);
    EXPECT_EQ(Continue(y, {{1}, {2, 3}}, {true, true}), (Sequences{{101}, {102, 105}}));
    EXPECT_EQ(Continue(y, {{1, 1}, {2}}, {false, true}), (Sequences{{102, 103}, {102}}));
    EXPECT_EQ(Continue(y, {{1}, {2}}, {false, false}), (Sequences{{104}, {104}}));
}

TEST_F(CarriedState, ReachesBackOverSeveralMinibatches) {
    const FunctionPtr y = PastValue(x, Scalar(-1), 3);
    EXPECT_EQ(Continue(y, {{1}}, {true}), (Sequences{{-1}}));
    EXPECT_EQ(Continue(y, {{2}}, {false}), (Sequences{{-1}}));
    EXPECT_EQ(Continue(y, {{3, 4}}, {false}), (Sequences{{-1, 1}}));
    EXPECT_EQ(Continue(y, {{5, 6, 7, 8}}, {false}), (Sequences{{2, 3, 4, 5}}));
}

TEST_F(CarriedState, IsRefusedWhereThereIsNone) {
    ExpectThrows([&] { Continue(PastValue(x), {{1}}, {false}); }, {"PastValue", "previous minibatch"});
    ExpectThrows([&] { Continue(Sequence::ReduceSum(x), {{1}}, {false}); }, {"whole sequences"});
}

TEST(RnnStack, FollowsCudnnsLayout) {
    Bench bench;
    const Variable x = bench.Steps({2}, {{1, 2, 3, 4}, {1, 1}});
    // Forward W and R, backward W and R, then each direction's two biases.
    const Parameter relu = bench.Weights({10}, {1, 10, 2, 3, 0, 1, 100, 200, 0.5, 0.25});
    bench.ExpectValues(OptimizedRNNStack(x, relu, 1, 1, true, L"rnnReLU"), {2}, {321, 13.5, 985, 9.75, 311, 3.75});

    // With only biases, the gates are 1/2, 3/4, 4/5 and 1/5.
    const double three = std::log(3), four = std::log(4);
    const Parameter lstm =
        bench.Weights({20}, {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, three, three, 0, 0, 0, 0, -four});
    bench.ExpectValues(OptimizedRNNStack(x, lstm, 1, 1), {1},
                       {std::tanh(0.4) / 5, std::tanh(0.7) / 5, std::tanh(0.4) / 5});
    const Parameter gru = bench.Weights({15}, {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, three, 0, 0, 0, 2 * three});
    bench.ExpectValues(OptimizedRNNStack(x, gru, 1, 1, false, L"gru"), {1}, {0.2, 0.35, 0.2});
}

TEST(RnnStack, StackedAndBidirectionalGradients) {
    for (const wchar_t* cell : {L"lstm", L"gru", L"rnnTanh", L"rnnReLU"}) {
        SCOPED_TRACE(cell);
        Bench bench;
        const Parameter weights(NDShape(2), DataType::Double, UniformInitializer(0.7, 1));
        const FunctionPtr y = OptimizedRNNStack(bench.RandomSteps({3}), weights, 2, 2, true, cell);
        EXPECT_EQ(y->Output().Shape(), NDShape({4}));
        bench.ExpectGradientsMatchFiniteDifferences(y);
    }
}

TEST(RnnStack, RunsWhenEverySequenceHasOneStep) {
    Bench bench;
    const Parameter weights = bench.Weights({10}, {1, 10, 2, 3, 0, 1, 100, 200, 0.5, 0.25});
    const FunctionPtr y = OptimizedRNNStack(bench.Steps({2}, {{1, 2}, {1, 1}}), weights, 1, 1, true, L"rnnReLU");
    bench.ExpectValues(y, {2}, {321, 3.75, 311, 3.75});
    bench.ExpectGradientsMatchFiniteDifferences(y);
}

TEST(RnnStack, RefusesBadArguments) {
    Bench bench;
    const Variable x = bench.RandomSteps({2}), weights = bench.RandomWeights({7});
    ExpectThrows([&] { OptimizedRNNStack(x, weights, 1, 1); }, {"OptimizedRNNStack", "20 elements"});
    ExpectThrows([&] { OptimizedRNNStack(x, weights, 0, 1); }, {"hidden size"});
    ExpectThrows([&] { OptimizedRNNStack(x, weights, 1, 1, false, L"elman"); }, {"'elman'"});
}

}  // namespace
}  // namespace CNTK::test
