#include <cmath>

#include "cntk/layers.h"
#include "support/testing.h"

namespace CNTK::test {
namespace {

using namespace Layers;

const Cell kSum = {
    {{1}}, [](const Variable& x, const std::vector<Variable>& states) { return std::vector<Variable>{states[0] + x}; }};

TEST(Recurrence, Values) {
    Bench bench;
    const Variable x = bench.Steps({1}, {{1, 2, 3}, {4}}), start = bench.Batch({1}, {10, 20});
    bench.ExpectValues(Recurrence(kSum)(x), {1}, {1, 3, 6, 4});
    bench.ExpectValues(Recurrence(kSum, {.backward = true})(x), {1}, {6, 5, 3, 4});
    bench.ExpectValues(Recurrence(kSum, {.initialStates = {start}})(x), {1}, {11, 13, 16, 24});
    bench.ExpectValues(Fold(kSum)(x), {1}, {6, 4});
    bench.ExpectValues(Fold(kSum, {.backward = true, .initialStates = {start}})(x), {1}, {16, 24});
    bench.ExpectValues(Bidirectional(kSum, kSum)(x), {2}, {1, 6, 3, 5, 6, 3, 4, 4});
}

/// A cell's W, R and b in the layout of a one-layer stack: row by row, and with a second bias of zeros.
Numbers StackWeights(const std::vector<Parameter>& parameters) {
    Numbers all;
    for (const wchar_t* name : {L"W", L"R", L"b"}) {
        const Parameter& parameter = *std::ranges::find(parameters, name, &Parameter::Name);
        const Numbers numbers = NumbersOf(parameter.Value());
        const size_t rows = parameter.Shape()[0];
        for (size_t row = 0; row < rows; ++row)
            for (size_t i = row; i < numbers.size(); i += rows) all.push_back(numbers[i]);
    }
    all.resize(all.size() + parameters.front().Shape()[0]);
    return all;
}

TEST(Recurrence, CellsAgreeWithTheStack) {
    for (const auto& [kind, cell] : {std::pair{L"lstm", LSTM(3)}, {L"gru", GRU(3)}}) {
        Bench bench;
        const Variable x = bench.RandomSteps({2});
        const FunctionPtr loop = Recurrence(cell)(x), stack = RNNStack(3, {.cell = kind})(x);
        ASSERT_EQ(loop->Parameters().size(), 3);
        for (const Parameter& parameter : loop->Parameters())
            parameter.SetValue(Array(parameter.Shape(), bench.Draw(parameter.Shape().TotalSize())));
        const Parameter all = stack->Parameters().front();
        all.SetValue(Array(all.Shape(), StackWeights(loop->Parameters())));
        bench.ExpectValues(loop, {3}, NumbersOf(bench.Evaluate(stack)));
    }
}

TEST(Recurrence, GradientsAndFiles) {
    const Cell shared = GRU(2);
    const std::tuple<const char*, Layer, size_t> cases[] = {
        {"lstm", Recurrence(LSTM(3)), 3},
        {"fold", Sequential({Recurrence(GRU(3)), Fold(LSTM(2), {.backward = true})}), 2},
        {"one cell both ways", Bidirectional(shared, shared), 4},
        {"stack", RNNStack(2, {.layers = 2, .bidirectional = true}), 4},
        {"self-attention", [](const Variable& x) { return Attention(Dense(4)(x), x, {.heads = 2})(Dense(4)(x)); }, 2},
    };
    for (const auto& [name, layer, size] : cases) {
        SCOPED_TRACE(name);
        Bench bench;
        const Variable x = bench.RandomSteps({2});
        const FunctionPtr y = layer(x), loaded = Function::Deserialize(y->Serialize());
        bench.ExpectGradientsMatchFiniteDifferences(y);
        bench.Feed(loaded->Arguments().front(), bench.arguments.at(x));
        bench.ExpectValues(loaded, {size}, NumbersOf(bench.Evaluate(y)));
    }
}

TEST(Attention, Values) {
    Bench bench;
    const Axis source(L"source");
    // A query of 1 gives the first sequence's steps the weights 1/4 and 3/4; a query of 0 weighs them alike.
    const double ln3 = std::log(3);
    const Variable keys = bench.Steps({1}, {{0, ln3}, {5}}, source), values = bench.Steps({1}, {{4, 8}, {9}}, source);
    bench.ExpectValues(Attention(keys, values)(bench.Steps({1}, {{1, 0}, {1, -50, 3}})), {1}, {7, 6, 9, 9, 9});
    bench.ExpectValues(Attention(keys, values)(bench.Batch({1}, {1, -50})), {1}, {7, 9});

    const auto repeated = [](const Variable& x, size_t times) { return Splice(std::vector(times, x), Axis(0)); };
    bench.ExpectValues(Attention(repeated(keys, 2), repeated(values, 2), {.heads = 2})(bench.Batch({2}, {1, 0, 1, 1})),
                       {2}, {7, 6, 9, 9});
    const Variable halves = bench.Batch({4}, Numbers(8, 0.5));
    bench.ExpectValues(Attention(repeated(keys, 4), values)(halves), {1}, {7, 9});
    bench.ExpectValues(Attention(repeated(keys, 4), values, {.scaled = false})(halves), {1}, {7.6, 9});
}

TEST(Attention, ServesInsideACell) {
    Bench bench;
    const Variable memory = bench.RandomSteps({2}, {2, 3, 1}, Axis(L"source"));
    const Layer attend = Attention(memory, memory);
    const Cell lstm = LSTM(2), decoder = {lstm.stateShapes, [&](const Variable& x, const auto& states) {
                                              return lstm.step(Splice({x, attend(states[0])}, Axis(0)), states);
                                          }};
    bench.ExpectGradientsMatchFiniteDifferences(Recurrence(decoder)(bench.RandomSteps({1})));
}

TEST(Recurrence, Errors) {
    const Variable steps = InputVariable({3}, DataType::Float, L"steps");
    const Variable other = InputVariable({3}, DataType::Float, L"other", {Axis(L"other"), Axis::DefaultBatchAxis()});
    const Variable sample = InputVariable({2}, DataType::Float, L"sample", BatchAxis());
    const std::pair<std::function<void()>, std::vector<std::string>> cases[] = {
        {[] { LSTM(0); }, {"LSTM", "size"}},
        {[] { Recurrence({}); }, {"needs a step"}},
        {[&] { Fold(GRU(2))(sample); }, {"'sample'", "not a sequence"}},
        {[&] { Recurrence(GRU(2), {.initialStates = {sample, sample}}); }, {"2 initial states"}},
        {[&] { Recurrence(kSum)(steps); }, {"state 0 is [1]", "[3]"}},
        {[&] { LSTM(2).step(steps, {sample}); }, {"2 states, but got 1"}},
        {[&] { RNNStack(2, {.cell = L"elman"})(steps); }, {"RNNStack", "elman"}},
        {[&] { Attention(sample, sample); }, {"'sample'", "sequence of vectors"}},
        {[&] { Attention(steps, other); }, {"share a sequence axis"}},
        {[&] { Attention(steps, steps, {.heads = 2}); }, {"2 heads"}},
        {[&] { Attention(steps, steps)(sample); }, {"'sample'", "keys' shape, [3]"}},
    };
    for (const auto& [work, parts] : cases) ExpectThrows(work, parts);
}

}  // namespace
}  // namespace CNTK::test
