#include "network/random_sparse.h"

#include <set>

#include "network/random_checks.h"

namespace CNTK::test {
namespace {

TEST(RandomGraphs, OnSparseDataNoCompilerOptionChangesTheResults) {
    ForEachSeed(40, [](unsigned seed) {
        const RandomSparseGraph graph(seed, seed % 3 == 0 ? DataType::Float : DataType::Double, 40);
        ExpectNoOptionChangesTheResults(graph.bench, graph.output);
    });
}

TEST(RandomGraphs, OnSparseDataGradientsMatchFiniteDifferences) {
    ForEachSeed(40, [](unsigned seed) {
        const RandomSparseGraph graph(seed, DataType::Double, 6);
        graph.bench.ExpectGradientsMatchFiniteDifferences(graph.output);
    });
}

TEST(RandomGraphs, SparseDataEqualsDense) {
    ForEachSeed(60, [](unsigned seed) {
        const RandomSparseGraph graph(seed, DataType::Double, 20, /*isDeclaredSparse=*/false);
        const FunctionPtr function = Combine({graph.output});
        const Sequences dense = AllResults(function, graph.WithDense({graph.words, graph.labels}));
        for (const Values& arguments :
             {graph.bench.arguments, graph.WithDense({graph.words}), graph.WithDense({graph.labels})})
            ExpectSameResults(AllResults(function, arguments), dense, DataType::Double);
    });
}

TEST(RandomGraphs, AnEmbeddingsGradientHasABlockForEachWordSeen) {
    ForEachSeed(40, [](unsigned seed) {
        const RandomSparseGraph graph(seed, DataType::Double, 40);
        const Numbers words = NumbersOf(graph.bench.arguments.at(graph.words));
        std::set<size_t> seen;
        for (size_t i = 0; i < words.size(); ++i)
            if (words[i] != 0) seen.insert(i % graph.words.Shape()[0]);

        Values gradients = {{graph.embedding, nullptr}};
        Combine({graph.output})->Gradients(graph.bench.arguments, gradients, TestedDevice());
        const NDArrayViewPtr gradient = gradients.at(graph.embedding)->Data()->DeepClone(Cpu());
        ASSERT_EQ(gradient->GetStorageFormat(), StorageFormat::SparseBlockCol);
        const auto parts = gradient->SparseBlockColumnDataBuffers<double>();
        const SparseIndexType* columns = std::get<1>(parts);
        EXPECT_EQ(std::multiset<size_t>(columns, columns + std::get<3>(parts)),
                  std::multiset<size_t>(seen.begin(), seen.end()));
    });
}

}  // namespace
}  // namespace CNTK::test
