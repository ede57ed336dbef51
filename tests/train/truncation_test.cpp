// Training on sequences that run on from one minibatch to the next.
#include "train/learning.h"

namespace CNTK::test {
namespace {

// The loss is w times the running sum of x, so each step moves w by the mean of those sums.
struct RunningSum {
    RunningSum() {
        const Variable previous = PlaceholderVariable({1}, Axis::DefaultInputVariableDynamicAxes());
        const FunctionPtr sum = Plus(x, previous);
        sum->ReplacePlaceholders({{previous, PastValue(sum)}});
        const FunctionPtr loss = ElementTimes(w, sum);
        trainer = CreateTrainer(loss, loss, loss, {SgdAt(1)({w})});
    }

    Values Steps(const Numbers& steps, bool starts) const { return {{x, Bench().Padded({1}, {steps}, {starts})}}; }
    double Train(const Numbers& steps, bool starts) const {
        trainer->TrainMinibatch(Steps(steps, starts), false);
        return w.Value()->AsScalar<double>();
    }

    Variable x = InputVariable({1}, DataType::Double, L"x");
    Parameter w{Array({1}, {0})};
    TrainerPtr trainer;
};

TEST(Truncation, ATestDoesNotDisturbTheSequenceInTraining) {
    const RunningSum run;
    EXPECT_EQ(run.Train({1, 2}, true), -2);
    run.trainer->TestMinibatch(run.Steps({100}, true));
    EXPECT_EQ(run.Train({4}, false), -9);
}

TEST(Truncation, ACheckpointResumesInMidSequence) {
    const ScratchFolder folder;
    const std::wstring path = (folder.path / "run").wstring();
    const RunningSum first, second;
    first.Train({1, 2}, true);
    first.trainer->SaveCheckpoint(path);
    second.trainer->RestoreFromCheckpoint(path);
    EXPECT_EQ(second.Train({4}, false), -9);
}

}  // namespace
}  // namespace CNTK::test
