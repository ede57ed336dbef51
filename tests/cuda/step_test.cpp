// What a warm step asks of the GPU.
#include <thread>

#include "cuda/gpu_test.h"

namespace CNTK::test {
namespace {

using simulator::Counts;

// Forward, Backward and an update, with nothing read.
std::function<void()> TrainingStep(const Bench& b, const FunctionPtr& loss) {
    const LearnerPtr learner = AdamLearner(loss->Parameters(), 0.01, 0.9);
    return [&b, loss, learner] {
        Values gradients;
        for (const Parameter& parameter : loss->Parameters()) gradients[parameter] = nullptr;
        loss->Gradients(b.arguments, gradients, TestedDevice());
        std::unordered_map<Parameter, NDArrayViewPtr> arrays;
        for (const auto& [parameter, gradient] : gradients) arrays[Parameter(parameter)] = gradient->Data();
        learner->Update(arrays, 2, false);
    };
}

FunctionPtr ImageLoss(Bench& b) {
    const Variable maps = Convolution(b.RandomWeights({3, 3, 2, 4}), b.RandomBatch({6, 6, 2}), {1, 1, 2});
    const Variable normal =
        BatchNormalization(maps, b.RandomWeights({4}), b.RandomWeights({4}), b.Fixed({4}, Numbers(4, 0)),
                           b.Fixed({4}, Numbers(4, 1)), Constant::Scalar(b.type, 0, TestedDevice()), true, 100);
    const Variable features = Dropout(Pooling(ReLU(normal), PoolingType::Max, {2, 2}, {2, 2}), 0.5);
    return CrossEntropyWithSoftmax(Times(b.RandomWeights({2, 3, 3, 4}), features), b.GivenBatch({2}, {0, 1, 1, 0}));
}

FunctionPtr WordLoss(Bench& b) {
    const Variable embedded = Times(b.RandomWeights({3, 9}), b.OneHotSteps(9, {{1, 1, 8}, {2}}));
    return CrossEntropyWithSoftmax(Times(b.RandomWeights({4, 3}), embedded), b.OneHotSteps(4, {{0, 1, 2}, {3}}));
}

TEST_F(OnSimulator, AWarmStepNeitherWaitsNorAllocatesNorCompiles) {
    for (const auto build : {ImageLoss, WordLoss}) {
        Bench b(DataType::Float);
        const std::function<void()> step = TrainingStep(b, build(b));
        step();
        step();
        for (const auto count :
             {&Counts::synchronizations, &Counts::allocations, &Counts::compilations, &Counts::plans})
            EXPECT_EQ(Rise(count, step), 0);
    }
}

TEST_F(OnSimulator, FloatConvolutionsGoToCudnn) {
    Bench b(DataType::Float);
    EXPECT_EQ(Rise(&Counts::convolutions, TrainingStep(b, ImageLoss(b))), 2);
}

TEST_F(OnSimulator, TF32IsUsedOnlyWhenAllowed) {
    Bench b(DataType::Float);
    const Variable y = Times(b.RandomWeights({2, 2}), b.RandomBatch({2}));
    EXPECT_EQ(Rise(&Counts::tf32Products, [&] { b.Evaluate(y); }), 0);
    AllowTF32(true);
    EXPECT_EQ(Rise(&Counts::tf32Products, [&] { b.Evaluate(y); }), 1);
    AllowTF32(false);
}

TEST_F(OnGpu, ThreadsShareIt) {
    Bench b;
    const Variable x = InputVariable({100}, b.type, BatchAxis());
    const FunctionPtr y = ReduceSum(ElementTimes(b.Weights({100}, Numbers(100, 2)), x), Axis(0));
    std::vector<std::jthread> threads(4);
    for (double number = 0; std::jthread & thread : threads)
        thread = std::jthread([&, own = ++number] {
            for (int i = 0; i < 50; ++i) {
                Values outputs = {{y->Output(), nullptr}};
                y->Evaluate({{x, std::make_shared<Value>(Array({100, 1}, Numbers(100, own)))}}, outputs);
                ASSERT_EQ(NumbersOf(outputs.begin()->second), Numbers{200 * own});
            }
        });
}

}  // namespace
}  // namespace CNTK::test
