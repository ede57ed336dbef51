// Training what comes from files.
#include <clocale>
#include <fstream>

#include "support/testing.h"

namespace CNTK::test {
namespace {

Numbers WeightsOf(const FunctionPtr& model) {
    Numbers weights;
    for (const Parameter& parameter : model->Parameters()) weights.push_back(NumbersOf(parameter.Value()).at(0));
    return weights;
}

TEST(LoadedModels, TwoWithEqualUidsTrainApartAndAreSaved) {
    const ScratchFolder folder;
    const std::wstring path = (folder.path / "model").wstring(), checkpoint = (folder.path / "run").wstring();
    Bench bench;
    Times(bench.Weights({1, 1}, {1}), InputVariable({1}, bench.type))->Save(path);
    const FunctionPtr first = Function::Load(path), second = Function::Load(path), sum = first + second;
    ASSERT_EQ(first->Parameters()[0].Uid(), second->Parameters()[0].Uid());
    bench.Feed(first->Arguments()[0], bench.Padded({1}, {{1}}));
    bench.Feed(second->Arguments()[0], bench.Padded({1}, {{10}}));

    // The gradients are 1 and 10. The first step takes half of each, and the second three quarters.
    const TrainerPtr trainer = CreateTrainer(sum, sum, {MomentumSGDLearner(sum->Parameters(), 1.0, 0.5)});
    trainer->TrainMinibatch(bench.arguments, /*sweepEnd=*/false);
    trainer->SaveCheckpoint(checkpoint);
    for (int attempt = 0; attempt < 2; ++attempt) {
        ExpectNear(WeightsOf(sum), {0.5, -4});
        trainer->TrainMinibatch(bench.arguments, /*sweepEnd=*/false);
        sum->Save(path);
        ExpectNear(WeightsOf(Function::Load(path)), {-0.25, -11.5});
        trainer->RestoreFromCheckpoint(checkpoint);
    }
}

TEST(LoadedModels, PathsAndNamesAreUtf8InTheCLocale) {
    ASSERT_STREQ(std::setlocale(LC_ALL, nullptr), "C");
    const ScratchFolder folder;
    const std::wstring stem = folder.path.wstring() + L"/数据😀";
    std::ofstream(folder.path / "数据😀.ctf") << "\xEF\xBB\xBF|größe 1\r\n\r\n|größe 3";
    const MinibatchSourcePtr source = TextFormatMinibatchSource(stem + L".ctf", {{L"größe", 1}});

    const Variable x = InputVariable({1}, DataType::Float, L"größe");
    const FunctionPtr y = Times(Parameter({1, 1}, 5.0F), x, L"выход");
    const TrainerPtr trainer = CreateTrainer(y, y, {SGDLearner(y->Parameters(), 1.0)});
    trainer->TrainMinibatch({{x, source->GetNextMinibatch(2).at(source->StreamInfo(L"größe"))}});
    trainer->SaveCheckpoint(stem);
    EXPECT_TRUE(exists(folder.path / "数据😀.ckp"));

    const FunctionPtr loaded = Function::Load(stem);
    ExpectNear(WeightsOf(loaded), {3});
    ASSERT_NE(loaded->FindByName(L"выход"), nullptr);
    ExpectThrows([&] { Reshape(loaded->Arguments()[0], {2}); }, {"'größe'"});
    ExpectThrows([&] { Function::Load(stem + L".absent"); }, {"数据😀.absent"});
    ExpectThrows([&] { RuntimeError("%ls", L"größe"); }, {"größe"});
}

}  // namespace
}  // namespace CNTK::test
