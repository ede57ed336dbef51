// Threads that use one Function at once.
#include <set>

#include "network/random_graph.h"
#include "support/networks.h"
#include "threads/threads.h"

namespace CNTK::test {
namespace {

TEST_P(Threads, EvaluateOneFunctionAsOneThreadWould) {
    constexpr size_t kCalls = 20;
    for (const auto& [name, build] : Networks()) {
        FunctionPtr shared = build();
        const std::vector<std::vector<ValuePtr>> results = AtOnce(kCallers, [&](size_t thread) {
            std::vector<ValuePtr> values(kCalls);
            for (size_t call = 0; call < kCalls; ++call) values[call] = Scores(shared, thread + call);
            return values;
        });
        // The Values are read only now, after later calls and without their Function.
        shared.reset();

        const FunctionPtr alone = build();
        for (size_t thread = 0; thread < kCallers; ++thread)
            for (size_t call = 0; call < kCalls; ++call)
                ASSERT_EQ(SequencesOf(results[thread].at(call)), SequencesOf(Scores(alone, thread + call)))
                    << name << ", thread " << thread << ", call " << call;
    }
}

TEST_P(Threads, DifferentiateOneFunction) {
    for (const unsigned seed : {3, 4, 5}) {
        const RandomGraph graph(seed);
        const FunctionPtr shared = graph.output;
        for (int round = 0; round < 3; ++round)
            for (const RandomGraph::Results& results :
                 AtOnce(kCallers, [&](size_t) { return graph.Run(shared, graph.sequences); }))
                ExpectNear(results, graph.Run(Combine({graph.output}), graph.sequences), 0);
    }
}

TEST_P(Threads, CloneAndSaveAFunctionWhileOthersEvaluateIt) {
    using enum ParameterCloningMethod;
    for (const Network& network : Networks()) {
        SCOPED_TRACE(network.name);
        const FunctionPtr shared = network.build();
        const std::vector<std::function<FunctionPtr()>> routes = {
            [&] { return FunctionPtr(shared); },   [&] { return shared->Clone(Share); },
            [&] { return shared->Clone(Freeze); }, [&] { return Function::Deserialize(shared->Serialize()); },
            [&] { return Softmax(shared); },
        };
        ExpectSameAtOnceAsInTurn([&](size_t i) { return NumbersOf(Scores(routes[i % routes.size()](), i)); });
    }
}

TEST_P(Threads, NeverShareARandomDraw) {
    const Bench bench;
    const Variable y = UniformRandom({4}, bench.type);
    const std::vector<Numbers> draws = AtOnce(kCallers, [&](size_t) { return NumbersOf(bench.Evaluate(y)); });
    EXPECT_EQ(std::set(draws.begin(), draws.end()).size(), kCallers);
}

}  // namespace
}  // namespace CNTK::test
