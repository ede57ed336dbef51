// How many threads the library takes. Each test has a child of its own, which starts with none.
#include <sched.h>

#include <chrono>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <thread>

#include "guest/hosting.h"

namespace CNTK::test {
namespace {

size_t ThreadsNamed(const std::string& wanted) {
    size_t count = 0;
    for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task"))
        if (std::string name; std::ifstream(thread.path() / "comm") >> name && name == wanted) ++count;
    return count;
}

/// Has that many threads evaluate one large product, and expects of each what a single thread gets.
void EvaluateAtOnce(size_t callers) {
    Bench bench(DataType::Float);
    const FunctionPtr product = Times(bench.RandomWeights({256, 256}), bench.RandomBatch({256}, 128));
    const Numbers expected = NumbersOf(bench.Evaluate(product));
    std::vector<std::jthread> threads(callers);
    for (std::jthread& thread : threads)
        thread = std::jthread([&] { EXPECT_EQ(NumbersOf(bench.Evaluate(product)), expected); });
}

TEST(Pool, IsSharedByAllCallers) {
    if (TestedDevice() != Cpu()) GTEST_SKIP() << "A GPU needs no pool.";
    InChild([] {
        SetMaxNumCPUThreads(3);
        EvaluateAtOnce(20);
        // A worker names itself, and no caller waits for that.
        while (ThreadsNamed("cntk-worker") == 0) std::this_thread::yield();
        EXPECT_LE(ThreadsNamed("cntk-worker"), 2);
    });
}

TEST(Pool, IsNotStartedForALimitOfOne) {
    InChild([] {
        SetMaxNumCPUThreads(1);
        EvaluateAtOnce(2);
        EXPECT_EQ(ThreadsNamed("cntk-worker"), 0);
    });
}

TEST(Pool, SoonSleepsEvenAfterLongWork) {
    if (TestedDevice() != Cpu()) GTEST_SKIP() << "A GPU needs no pool.";
    InChild([] {
        using namespace std::chrono_literals;
        SetMaxNumCPUThreads(2);
        Bench bench(DataType::Float);
        const FunctionPtr product = Times(bench.RandomWeights({512, 512}), bench.RandomBatch({512}, 512));
        for (const auto end = std::chrono::steady_clock::now() + 500ms; std::chrono::steady_clock::now() < end;)
            bench.Evaluate(product);
        const std::clock_t busy = std::clock();
        std::this_thread::sleep_for(200ms);
        EXPECT_LT(std::clock() - busy, CLOCKS_PER_SEC / 40);
    });
}

TEST(Pool, FollowsTheEnvironmentUnlessALimitIsSet) {
    for (const auto& row : {std::pair("5", 5), std::pair("3,2", 3)})
        InChild([&] {
            setenv("OMP_NUM_THREADS", row.first, 1);
            EXPECT_EQ(GetMaxNumCPUThreads(), row.second);
            SetMaxNumCPUThreads(2);
            EXPECT_EQ(GetMaxNumCPUThreads(), 2);
            SetMaxNumCPUThreads(0);
            EXPECT_EQ(GetMaxNumCPUThreads(), row.second);
        });
}

TEST(Pool, FollowsTheAffinityMaskOtherwise) {
    for (const char* useless : {"", "0", "-2", "many"})
        InChild([&] {
            setenv("OMP_NUM_THREADS", useless, 1);
            cpu_set_t mask;
            CPU_ZERO(&mask);
            CPU_SET(sched_getcpu(), &mask);
            ASSERT_EQ(sched_setaffinity(0, sizeof mask, &mask), 0);
            EXPECT_EQ(GetMaxNumCPUThreads(), 1) << useless;
        });
}

}  // namespace
}  // namespace CNTK::test
