#include "network/random_images.h"

#include "network/random_checks.h"

namespace CNTK::test {
namespace {

TEST(RandomGraphs, OnImagesNoCompilerOptionChangesTheResults) {
    ForEachSeed(60, [](unsigned seed) {
        const RandomImageNetwork network(seed, seed % 3 == 0 ? DataType::Float : DataType::Double, {7, 6});
        ExpectNoOptionChangesTheResults(network.bench, network.output);
    });
}

// With these channels, float convolutions may take Winograd's method.
TEST(RandomGraphs, OnDeepImagesNoCompilerOptionChangesTheResults) {
    ForEachSeed(8, [](unsigned seed) {
        const RandomImageNetwork network(seed, DataType::Float, {12, 17});
        ExpectNoOptionChangesTheResults(network.bench, network.output);
    });
}

TEST(RandomGraphs, OnImagesGradientsMatchFiniteDifferences) {
    ForEachSeed(30, [](unsigned seed) {
        const RandomImageNetwork network(seed, DataType::Double, {4, 2});
        network.bench.ExpectGradientsMatchFiniteDifferences(network.output);
    });
}

// The sizes rise and fall, so that whatever a kernel keeps from its last call is out of date.
TEST(RandomGraphs, WithFreeDimensionsOneProgramEqualsOneForEachSize) {
    ForEachSeed(40, [](unsigned seed) {
        const bool isDeep = seed % 10 == 0;
        RandomImageNetwork network(seed, isDeep ? DataType::Float : DataType::Double, {4, isDeep ? 16U : 4U, true});
        const NDShape smallest = network.input.Shape();
        const bool hasFreeHeight = seed % 3 != 0;
        const Variable open = network.NewInput({kFree, hasFreeHeight ? kFree : smallest[1], smallest[2]});
        const FunctionPtr anySize = Combine({network.Apply(open)});

        size_t programs = 0;
        for (const size_t growth : {2, 7, 0, 4}) {
            NDShape sample = smallest;
            sample[0] += growth;
            if (hasFreeHeight) sample[1] += network.bench.Between(0, growth);
            SCOPED_TRACE(sample.AsString());
            const ValuePtr images = network.RandomImages(sample);
            const Variable fixed = network.NewInput(sample);
            const Sequences expected = AllResults(Combine({network.Apply(fixed)}), {{fixed, images}});

            const UsingOptions options(kEachPassOff[seed % kEachPassOff.size()]);
            const size_t before = CompiledProgramCount();
            ExpectSameResults(AllResults(anySize, {{open, images}}), expected, network.bench.type);
            programs += CompiledProgramCount() - before;
        }
        EXPECT_EQ(programs, 2) << "one to evaluate, and one to train";
    });
}

}  // namespace
}  // namespace CNTK::test
