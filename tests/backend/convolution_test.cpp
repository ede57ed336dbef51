// The CPU's methods of convolution against the reference back end, which follows the formula in double.
#include "backend/convolutions.h"

namespace CNTK::test {
namespace {

constexpr unsigned kRandomConvolutions = 200;
constexpr double kFloatTolerance = 3e-5;

Sequences ByTheFormula(const ConvolutionCase& row) {
    const UsingOptions options({.referenceBackEnd = true});
    return ResultsOf(row, DataType::Double);
}

void ExpectAllNear(const Sequences& actual, const Sequences& expected, double tolerance) {
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i) ExpectNear(actual[i], expected[i], tolerance);
}

class Convolutions : public testing::Test {
protected:
    ~Convolutions() override { SetMaxNumCPUThreads(0); }
};

TEST_F(Convolutions, OfRandomShapesFollowTheFormula) {
    for (unsigned seed = 0; seed < kRandomConvolutions && !HasFailure(); ++seed) {
        const ConvolutionCase row = RandomConvolution(seed);
        SCOPED_TRACE(testing::Message() << row);
        SetMaxNumCPUThreads(1 + seed % 4);
        const Sequences expected = ByTheFormula(row);
        ExpectAllNear(ResultsOf(row, DataType::Float), expected, kFloatTolerance);
        ExpectAllNear(ResultsOf(row, DataType::Double), expected, 1e-12);
    }
}

#ifdef _OPENMP
// Some of the region's threads call the library, at once, and one never does.
TEST_F(Convolutions, OfRandomShapesAreRightInsideAHostsOpenMpRegion) {
    SetMaxNumCPUThreads(2);
    std::vector<Sequences> results(kRandomConvolutions);
#pragma omp parallel for num_threads(3) schedule(static, kRandomConvolutions / 2)
    for (unsigned seed = 0; seed < kRandomConvolutions; ++seed)
        results[seed] = ResultsOf(RandomConvolution(seed), DataType::Float);

    for (unsigned seed = 0; seed < kRandomConvolutions && !HasFailure(); ++seed) {
        SCOPED_TRACE(testing::Message() << RandomConvolution(seed));
        ExpectAllNear(results[seed], ResultsOf(RandomConvolution(seed), DataType::Double), kFloatTolerance);
    }
}
#endif

TEST_F(Convolutions, AreRightHoweverTheThreadsCutThem) {
    const ConvolutionCase rows[] = {
        // Few pixels and a large filter, which the threads cut.
        {{4, 3}, {3, 3}, {1, 1}, {1, 1}, 72, 60, 1, 1, true},
        {{3, 3}, {1, 1}, {1, 1}, {1, 1}, 200, 180, 1, 2, false},
        // One image, which the gradient of the data cuts into bands of lines.
        {{31, 57}, {3, 4}, {2, 3}, {1, 2}, 6, 9, 1, 1, true},
        {{9, 8, 21}, {2, 3, 3}, {1, 2, 1}, {1, 1, 2}, 6, 4, 2, 1, true},
        // Strides that skip lines, so that some bands meet no window.
        {{40, 64}, {1, 1}, {3, 33}, {1, 1}, 40, 40, 1, 1, false},
        // One image, whose channels the depthwise gradient cuts.
        {{19, 17}, {5, 5}, {1, 2}, {1, 1}, 75, 75, 75, 1, true},
    };
    for (const ConvolutionCase& row : rows) {
        SCOPED_TRACE(testing::Message() << row);
        const Sequences expected = ByTheFormula(row);
        for (const size_t threads : {1, 2, 3, 7}) {
            SetMaxNumCPUThreads(threads);
            ExpectAllNear(ResultsOf(row, DataType::Float), expected, kFloatTolerance);
        }
    }
}

TEST_F(Convolutions, StridedAndPointwiseCountEachPixelThatTheyRead) {
    Bench bench(DataType::Float);
    const Variable x = bench.GivenBatch({100, 60, 3}, Numbers(100 * 60 * 3 * 4, 1));
    const Parameter w = bench.RandomWeights({1, 1, 3, 16});
    EXPECT_EQ(bench.Gradient(Convolution(w, x, {2, 2, 3}, {true}, {false}), w), Numbers(3 * 16, 50 * 30 * 4));
}

}  // namespace
}  // namespace CNTK::test
