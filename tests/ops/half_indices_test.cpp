// Float16 holds every whole number only up to 2048, which is also what 2049 rounds to. So an index must be below 2048,
// or never take that form.
#include "ops/op_tables.h"

namespace CNTK::test {
namespace {

class HalfIndices : public testing::Test, public Bench {
public:
    static constexpr size_t kCount = 3001;

    HalfIndices() : Bench(DataType::Float16) {}

    // Zeros, but for a 1.
    static Numbers Peak(size_t position) {
        Numbers numbers(kCount);
        numbers[position] = 1;
        return numbers;
    }

    void ExpectRefusal(const Variable& y, const std::string& name) const {
        ExpectThrows([&] { Evaluate(y); }, {name, "Float16", "2048"});
    }
};

TEST_F(HalfIndices, AreFoundExactlyOrNotAtAll) {
    const Variable low = Batch({kCount}, Peak(2047)), high = Batch({kCount}, Peak(2049));
    ExpectValues(Argmax(low, Axis(0)), {1}, {2047}, 0);
    ExpectValues(TopK(low, 1)->Outputs()[1], {1}, {2047}, 0);
    ExpectRefusal(Argmax(high, Axis(0)), "ReduceElements");
    ExpectRefusal(Argmin(-high, Axis(0)), "ReduceElements");
    ExpectRefusal(TopK(high, 1)->Outputs()[1], "TopK");
    const Variable column = Splice({high, low}, Axis(1));
    ExpectRefusal(ClassificationError(column, column), "ReduceElements");
    ExpectValues(Argmax(Cast(high, DataType::Float), Axis(0)), {1}, {2049}, 0);
}

TEST_F(HalfIndices, AreNotNeededToPickTheLargest) {
    const Variable x = Batch({kCount}, Peak(2049)), largest = TopK(x, 1)->Outputs()[0];
    ExpectValues(largest, {1}, {1}, 0);
    ExpectNear(Gradient(largest, x), Peak(2049), 0);
    ExpectValues(Hardmax(x), {kCount}, Peak(2049), 0);
    ExpectValues(ClassificationError(x, OneHotSteps(kCount, {{2048, 2049}})), {1}, {1, 0}, 0);
}

TEST_F(HalfIndices, AreRefusedWhereTheyMayHaveBeenRounded) {
    const Variable low = GivenBatch({}, {2047}), high = GivenBatch({}, {2049});
    ExpectValues(GatherOp(low, Fixed({kCount}, Peak(2047))), {}, {1}, 0);
    ExpectValues(OneHotOp(low, kCount, false, Axis(0)), {kCount}, Peak(2047), 0);
    ExpectRefusal(GatherOp(high, Fixed({kCount}, Peak(2049))), "Gather");
    for (const bool isSparse : {false, true}) ExpectRefusal(OneHotOp(high, kCount, isSparse, Axis(0)), "OneHotOp");
    ExpectRefusal(ToSequence(Batch({kCount}, Peak(0)), high, L"steps"), "ToSequence");
    const Variable length = ReconcileDynamicAxes(Constant::Scalar(2049.0F), Cast(high, DataType::Float));
    EXPECT_EQ(NumbersOf(Evaluate(ToSequence(Batch({kCount}, Peak(0)), length, L"steps"))).size(), 2049);
    ExpectValues(GatherOp(Constant::Scalar(2049.0F), Fixed({kCount}, Peak(2049))), {}, {1}, 0);
}

TEST_F(HalfIndices, OfStepsAreExactUntilTheyBecomeNumbers) {
    const Variable x = Steps({}, {Peak(2049)}), steps = Sequence::Where(x);
    ExpectValues(Sequence::Gather(x, x), {}, {1}, 0);
    ExpectValues(Cast(steps, DataType::Float), {}, {2049}, 0);
    ExpectRefusal(steps, "Where");
    ExpectRefusal(Negate(steps), "Negate");
}

TEST_F(HalfIndices, DoNotLimitASequentialConvolution) {
    Numbers digits(kCount);
    for (size_t i = 0; i < kCount; ++i) digits[i] = static_cast<double>(i % 7);
    const Variable x = Steps({1}, {digits});
    for (const size_t stride : {1, 3}) {
        Numbers expected;
        for (size_t i = 0; i < kCount; i += stride) expected.push_back(digits[i]);
        const Variable y = Convolution(Fixed({1, 1, 1}, {1}), x, {stride, 1}, {true}, {true, false}, {1}, 1, 1, 0,
                                       /*sequential=*/true);
        ExpectWithin(NumbersOf(Evaluate(y)), expected, 0);
    }
}

}  // namespace
}  // namespace CNTK::test
