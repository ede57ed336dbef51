// A softmax from primitives gets a softmax's gradient, and what only looks like one does not.
#include "support/testing.h"

namespace CNTK::test {
namespace {

FunctionPtr Spelled(const Variable& x, const Variable& peak, int summed) {
    const Variable powers = Exp(x - peak);
    return ElementTimes(powers, Reciprocal(ReduceSum(powers, Axis(summed))));
}

TEST(SpelledSoftmax, SendsNothingBackThroughItsPeak) {
    Bench bench;
    const Variable x = bench.Batch({2, 2}, {0, 5, std::log(3), 5});
    const FunctionPtr y = ElementTimes(Softmax(x, Axis(1)), bench.Fixed({1, 2}, {1, 0}));
    Internal::EnableNodeTiming();
    ExpectNear(bench.Gradient(y, x), {3. / 16, 1. / 4, -3. / 16, -1. / 4});
    Internal::DisableNodeTimeing();
    EXPECT_EQ(TakeKernelTimes().find("equal"), std::string::npos);
}

TEST(SpelledSoftmax, AndItsLookalikesHaveTheRightGradients) {
    Bench bench;
    const Variable x = bench.RandomBatch({3, 3}), other = bench.RandomBatch({3, 3});
    const Variable powers = Exp(x - ReduceMax(x, Axis(0))), shares = Reciprocal(ReduceSum(powers, Axis(0)));
    for (const FunctionPtr& y :
         {Spelled(x, ReduceMax(x, Axis(1)), 1), Spelled(x, ReduceMax(x, Axis(0)), 1),
          Spelled(x, ReduceMax(other, Axis(0)), 0), ElementTimes(powers, shares) + powers + shares,
          ElementTimes(powers, Reciprocal(ReduceSum(other, Axis(0))))})
        bench.ExpectGradientsMatchFiniteDifferences(Sin(y));
}

}  // namespace
}  // namespace CNTK::test
