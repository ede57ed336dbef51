// What a user is told about the usual mistakes.
#include "cntk/layers.h"
#include "support/testing.h"

namespace CNTK::test {
namespace {

using testing::IsSubstring;

// What three minibatches print on standard error, where the second layer overflows.
std::string WarningsOfTraining(bool isChecked) {
    Bench b(DataType::Float);
    const Layers::Layer overflow = [](const Variable& x) {
        return Exp(Square(x) + Constant::Scalar(100.0F), L"blowup");
    };
    const FunctionPtr model = Layers::Sequential({Layers::Dense(2), overflow, Layers::Dense(1)})(b.RandomBatch({2}));
    const TrainerPtr trainer = CreateTrainer(model, Square(model), {SGDLearner(model->Parameters(), 0.1)});
    const bool wasChecked = GetCheckedMode();
    SetCheckedMode(isChecked);
    testing::internal::CaptureStderr();
    for (int minibatch = 0; minibatch < 3; ++minibatch) {
        trainer->TrainMinibatch(b.arguments, false, TestedDevice());
        // A GPU's loss is seen only when it is read.
        if (!isChecked) trainer->PreviousMinibatchLossAverage();
    }
    SetCheckedMode(wasChecked);
    return testing::internal::GetCapturedStderr();
}

TEST(Mistakes, ALossThatIsNotFiniteIsReportedOnce) {
    const std::string warnings = WarningsOfTraining(/*isChecked=*/false);
    EXPECT_PRED_FORMAT2(IsSubstring, "the loss of minibatch 1 is", warnings);
    EXPECT_EQ(std::ranges::count(warnings, '\n'), 1);
}

TEST(Mistakes, CheckedModeNamesTheNodeThatBeganIt) {
    const std::string warnings = WarningsOfTraining(/*isChecked=*/true);
    EXPECT_PRED_FORMAT2(IsSubstring, "It began at Exp 'blowup'", warnings);
}

TEST(Mistakes, ErrorsNameLayersByPathAndKind) {
    Bench b;
    const Layers::Layer inner = Layers::Dense(3).Named(L"inner"), outer = Layers::Sequential({inner}).Named(L"outer");
    const Variable y = outer(b.RandomBatch({2}));
    ExpectThrows([&] { outer(b.RandomBatch({5})); }, {"Dense 'outer.inner'"});
    ExpectThrows([&] { Layers::Dense(3)(b.RandomBatch({2})) + b.RandomBatch({2}); },
                 {"Plus", "the output [3] of Dense"});
}

TEST(Mistakes, AVariableFromBeforeLoadGetsAHint) {
    Bench b;
    const Variable x =
        b.Feed(InputVariable({1}, b.type, L"x", BatchAxis()), std::make_shared<Value>(Array({1, 1}, {1})));
    const FunctionPtr loaded = Function::Deserialize(Exp(x)->Serialize());
    ExpectThrows([&] { b.Evaluate(loaded); }, {"'x'", "Load and Clone make new variables"});
}

}  // namespace
}  // namespace CNTK::test
