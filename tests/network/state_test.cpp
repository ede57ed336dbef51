// What a Function keeps as it runs: random streams, carried steps and compiled programs.
#include <latch>
#include <thread>

#include "cntk/layers.h"
#include "network/hooks.h"

namespace CNTK::test {
namespace {

constexpr size_t kKeptPrograms = 64;

void OnFourThreads(const std::function<void(size_t)>& work) {
    std::vector<std::thread> threads(4);
    std::latch start(std::ssize(threads));
    for (size_t i = 0; i < threads.size(); ++i)
        threads[i] = std::thread([&, i] {
            start.arrive_and_wait();
            EXPECT_NO_THROW(work(i));
        });
    for (std::thread& thread : threads) thread.join();
}

Numbers Fetch(const FunctionPtr& function, const Variable& output, const Values& arguments) {
    Values outputs = {{output, nullptr}};
    function->Evaluate(arguments, outputs);
    return NumbersOf(outputs.at(output));
}

// x + 1, x + 2, and so on.
std::vector<Variable> Successors(const Variable& x, size_t count) {
    std::vector<Variable> outputs;
    outputs.reserve(count);
    while (outputs.size() < count) outputs.emplace_back(x + Constant::Scalar(static_cast<double>(outputs.size() + 1)));
    return outputs;
}

TEST(RunState, AttributesClonesAndFilesShowWhereAStreamStands) {
    Bench bench;
    const FunctionPtr y = Dropout(bench.RandomBatch({3}, 2), 0.5, /*seed=*/7), node = y->RootFunction();
    bench.Train(y);
    y->SetAttribute(L"dropoutRate", 0.25);
    bench.Train(y);
    Dictionary expected;
    expected.Add(L"dropoutRate", 0.25, L"rngSeed", size_t{7}, L"rngOffset", size_t{12});
    EXPECT_TRUE(y->Clone()->RootFunction()->Attributes() == expected);
    EXPECT_TRUE(Function::Deserialize(y->Serialize())->RootFunction()->Attributes() == expected);
    EXPECT_TRUE(node->Serialize() == expected);

    const Dictionary& kept = node->Attributes();
    EXPECT_TRUE(kept == expected);
    y->SetAttribute(L"rngSeed", 9);
    expected.Add(L"rngSeed", size_t{9}, L"rngOffset", size_t{0});
    EXPECT_TRUE(kept == expected);
}

TEST(RunState, ASettingMadeBeforeTheShapesAreKnownHolds) {
    Bench bench;
    const FunctionPtr y = Dropout(PlaceholderVariable(), 0.9);
    y->SetAttribute(L"dropoutRate", 0.0);
    y->ReplacePlaceholder(bench.Batch({3}, {1, 2, 3}));
    EXPECT_EQ(NumbersOf(bench.Train(y)), (Numbers{1, 2, 3}));
}

TEST(RunState, TheLeastRecentlyUsedProgramMakesRoom) {
    Bench bench;
    const std::vector<Variable> outputs = Successors(bench.GivenBatch({1}, {0}), kKeptPrograms + 1);
    const FunctionPtr all = Combine(outputs);
    const auto compiles = [&](size_t i) {
        const size_t before = CompiledProgramCount();
        EXPECT_EQ(Fetch(all, outputs[i], bench.arguments), Numbers{static_cast<double>(i + 1)});
        return CompiledProgramCount() > before;
    };
    for (size_t i = 0; i < kKeptPrograms; ++i) EXPECT_TRUE(compiles(i));
    EXPECT_FALSE(compiles(0));
    EXPECT_TRUE(compiles(kKeptPrograms));
    EXPECT_FALSE(compiles(0));
    EXPECT_FALSE(compiles(2));
    EXPECT_TRUE(compiles(1));
}

TEST(RunState, CarriedStepsAndBackPropStatesOutliveTheirProgramsPlace) {
    Bench bench;
    const Variable x = bench.Steps({1}, {{5}}), previous = PastValue(x), square = Square(x);
    const std::vector<Variable> others = Successors(x, kKeptPrograms);
    std::vector<Variable> outputs = others;
    outputs.insert(outputs.end(), {previous, square});
    const FunctionPtr all = Combine(outputs);

    Values forward = {{square, nullptr}}, gradients = {{x, nullptr}};
    const BackPropStatePtr state = all->Forward(bench.arguments, forward, TestedDevice(), {square});
    EXPECT_EQ(Fetch(all, previous, bench.arguments), Numbers{0});
    for (const Variable& other : others) Fetch(all, other, bench.arguments);

    EXPECT_EQ(Fetch(all, previous, {{x, bench.Padded({1}, {{6}}, {false})}}), Numbers{5});
    all->Backward(state, {{square, bench.Padded({1}, {{3}})}}, gradients);
    EXPECT_EQ(NumbersOf(gradients.at(x)), Numbers{30});
}

TEST(RunState, AModelsMemoryGoesWithIt) {
    std::weak_ptr<NDArrayView> weights;
    std::weak_ptr<Function> user;
    {
        Bench bench;
        const Parameter w = bench.RandomWeights({2, 2});
        const Variable x = bench.RandomSteps({2}), last = PlaceholderVariable({2}, bench.type, L"", x.DynamicAxes());
        const auto node = std::make_shared<HookedFunction>(Dropout(x, 0.5), [](const std::string&) {});
        const FunctionPtr h = Tanh(Times(w, last) + node->Output());
        h->ReplacePlaceholder(PastValue(h));
        CreateTrainer(h, h, {AdamLearner({w}, 0.1, 0.9)})->TrainMinibatch(bench.arguments, false);
        Fetch(h, h, bench.arguments);
        weights = w.Value();
        user = node;
    }
    EXPECT_TRUE(weights.expired());
    EXPECT_TRUE(user.expired());
}

TEST(RunState, RacingFirstCallsFinishTheInferenceOnce) {
    const Watchdog watchdog;
    for (int round = 0; round < 20; ++round) {
        const Variable x = InputVariable({kInferred}, DataType::Double), last = PlaceholderVariable();
        const Parameter w({1, kInferred}, DataType::Double, 1.0);
        const FunctionPtr sum = HookedBlock(x, [](const std::string&) { std::this_thread::yield(); }) + PastValue(last);
        sum->ReplacePlaceholder(sum);
        const FunctionPtr f = Times(w, sum);
        OnFourThreads(
            [&](size_t) { EXPECT_EQ(Fetch(f, f, {{x, Bench().Padded({2}, {{1, 2, 3, 4}})}}), (Numbers{6, 20})); });
        EXPECT_EQ(w.Shape(), (NDShape{1, 2}));
    }
}

TEST(RunState, ThreadsTakeTurnsAtOneBackPropState) {
    const Watchdog watchdog;
    Bench bench;
    const Variable x = bench.Steps({1}, {{3}});
    const FunctionPtr f = Square(x);
    Values outputs = {{f, nullptr}};
    const BackPropStatePtr state = f->Forward(bench.arguments, outputs, TestedDevice(), {f});
    OnFourThreads([&](size_t thread) {
        const auto seed = static_cast<double>(thread);
        for (int call = 0; call < 100; ++call) {
            Values gradients = {{x, nullptr}};
            f->Backward(state, {{f, bench.Padded({1}, {{seed}})}}, gradients);
            EXPECT_EQ(NumbersOf(gradients.at(x)), Numbers{6 * seed});
        }
    });
}

TEST(RunState, ThreadsThatApplyANewLayerTogetherShareItsParameters) {
    for (int round = 0; round < 20; ++round) {
        const Layers::Layer dense = Layers::Dense(2);
        std::vector<Variable> outputs(4);
        OnFourThreads([&](size_t i) { outputs[i] = dense(InputVariable({3}, DataType::Float)); });
        EXPECT_EQ(Combine(outputs)->Parameters().size(), 2);
    }
}

}  // namespace
}  // namespace CNTK::test
