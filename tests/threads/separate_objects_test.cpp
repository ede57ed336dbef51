// Threads with objects of their own, which share only what the library keeps for the whole process.
#include <fstream>
#include <set>

#include "support/networks.h"
#include "threads/threads.h"

namespace CNTK::test {
namespace {

TEST_P(Threads, BuildGraphsWithDistinctUids) {
    constexpr size_t kNodes = 200;
    const std::vector<FunctionPtr> chains = AtOnce(kCallers, [](size_t thread) {
        const Axis axis(L"steps" + std::to_wstring(thread % 2));
        FunctionPtr chain = InputVariable({2}, DataType::Float, {axis, Axis::DefaultBatchAxis()});
        for (size_t node = 0; node < kNodes; ++node) chain = Plus(chain, Parameter({2}, 1.0F));
        return chain;
    });
    std::set<std::wstring> uids;
    for (const FunctionPtr& chain : chains) {
        chain->PreorderTraverse([&](const FunctionPtr& node) { uids.insert(node->Uid()); });
        for (const Parameter& parameter : chain->Parameters()) uids.insert(parameter.Uid());
    }
    EXPECT_EQ(uids.size(), kCallers * kNodes * 2);
}

TEST_P(Threads, LoadCloneAndEvaluateOneFile) {
    const ScratchFolder folder;
    for (const Network& network : Networks()) {
        SCOPED_TRACE(network.name);
        const std::wstring path = (folder.path / network.name).wstring();
        network.build()->Save(path);
        ExpectSameAtOnceAsInTurn([&](size_t i) { return NumbersOf(Scores(Function::Load(path)->Clone(), i)); });
    }
}

TEST_P(Threads, TrainAndCheckpointSeparateModels) {
    const ScratchFolder folder;
    ExpectSameAtOnceAsInTurn([&](size_t i) {
        const FunctionPtr model = Networks()[i % Networks().size()].build();
        const Variable input = model->Arguments().at(0);
        const TrainerPtr trainer = CreateTrainer(model, Square(model), {AdamLearner(model->Parameters(), 0.01, 0.9)});
        for (size_t step = 0; step < 10; ++step)
            trainer->TrainMinibatch(Values{{input, RandomValue(input, i + step)}}, /*sweepEnd=*/false);

        const std::wstring path = (folder.path / std::to_string(i)).wstring();
        trainer->SaveCheckpoint(path);
        trainer->RestoreFromCheckpoint(path);
        return NumbersOf(Scores(model, i));
    });
}

TEST_P(Threads, ReadOneFileThroughSeparateSources) {
    const ScratchFolder folder;
    const std::filesystem::path path = folder.path / "numbers.ctf";
    {
        std::ofstream file(path);
        for (int row = 0; row < 600; ++row) file << row / 3 << " |n " << row << '\n';
    }
    ExpectSameAtOnceAsInTurn([&](size_t i) {
        // Small chunks keep each source's own threads reading ahead.
        MinibatchSourceConfig config({CTFDeserializer(path.wstring(), {{L"n", 1}})});
        config.deserializers.front()[L"chunkSizeInBytes"] = size_t{256};
        config.randomizationWindowInChunks = 3;
        config.randomizationSeed = i;
        config.isMultithreaded = i % 2 == 0;
        const MinibatchSourcePtr source = CreateCompositeMinibatchSource(config);

        Numbers read;
        while (read.size() < 1000)
            std::ranges::copy(NumbersOf(source->GetNextMinibatch(32).begin()->second.data), std::back_inserter(read));
        return read;
    });
}

}  // namespace
}  // namespace CNTK::test
