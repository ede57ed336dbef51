// The kernels that move, convert, draw and reduce, against the reference back end's, at sizes that threads share.
#include <cmath>
#include <limits>

#include "support/testing.h"

namespace CNTK::test {
namespace {

void ExpectBackEndsAgree(const std::function<Numbers()>& compute, double tolerance) {
    SetMaxNumCPUThreads(3);
    const Numbers fast = compute();
    SetMaxNumCPUThreads(0);
    const UsingOptions options({.referenceBackEnd = true});
    ASSERT_FALSE(fast.empty());
    ExpectNear(fast, compute(), tolerance);
}

TEST(Kernels, GatherShiftAndScatterAgreeWithTheReference) {
    for (const DataType type : {DataType::Float, DataType::Double}) {
        const auto results = [&](bool ofGradient) {
            Bench bench(type);
            const std::vector<size_t> lengths = {90, 1, 37, 120};
            const Variable x = bench.RandomSteps({130}, lengths);
            Sequences indices;
            for (const size_t length : lengths) {
                indices.emplace_back();
                for (size_t step = 0; step < length; ++step) indices.back().push_back(bench.random() % 9);
            }
            const Parameter table = bench.RandomWeights({130, 9});
            const FunctionPtr y = ElementTimes(PastValue(x, bench.Scalar(0.5), 2) + FutureValue(x),
                                               GatherOp(bench.GivenSteps({}, indices), table));
            return ofGradient ? bench.Gradient(y, table) : NumbersOf(bench.Evaluate(y));
        };
        ExpectBackEndsAgree([&] { return results(false); }, 0);
        ExpectBackEndsAgree([&] { return results(true); }, type == DataType::Float ? 1e-5 : 1e-13);
    }
}

TEST(Kernels, ConversionsAgreeWithTheReferenceOnEveryHalfAndEveryTie) {
    Numbers numbers = {0, 1e-30, 65519, 65520, 1e30};
    for (int exponent = -26; exponent <= 15; ++exponent)
        for (int quarters = 4096; quarters < 8192; ++quarters)
            numbers.push_back(std::ldexp(quarters % 3 == 0 ? -quarters : quarters, exponent - 12));
    for (const DataType type : {DataType::Float16, DataType::Double}) {
        const auto converted = [&] {
            Bench bench(DataType::Float);
            return NumbersOf(bench.Evaluate(Cast(Cast(bench.GivenBatch({1}, numbers), type), DataType::Float)));
        };
        const Numbers fast = converted();
        const UsingOptions options({.referenceBackEnd = true});
        EXPECT_TRUE(fast == converted()) << DataTypeName(type);
    }
}

TEST(Kernels, RandomNumbersAgreeWithTheReferenceFromCallToCall) {
    for (const DataType type : {DataType::Float, DataType::Double}) {
        const auto secondDraw = [&] {
            const Bench bench(type);
            const FunctionPtr draws = UniformRandom({30011}, type, 0, 1, /*seed=*/5);
            bench.Evaluate(draws);
            return NumbersOf(bench.Evaluate(draws));
        };
        ExpectBackEndsAgree(secondDraw, 0);
    }
}

TEST(Kernels, ReductionsAgreeWithTheReferenceAlongEveryAxis) {
    using Reduce = FunctionPtr (*)(const Variable&, const Axis&, const std::wstring&);
    for (const Reduce reduce : std::vector<Reduce>{ReduceMax, ReduceMin, ReduceProd, ReduceLogSum, Argmax, Argmin}) {
        for (const int axis : {0, 1, 2}) {
            const auto reduced = [&] {
                Bench bench(DataType::Float);
                return NumbersOf(bench.Evaluate(reduce(bench.RandomBatch({37, 21, 18}, 2, 0.5, 1.5), Axis(axis), L"")));
            };
            ExpectBackEndsAgree(reduced, 1e-6);
        }
    }
}

}  // namespace
}  // namespace CNTK::test
