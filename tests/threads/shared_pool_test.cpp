// Callers whose kernels all share the pool's workers. Each must get the bits that it would get alone.
#include <algorithm>
#include <atomic>

#include "threads/threads.h"
#include "threads/workloads.h"

namespace CNTK::test {
namespace {

// A model with a few minibatches, so that callers who mixed up their data would be found out.
struct SharedModel {
    static constexpr size_t kMinibatches = 3;

    explicit SharedModel(const Workload& workload) : name(workload.name), model(workload.build(DataType::Float)) {
        for (unsigned seed = 0; seed < kMinibatches; ++seed) minibatches.push_back(workload.Minibatch(model, seed));
    }

    Bits Run(size_t turn) const { return Differentiated(model, minibatches[turn % kMinibatches]); }

    // The first call of a copy that shares nothing.
    Bits RunAlone(size_t turn) const { return Differentiated(model->Clone(), minibatches[turn % kMinibatches]); }

    const char* name;
    FunctionPtr model;
    std::vector<ValuePtr> minibatches;
};

// Caller i makes its calls from the turn i on. Returns how many of all the calls gave other bits than a lone caller's.
size_t CountWrongCalls(const SharedModel& shared, size_t callers, size_t calls) {
    std::vector<Bits> expected(SharedModel::kMinibatches);
    for (size_t turn = 0; turn < expected.size(); ++turn) expected[turn] = shared.RunAlone(turn);
    std::atomic<size_t> right = 0;
    AtOnce(callers, [&](size_t caller) {
        for (size_t turn = caller; turn < caller + calls; ++turn)
            if (shared.Run(turn) == expected[turn % expected.size()]) ++right;
        return 0;
    });
    return callers * calls - right;
}

TEST_P(Threads, ShareOutEveryKindOfKernel) {
    for (const Workload& workload : Workloads())
        EXPECT_EQ(CountWrongCalls(SharedModel(workload), kCallers, 2), 0) << workload.name;
}

// The pool holds 16 jobs. A caller that finds it full runs its pieces itself.
TEST_P(Threads, OutnumberThePoolsSlots) { EXPECT_EQ(CountWrongCalls(SharedModel(Workloads().front()), 40, 10), 0); }

// A call keeps the limit that it began with.
TEST_P(Threads, RunWhileTheLimitChanges) {
    const std::array<size_t, 2> limits = {GetParam(), 3};
    for (const Workload& workload : Workloads()) {
        const SharedModel shared(workload);
        std::vector<Bits> allowed;
        for (const size_t limit : limits) {
            SetMaxNumCPUThreads(limit);
            allowed.push_back(shared.RunAlone(0));
        }

        const std::jthread changer([&](const std::stop_token& stop) {
            for (size_t turn = 0; !stop.stop_requested(); ++turn) {
                SetMaxNumCPUThreads(limits[turn % limits.size()]);
                std::this_thread::sleep_for(std::chrono::microseconds(100));
            }
        });
        for (const std::array<Bits, 2>& calls :
             AtOnce(4, [&](size_t) { return std::array{shared.Run(0), shared.Run(0)}; }))
            for (const Bits& bits : calls) EXPECT_GT(std::ranges::count(allowed, bits), 0) << shared.name;
    }
}

}  // namespace
}  // namespace CNTK::test
