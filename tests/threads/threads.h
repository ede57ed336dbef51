// What the tests of threads share.
#pragma once

#include <latch>
#include <thread>

#include "support/testing.h"

namespace CNTK::test {

/// Keeps each call on its caller's thread, as a server would. The thread sanitizer cannot see OpenMP's synchronisation.
class Threads : public testing::Test {
protected:
    static constexpr size_t kThreads = 8;

    Threads() { SetMaxNumCPUThreads(1); }
    ~Threads() override { SetMaxNumCPUThreads(0); }

    /// What `work` returns for each index below kThreads, on threads that start together.
    template <typename Work>
    static auto AtOnce(const Work& work) {
        std::vector<decltype(work(0))> results(kThreads);
        std::latch start(kThreads);
        std::vector<std::thread> threads(kThreads);
        for (size_t i = 0; i < kThreads; ++i)
            threads[i] = std::thread([&, i] {
                start.arrive_and_wait();
                EXPECT_NO_THROW(results[i] = work(i));
            });
        for (std::thread& thread : threads) thread.join();
        return results;
    }

    /// The threads go first, so that they also race for whatever is set up at first use.
    static void ExpectSameAtOnceAsInTurn(const std::function<Numbers(size_t)>& work) {
        const std::vector<Numbers> results = AtOnce(work);
        for (size_t i = 0; i < kThreads; ++i) {
            EXPECT_FALSE(results[i].empty());
            EXPECT_EQ(results[i], work(i)) << "thread " << i;
        }
    }
};

}  // namespace CNTK::test
