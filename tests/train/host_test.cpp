// Training inside a host that traps on floating-point errors, has not started yet, or is ending.
#include <cfenv>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <thread>

#include "cntk/layers.h"
#include "train/learning.h"

namespace CNTK::test {
namespace {

// Uses each global of the graph, the learners and the model format. Adam's first update moves a weight by the rate.
bool LearnsAndReloads() {
    const Parameter w(Array({1}, {1}));
    const LearnerPtr learner = AdamLearner({w}, 0.25, 0.5);
    learner->GetOptions()[Learner::MinibatchSizeKey] = Learner::IgnoredMinibatchSize;
    Update(learner, {4});
    const FunctionPtr loaded = Function::Deserialize(Sin(w)->Serialize());
    return std::abs(loaded->Parameters()[0].Value()->AsScalar<double>() - 0.75) < 1e-4 &&
           learner->GetOptions().Contains(L"MinibatchSize") && loaded->OpName() == L"CompositeFunctionOpName" &&
           Function::GetUDFDeserializeCallback(L"Late") != nullptr;
}

const std::wstring kKeyBeforeMain = Learner::MinibatchSizeKey;
const MomentumSchedule kMomentumBeforeMain = DefaultVarianceMomentum;

TEST(Host, MayUseTheLearnersConstantsBeforeMain) {
    EXPECT_EQ(kKeyBeforeMain, L"MinibatchSize");
    EXPECT_EQ(kMomentumBeforeMain[0], MomentumFromTimeConstant(720000));
}

class HostProcess : public testing::Test {
protected:
    // A fresh process has neither threads nor statics that earlier tests have made.
    HostProcess() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

[[noreturn]] void LearnWhileExiting() {
    // Handlers run in reverse, so this one runs after the destructors of any statics made below.
    std::atexit([] { std::_Exit(LearnsAndReloads() ? 0 : 1); });
    Function::RegisterUDFDeserializeCallback(L"Late", [](const auto&...) { return FunctionPtr(); });
    std::thread(LearnsAndReloads).join();
    std::exit(2);
}

TEST_F(HostProcess, MayLearnInAnExitHandler) { EXPECT_EXIT(LearnWhileExiting(), testing::ExitedWithCode(0), ""); }

void SumLossesThatCancelToNaN() {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    Bench bench;
    const Variable x = bench.GivenBatch({1}, {kInfinity});
    const Parameter w = bench.Weights({1}, {1});
    const FunctionPtr loss = x + w;
    const TrainerPtr trainer = CreateTrainer(loss, loss, loss, {SGDLearner({w}, 0.1)});
    for (const double number : {kInfinity, -kInfinity}) {
        const Values arguments = {{x, bench.Padded({1}, {{number}})}};
        trainer->TrainMinibatch(arguments, false);
        trainer->TestMinibatch(arguments);
    }
}

[[noreturn]] void TrainWithTraps() {
    constexpr double kNaN = std::numeric_limits<double>::quiet_NaN(), kHuge = std::numeric_limits<double>::max();
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    Parameter({2}, DataType::Float, UniformInitializer(kHuge)).Value();
    MomentumAsTimeConstantSchedule(-1e-3);
    Internal::AreEqual(*Array({1}, {kHuge}), *Array({1}, {-kHuge}));
    Layers::LayerNorm({.epsilon = kHuge})(InputVariable({2}, DataType::Float));
    Bench().Evaluate(UniformRandom({2}, DataType::Double, -kHuge, kHuge));
    // With a momentum of 1, Adam's correction divides by zero.
    const Parameter w(Array({1}, {1}));
    Update(AdamLearner({w}, kRate, 1.0), {1});
    SumLossesThatCancelToNaN();

    ExpectThrows([] { UniformInitializer(kNaN); }, {"positive scale"});
    ExpectThrows([&] { Dropout(w, kNaN); }, {"rate"});
    ExpectThrows([&] { NormalRandomLike(w, 0, kNaN); }, {"scale"});
    ExpectThrows([&] { MomentumSGDLearner({w}, kRate, kNaN); }, {"momentum"});
    ExpectThrows([] { Layers::LayerNorm({.epsilon = kNaN}); }, {"epsilon"});
    std::_Exit(testing::Test::HasFailure() ? 1 : 0);
}

TEST_F(HostProcess, MayTrapOnFloatingPointErrors) { EXPECT_EXIT(TrainWithTraps(), testing::ExitedWithCode(0), ""); }

}  // namespace
}  // namespace CNTK::test
