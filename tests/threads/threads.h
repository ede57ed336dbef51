// What the tests of threads share.
#pragma once

#include <latch>
#include <thread>

#include "support/testing.h"

namespace CNTK::test {

/// What `work` returns for each index below `callers`, on threads that start together.
template <typename Work>
auto AtOnce(size_t callers, const Work& work) {
    std::vector<decltype(work(0))> results(callers);
    std::latch start(static_cast<std::ptrdiff_t>(callers));
    std::vector<std::thread> threads(callers);
    for (size_t i = 0; i < callers; ++i)
        threads[i] = std::thread([&, i] {
            start.arrive_and_wait();
            EXPECT_NO_THROW(results[i] = work(i));
        });
    for (std::thread& thread : threads) thread.join();
    return results;
}

/// Its parameter is the limit on threads: each test runs with every call on its caller's thread, as a server would have
/// it, and with the callers sharing the pool's workers.
class Threads : public testing::TestWithParam<size_t> {
protected:
    static constexpr size_t kCallers = 8;

    Threads() { SetMaxNumCPUThreads(GetParam()); }
    ~Threads() override { SetMaxNumCPUThreads(0); }

    /// The threads go first, so that they also race for whatever is set up at first use.
    static void ExpectSameAtOnceAsInTurn(const std::function<Numbers(size_t)>& work) {
        const std::vector<Numbers> results = AtOnce(kCallers, work);
        for (size_t i = 0; i < kCallers; ++i) {
            EXPECT_FALSE(results[i].empty());
            EXPECT_EQ(results[i], work(i)) << "thread " << i;
        }
    }
};

}  // namespace CNTK::test
