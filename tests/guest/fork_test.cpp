// A forked child goes on where its parent was, whatever the other threads were doing.
#include <atomic>
#include <future>
#include <thread>

#include "guest/hosting.h"
#include "guest/programs/work.h"

namespace CNTK::test {
namespace {

class Fork : public testing::Test {
protected:
    Fork() { SetMaxNumCPUThreads(3); }
    ~Fork() override { SetMaxNumCPUThreads(0); }

    // GCC's address sanitizer leaves its allocator locked in the child.
    void SetUp() override {
#if defined(__SANITIZE_ADDRESS__) && !defined(__clang__)
        GTEST_SKIP() << "This sanitizer does not let a process with threads fork.";
#endif
    }

    /// Forks after each of the first minibatches, while the readers are at work. `open` makes equal sources.
    static void ExpectChildrenReadOn(const std::function<MinibatchSourcePtr()>& open, size_t samples,
                                     const std::wstring& stream = L"n") {
        constexpr size_t kForks = 6, kMinibatches = 12;
        std::vector<Numbers> expected;
        for (const MinibatchSourcePtr alone = open(); expected.size() < kMinibatches;)
            expected.push_back(NextNumbers(alone, samples, stream));

        MinibatchSourcePtr source = open();
        for (size_t next = 0; next < kMinibatches; ++next) {
            EXPECT_EQ(NextNumbers(source, samples, stream), expected[next]);
            if (next >= kForks) continue;
            InChild([&] {
                for (size_t i = next + 1; next % 3 != 2 && i < kMinibatches; ++i)
                    EXPECT_EQ(NextNumbers(source, samples, stream), expected[i]);
                source = nullptr;
            });
        }
    }

    ScratchFolder m_folder;
};

TEST_F(Fork, ChildrenAndGrandchildrenDoAllWork) {
    for (const Work& work : kWork) {
        SCOPED_TRACE(work.name);
        const std::vector<float> expected = work.run();
        InChild([&] {
            EXPECT_EQ(work.run(), expected);
            InChild([&] { EXPECT_EQ(work.run(), expected); });
        });
    }
}

TEST_F(Fork, ChildrenWorkWhileOtherThreadsAreInCalls) {
    Bench bench;
    const FunctionPtr shared = Tanh(Times(bench.RandomWeights({128, 128}), bench.RandomBatch({128}, 64)));
    const Numbers output = NumbersOf(bench.Evaluate(shared));
    std::vector<std::vector<float>> expected(kWork.size());
    for (size_t i = 0; i < kWork.size(); ++i) expected[i] = kWork[i].run();

    std::vector<std::jthread> threads;
    threads.emplace_back([&](const std::stop_token& stop) {
        while (!stop.stop_requested()) bench.Evaluate(shared);
    });
    threads.emplace_back([&](const std::stop_token& stop) {
        for (size_t i = 0; !stop.stop_requested(); i = (i + 1) % kWork.size()) kWork[i].run();
    });
    for (size_t round = 0; round < 3 * kWork.size(); ++round)
        InChild([&] {
            EXPECT_EQ(NumbersOf(bench.Evaluate(shared)), output);
            EXPECT_EQ(kWork[round % kWork.size()].run(), expected[round % kWork.size()]);
        });
}

TEST_F(Fork, AChildReadsOnInJoinedFiles) {
    MinibatchSourceConfig config({});
    for (const std::string stream : {"n", "m"}) {
        std::string text;
        for (int row = 0; row < 6000; ++row)
            text += std::to_string(row / 2) + " |" + stream + " " + std::to_string(row) + "\n";
        config.deserializers.push_back(TextFile(m_folder, text, stream));
        config.deserializers.back()[L"chunkSizeInBytes"] = size_t{stream == "n" ? 4000U : 9000U};
    }
    config.randomizationWindowInChunks = 2;
    for (const bool isMultithreaded : {false, true}) {
        config.isMultithreaded = isMultithreaded;
        ExpectChildrenReadOn([&] { return CreateCompositeMinibatchSource(config); }, 700);
    }
}

TEST_F(Fork, AChildReadsOnInAUsersDeserializer) {
    ExpectChildrenReadOn([] { return HookedSource([](std::string_view) {}); }, 2);
}

TEST_F(Fork, AChildReadsOnInImages) {
    const MinibatchSourceConfig config({ImageFiles(m_folder, {ReaderScale(40, 40, 3), ReaderColor(0.3F)})});
    for (const wchar_t* stream : {L"image", L"n"})
        ExpectChildrenReadOn([&] { return HookedSource([](std::string_view) {}, config); }, 3, stream);
}

TEST_F(Fork, WaitsForNoCallOfTheUsersAndTheChildMakesItAgain) {
    std::promise<void> hasBegun, mayEnd;
    std::atomic<int> loads = 0;
    MinibatchSourcePtr source = HookedSource([&](std::string_view member) {
        if (member != "GetChunk" || ++loads != 2) return;
        hasBegun.set_value();
        mayEnd.get_future().wait();
    });
    EXPECT_EQ(NextNumbers(source, 1), Numbers{0});
    hasBegun.get_future().wait();
    InChild([&] { EXPECT_EQ(NextNumbers(source, 5), (Numbers{1, 2, 3, 4, 5})); });
    InChild([&] { source = nullptr; });
    mayEnd.set_value();
    EXPECT_EQ(NextNumbers(source, 5), (Numbers{1, 2, 3, 4, 5}));
}

}  // namespace
}  // namespace CNTK::test
