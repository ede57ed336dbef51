#include "network/random_checks.h"
#include "network/random_graph.h"

namespace CNTK::test {
namespace {

TEST(RandomGraphs, ABatchEqualsItsSequencesOneAtATime) {
    for (unsigned seed = 0; seed < 200; ++seed) {
        SCOPED_TRACE(seed);
        const RandomGraph graph(seed);
        const FunctionPtr function = graph.output;
        RandomGraph::Results joined;
        for (const Numbers& sequence : graph.sequences) {
            RandomGraph::Results one = graph.Run(function, {sequence});
            joined.outputs.push_back(one.outputs[0]);
            joined.inputGradients.push_back(one.inputGradients[0]);
            for (size_t i = 0; i < joined.parameterGradients.size(); ++i)
                std::ranges::transform(one.parameterGradients[i], joined.parameterGradients[i],
                                       one.parameterGradients[i].begin(), std::plus());
            joined.parameterGradients = one.parameterGradients;
        }
        ExpectNear(graph.Run(function, graph.sequences), joined, 1e-9);
    }
}

TEST(RandomGraphs, NoCompilerOptionChangesTheResults) {
    for (unsigned seed = 200; seed < 260; ++seed) {
        SCOPED_TRACE(seed);
        const RandomGraph graph(seed, seed % 2 == 0 ? DataType::Double : DataType::Float);
        const auto runWith = [&](const CompilerOptions& options) {
            const UsingOptions scope(options);
            return graph.Run(Combine({graph.output}), graph.sequences);
        };
        const RandomGraph::Results plain = runWith(kPlainest);
        for (const CompilerOptions& options : kEachPassOff)
            ExpectNear(runWith(options), plain, seed % 2 == 0 ? 1e-9 : 1e-4);
    }
}

TEST(RandomGraphs, GradientsMatchFiniteDifferences) {
    for (unsigned seed = 300; seed < 340; ++seed) {
        SCOPED_TRACE(seed);
        RandomGraph graph(seed);
        if (graph.input.Shape()[0] > 3) continue;
        graph.bench.Feed(graph.input, graph.bench.Padded(graph.input.Shape(), graph.sequences));
        graph.bench.ExpectGradientsMatchFiniteDifferences(graph.output);
    }
}

}  // namespace
}  // namespace CNTK::test
