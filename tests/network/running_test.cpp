// The contract of Forward and Backward.
#include "support/testing.h"

namespace CNTK::test {
namespace {

class Running : public testing::Test, public Bench {
public:
    static ValuePtr Holding(const NDShape& shape, const Numbers& numbers) {
        return std::make_shared<Value>(Array(shape, numbers));
    }

    BackPropStatePtr Forward(const Numbers& numbers, const std::unordered_set<Variable>& excluded = {}) {
        outputs[y] = nullptr;
        return y->Forward({{x, Holding({2, numbers.size() / 2}, numbers)}}, outputs, TestedDevice(), {y}, excluded);
    }

    Numbers Backward(const BackPropStatePtr& state, const Numbers& root, const Variable& leaf) const {
        Values gradients = {{leaf, nullptr}};
        y->Backward(state, {{y, Holding({1, root.size()}, root)}}, gradients);
        return NumbersOf(gradients.at(leaf));
    }

    const Variable x = InputVariable({2}, type, L"x", BatchAxis());
    const Parameter w{Array({1, 2}, {1, 10}), L"W"};
    const FunctionPtr product = Times(w, x, L"product"), y = Square(product, L"y");
    Values outputs;
};

TEST_F(Running, ReturnedValuesOutliveTheNextCallAndTheFunction) {
    Forward({1, 0});
    const ValuePtr first = outputs.at(y);
    Forward({0, 1});
    ExpectNear(NumbersOf(first), {1});
    ExpectNear(NumbersOf(Evaluate(Exp(Batch({1}, {0})))), {1});
}

TEST_F(Running, SeveralStatesLiveAtOnceAndEachServesTwice) {
    const BackPropStatePtr first = Forward({1, 2}), second = Forward({1, 0, 0, 1});
    ExpectNear(Backward(first, {1}, w), {42, 84});
    ExpectNear(Backward(second, {1, 2}, w), {2, 40});
    ExpectNear(Backward(first, {0.5}, w), {21, 42});
}

TEST_F(Running, AnArgumentMayChangeBeforeBackward) {
    const ValuePtr value = Holding({2}, {1, 2});
    const BackPropStatePtr state = y->Forward({{x, value}}, outputs, TestedDevice(), {y});
    value->Data()->SetValue(0.0);
    ExpectNear(Backward(state, {1}, w), {42, 84});
}

TEST_F(Running, GivenValuesAreFilledInPlace) {
    const ValuePtr inner = Holding({1, 1, 2}, {7, 7}), gradient = Holding({1, 2}, {7, 7});
    Values wanted = {{product, inner}}, gradients = {{w, gradient}};
    y->Gradients({{x, Holding({2, 2}, {1, 0, 0, 1})}}, gradients, wanted, TestedDevice());
    ExpectNear(NumbersOf(inner), {1, 10});
    ExpectNear(NumbersOf(gradient), {2, 20});
    ExpectThrows([&] { y->Evaluate({{x, Holding({2}, {1, 0})}}, wanted, TestedDevice()); },
                 {"'product'", "[1 x 1]", "[1 x 1 x 2]"});
}

TEST_F(Running, SeesEveryChangeOfAParameter) {
    Feed(x, Holding({2}, {1, 1}));
    for (const double weight : {1.0, 1.0, 1.0, 2.0, 2.0, 2.0, 3.0}) {
        if (NumbersOf(w.Value())[0] != weight) SetElement(w.Value(), 0, weight);
        outputs = {{product, nullptr}};
        product->Evaluate(arguments, outputs, TestedDevice());
        ExpectNear(NumbersOf(outputs.at(product)), {10 + weight});
    }
}

TEST_F(Running, WhatIsDerivedFromParametersAloneFollowsThem) {
    const Parameter v = Weights({1, 2}, {3, 4});
    const FunctionPtr derived = Square(w);
    const FunctionPtr both = Times(Splice({derived, Negate(v)}, Axis(0)), x) + ReduceSum(derived, Axis::AllAxes());
    Feed(x, Holding({2}, {1, 1}));
    for (const double weight : {1.0, 1.0, 1.0, 2.0, 2.0, 2.0, 3.0}) {
        if (NumbersOf(w.Value())[0] != weight) w.Value()->CopyFrom(*Array({1, 2}, {weight, 10}));
        outputs = {{both, nullptr}};
        both->Evaluate(arguments, outputs, TestedDevice());
        const double sum = weight * weight + 100;
        ExpectNear(NumbersOf(outputs.at(both)), {2 * sum, sum - 7});
    }
}

TEST_F(Running, WhatIsDerivedFromParametersAloneIsComputedOnce) {
    const FunctionPtr scores = Times(Exp(w, L"derived"), x, L"scores");
    Feed(x, Holding({2}, {1, 1}));
    const auto kernelsOfACall = [&] {
        Internal::EnableNodeTiming();
        outputs = {{scores, nullptr}};
        scores->Evaluate(arguments, outputs, TestedDevice());
        Internal::DisableNodeTimeing();
        return TakeKernelTimes();
    };
    EXPECT_NE(kernelsOfACall().find("'derived'"), std::string::npos);
    EXPECT_EQ(kernelsOfACall().find("'derived'"), std::string::npos);
}

TEST_F(Running, SeesWritesThroughAPointerThatWasKept) {
    const Parameter onCpu({1, 2}, 1.0, Cpu());
    double* weights = onCpu.Value()->WritableDataBuffer<double>();
    const FunctionPtr scores = Times(onCpu, x) + Times(Square(onCpu), x);
    Feed(x, Holding({2}, {1, 1}));
    for (const double weight : {1.0, 1.0, 1.0, 2.0, 3.0}) {
        weights[0] = weight;
        outputs = {{scores, nullptr}};
        scores->Evaluate(arguments, outputs, Cpu());
        ExpectNear(NumbersOf(outputs.at(scores)), {weight + weight * weight + 2});
    }
}

TEST_F(Running, SeveralRootsAddUpAndAnIdleParameterGetsZeros) {
    const Parameter idle = Weights({1}, {5});
    const FunctionPtr all = Combine({y, product, Exp(idle)});
    const BackPropStatePtr state = all->Forward({{x, Holding({2}, {1, 0})}}, outputs, TestedDevice(), {y, product});
    Values gradients = {{w, nullptr}, {idle, nullptr}};
    all->Backward(state, {{y, Holding({1}, {1})}, {product, Holding({1}, {100})}}, gradients);
    ExpectNear(NumbersOf(gradients.at(w)), {102, 0});
    ExpectNear(NumbersOf(gradients.at(idle)), {0});
}

TEST_F(Running, TheFirstDataFixesAnInferredInput) {
    const Variable open = InputVariable({NDShape::InferredDimension}, type, L"open", BatchAxis());
    const Parameter weights({1, NDShape::InferredDimension}, type, 2.0);
    const FunctionPtr sum = Times(weights, Feed(open, Holding({3}, {1, 2, 3})));
    ExpectValues(sum, {1}, {12});
    EXPECT_EQ(weights.Shape(), NDShape({1, 3}));
    Feed(open, Holding({2}, {1, 2}));
    ExpectThrows([&] { Evaluate(sum); }, {"'open' [3]"});
}

TEST_F(Running, AReadersFlatSamplesFeedAnyShapeOfTheirSize) {
    const ValuePtr flat = Padded({4}, {{1, 2, 3, 4, 5, 6, 7, 8}, {1, 1, 0, 0}});
    ExpectValues(ReduceSum(Feed(InputVariable({2, 2}, type), flat), Axis(0)), {1, 2}, {3, 7, 11, 15, 2, 0});
    ExpectValues(Feed(InputVariable({}, type, BatchAxis()), Padded({1}, {{3}, {4}})), {}, {3, 4});
    ExpectValues(Feed(InputVariable({2, 2}, true, type), Value::Create<double>(4, {{2}}, Cpu())), {2, 2}, {0, 0, 1, 0});
}

TEST_F(Running, NamesWhatIsWrong) {
    outputs[y] = nullptr;
    const auto feed = [&](const ValuePtr& value) {
        return [&, value] { y->Evaluate({{x, value}}, outputs, TestedDevice()); };
    };
    ExpectThrows([&] { y->Evaluate({}, outputs, TestedDevice()); }, {"no Value", "Input 'x'"});
    ExpectThrows(feed(Holding({3}, {1, 2, 3})), {"Input 'x' [2]", "[3]"});
    ExpectThrows(feed(std::make_shared<Value>(Array({2}, {1, 2}, DataType::Float))), {"Input 'x'", "Float", "Double"});
    ExpectThrows([&] { product->Evaluate({}, outputs, TestedDevice()); }, {"'y'", "not in its graph"});
    ExpectThrows([&] { Backward(nullptr, {1}, w); }, {"needs the state"});
    ExpectThrows([&] { Backward(Forward({1, 2}), {1, 2}, w); }, {"gradient of Output 'y'", "[1 x 2]"});
    ExpectThrows([&] { Backward(Forward({1, 2}), {1}, x); }, {"'x'", "needsGradient"});
    ExpectThrows([&] { Backward(Forward({1, 2}), {1}, product); }, {"'product'", "only inputs and parameters"});
    ExpectThrows([&] { Backward(Forward({1, 2}, {w}), {1}, w); }, {"'W'", "excluded"});
}

TEST(SteadyState, NewLengthsNeitherCompileNorGrowMemory) {
    Bench bench(DataType::Float);
    const Variable words = InputVariable({50}, true, DataType::Float),
                   labels = InputVariable({5}, true, DataType::Float);
    const Parameter stack(NDShape(2), DataType::Float, UniformInitializer(0.1));
    const Variable states = OptimizedRNNStack(Times(bench.RandomWeights({4, 50}), words), stack, 4, 1, true);
    const FunctionPtr model = Times(bench.RandomWeights({5, 8}), states + Sequence::Last(states));
    const TrainerPtr trainer =
        CreateTrainer(model, CrossEntropyWithSoftmax(model, labels), {AdamLearner(model->Parameters(), 0.01, 0.9)});
    const auto train = [&](int minibatches) {
        for (int i = 0; i < minibatches; ++i) {
            std::vector<std::vector<size_t>> indices(1 + bench.random() % 8);
            for (std::vector<size_t>& sequence : indices) sequence.assign(1 + bench.random() % 12, bench.random() % 5);
            trainer->TrainMinibatch(Values{{words, Value::Create<float>(50, indices, TestedDevice())},
                                           {labels, Value::Create<float>(5, indices, TestedDevice())}},
                                    false, TestedDevice());
        }
    };
    const size_t threads = GetMaxNumCPUThreads();
    SetMaxNumCPUThreads(1);
    train(1);
    const size_t programs = CompiledProgramCount();
    train(1000);
    const size_t bytes = AllocatedBytes();
    train(10'000);
    SetMaxNumCPUThreads(threads);
    EXPECT_EQ(CompiledProgramCount(), programs);
    EXPECT_LT(AllocatedBytes(), bytes + 50'000);
    EXPECT_LT(trainer->PreviousMinibatchLossAverage(), 0.1);
}

}  // namespace
}  // namespace CNTK::test
