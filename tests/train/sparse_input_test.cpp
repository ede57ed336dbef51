// From the data to the update: sparse words train an embedding as the same words do when dense.
#include "train/learning.h"

namespace CNTK::test {
namespace {

// Column 0 occurs twice in one step, column 1 comes back after a gap, and column 3 never occurs.
const std::vector<std::vector<size_t>> kSentences = {{0, 1, 0}, {2}, {1, 2}};

Numbers TrainedTable(const MakeLearner& make, bool isSparse) {
    const Parameter table(Array({2, 4}, {1, -2, 3, 0.5, -1, 2, 0.25, 4}));
    const Variable words = InputVariable({4}, isSparse, DataType::Double);
    const FunctionPtr model = Times(table, words);
    Internal::ResetRandomSeed();  // For the noise.
    const TrainerPtr trainer = CreateTrainer(model, Square(model), {make({table})});
    for (const std::vector<size_t>& sentence : kSentences) {
        const ValuePtr oneHot = Value::CreateSequence<double>(4, sentence, TestedDevice());
        const ValuePtr dense = std::make_shared<Value>(Array(oneHot->Shape(), NumbersOf(oneHot)));
        trainer->TrainMinibatch(Values{{words, isSparse ? oneHot : dense}}, /*sweepEnd=*/false);
    }
    return NumbersOf(table.Value());
}

MakeLearner AdamWith(const AdditionalLearningOptions& options) {
    return [=](const Parameters& all) { return AdamLearner(all, kRate, 0.5, true, 0.75, 1e-8, false, options); };
}

LearnerPtr Universal(const Parameters& all) {
    return UniversalLearner(all, [](const Parameter& w, const Variable& g) { return Assign(w, w - Tanh(g)); });
}

TEST(SparseInput, TrainsAsDenseInputDoes) {
    const std::pair<const char*, MakeLearner> learners[] = {
        {"Adam", AdamWith({})},
        {"Adam with L1", AdamWith({.l1RegularizationWeight = 0.1})},
        {"Adam with L2", AdamWith({.l2RegularizationWeight = 0.1})},
        {"Adam with clipping", AdamWith(ClipLength(0.5))},
        {"SGD with noise", Sgd({.gaussianNoiseInjectionStdDev = 0.1})},
        {"a rule of the user's", Universal},
    };
    for (const auto& [name, make] : learners) {
        SCOPED_TRACE(name);
        const Numbers table = TrainedTable(make, /*isSparse=*/true);
        EXPECT_NE(table[0], 1);
        ExpectNear(table, TrainedTable(make, /*isSparse=*/false), 1e-12);
    }
}

}  // namespace
}  // namespace CNTK::test
