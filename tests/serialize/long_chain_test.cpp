// Depth is no obstacle: nothing recurses over the graph, and nothing is quadratic in it.
#include <pthread.h>

#include <ctime>

#include "fixtures.h"

namespace CNTK::test {
namespace {

void OnSmallStack(std::function<void()> work) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, size_t{1} << 20);
    const auto run = [](void* task) -> void* {
        EXPECT_NO_THROW((*static_cast<std::function<void()>*>(task))());
        return nullptr;
    };
    pthread_t thread{};
    ASSERT_EQ(pthread_create(&thread, &attributes, run, &work), 0);
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
}

// Builds, clones, saves, loads, runs and frees a chain that adds 1 at each node. Returns the processor's seconds.
double LifeOfChain(int length) {
    const std::clock_t start = std::clock();
    OnSmallStack([length] {
        const Parameter one({2}, 1.0F);
        FunctionPtr chain = Pairs();
        for (int node = 0; node < length; ++node) chain = Plus(chain, one);
        EXPECT_EQ(Outcome(Reloaded(chain->Clone())).back(), length + 6);
    });
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

TEST(LongChain, LivesOnAOneMegabyteStackInLinearTime) {
    const double tenth = LifeOfChain(10'000), whole = LifeOfChain(100'000);
    // Quadratic time would make the ratio 100. Cache misses take it somewhat over 10.
    EXPECT_LT(whole / tenth, 35);
}

TEST(LongChain, TrainsInsideARecurrenceOnThatStack) {
    OnSmallStack([] {
        constexpr int kLength = 5000;
        Bench bench;
        const Parameter step = bench.Weights({1}, {1});
        const Variable previous = PlaceholderVariable();
        FunctionPtr chain = bench.GivenSteps({1}, {{0, 0}}) + previous;
        for (int node = 0; node < kLength; ++node) chain = Plus(chain, step);
        chain->ReplacePlaceholders({{previous, PastValue(chain)}});

        // The two outputs are kLength and 2 kLength times the parameter, so their mean gradient is 1.5 kLength.
        CreateTrainer(chain, chain, {SGDLearner({step}, 1.0)})->TrainMinibatch(bench.arguments, /*sweepEnd=*/false);
        ExpectNear(NumbersOf(step.Value()), {1 - 1.5 * kLength});
    });
}

TEST(LongChain, BlocksNestedToTheLimitLoadOnThatStack) {
    OnSmallStack([] {
        Variable argument = PlaceholderVariable();
        FunctionPtr nest = Negate(argument);
        for (int depth = 0; depth < 100; ++depth) {
            const Variable inner = std::exchange(argument, PlaceholderVariable());
            nest = AsBlock(std::move(nest), {{inner, argument}}, L"Shell");
        }
        EXPECT_EQ(Outcome(Reloaded(nest->ReplacePlaceholder(Pairs()))).back(), -6);
    });
}

}  // namespace
}  // namespace CNTK::test
