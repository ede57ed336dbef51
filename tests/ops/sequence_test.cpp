#include "support/testing.h"

namespace CNTK::test {
namespace {

using Axes = std::vector<Axis>;

class SequenceOps : public testing::Test, public Bench {
public:
    void Check(const Variable& y, const Sequences& expected) const {
        SCOPED_TRACE(y.AsString());
        const Sequences actual = SequencesOf(Evaluate(y));
        ASSERT_EQ(actual.size(), expected.size());
        for (size_t i = 0; i < actual.size(); ++i) ExpectNear(actual[i], expected[i]);
        if (y.NeedsGradient()) ExpectGradientsMatchFiniteDifferences(y);
    }

    const Axis other{L"other"};
    const Variable x = Steps({1}, {{1, 2, 3}, {4}, {5, 6, 7, 8}});
    const Variable flags = GivenSteps({}, {{1, 0, 2}, {0}, {0.5, 0.5, 0.5, 0.5}});
    const Variable perSequence = Batch({1}, {10, 20, 30});
};

TEST_F(SequenceOps, Positions) {
    Check(Sequence::IsFirst(x), {{1, 0, 0}, {1}, {1, 0, 0, 0}});
    Check(Sequence::IsLast(x), {{0, 0, 1}, {1}, {0, 0, 0, 1}});
    Check(Sequence::First(x), {{1}, {4}, {5}});
    Check(Sequence::Last(x), {{3}, {4}, {8}});
    EXPECT_EQ(Sequence::Last(x)->Output().DynamicAxes(), BatchAxis());
}

TEST_F(SequenceOps, SlicesAreClampedAndMayBeEmpty) {
    Check(Sequence::Slice(x, 1, 0), {{2, 3}, {}, {6, 7, 8}});
    Check(Sequence::Slice(x, -2, 0), {{2, 3}, {4}, {7, 8}});
    Check(Slice(x, Axis::DefaultDynamicAxis(), 1, -1), {{2}, {}, {6, 7}});
    Check(Sequence::Slice(x, 1, 0) - Sequence::Slice(Square(x), 0, -1), {{1, -1}, {}, {-19, -29, -41}});
    ExpectThrows([&] { Evaluate(Sequence::Slice(x, 1, 2)); }, {"one step of each sequence", "sequence 1"});
}

TEST_F(SequenceOps, ConditionsAreWeights) {
    Check(Sequence::Where(flags), {{0, 2, 2}, {}, {0, 2}});
    Check(Sequence::Gather(x, flags), {{1, 3, 3}, {}, {5, 7}});
    Check(Sequence::Scatter(Sequence::Gather(x, flags), flags), {{1, 0, 6}, {0}, {5, 0, 7, 0}});
    Check(Sequence::Scatter(perSequence, Sequence::IsLast(x), std::pair<size_t, int>(0, 1)),
          {{0, 0, 10}, {20}, {0, 0, 0, 30}});
    ExpectThrows([&] { Evaluate(Sequence::Where(GivenSteps({}, {{1e30}}, other))); }, {"Where", "more than"});
}

TEST_F(SequenceOps, Reductions) {
    Check(Sequence::ReduceSum(x), {{6}, {4}, {26}});
    Check(Sequence::ReduceMax(-x), {{-1}, {-4}, {-5}});
    Check(ReduceMean(x, Axes{Axis::OperandSequenceAxis()}), {{2}, {4}, {6.5}});
    Check(Sequence::Softmax(Log(x)), {{1.0 / 6, 2.0 / 6, 3.0 / 6}, {1}, {5.0 / 26, 6.0 / 26, 7.0 / 26, 8.0 / 26}});
    ExpectValues(ReduceMean(x, Axis::AllAxes()), {}, {4.5});
}

TEST_F(SequenceOps, Broadcasts) {
    Check(Sequence::BroadcastAs(perSequence, x), {{10, 10, 10}, {20}, {30, 30, 30, 30}});
    Check(x + perSequence, {{11, 12, 13}, {24}, {35, 36, 37, 38}});
    Check(ReconcileDynamicAxes(Weights({1}, {9}), x), {{9, 9, 9}, {9}, {9, 9, 9, 9}});
    Check(ReconcileDynamicAxes(Steps({1}, {{3, 2, 1}, {0}, {9}}, other), x) + x, {{4, 4, 4}, {4}, {14, 15, 16, 17}});
    ExpectThrows([&] { Plus(x, InputVariable({1}, type, L"z", {other, Axis::DefaultBatchAxis()})); },
                 {"'z'", "ReconcileDynamicAxes"});
}

TEST_F(SequenceOps, ToStaticAxesAndBack) {
    const FunctionPtr unpacked = Sequence::Unpack(x, -1, false);
    const Variable padded = unpacked->Outputs()[0];
    Check(padded, {{1, 2, 3, -1}, {4, -1, -1, -1}, {5, 6, 7, 8}});
    Check(unpacked->Outputs()[1], {{1, 1, 1, 0}, {1, 0, 0, 0}, {1, 1, 1, 1}});
    Check(ToSequenceLike(padded, flags), {{1, 2, 3}, {4}, {5, 6, 7, 8}});
    Check(ToSequence(padded, L"all"), {{1, 2, 3, -1}, {4, -1, -1, -1}, {5, 6, 7, 8}});
    Check(ToSequence(padded, GivenBatch({}, {2, 1, 1}), L"short"), {{1, 2}, {4}, {5}});
    ExpectThrows([&] { Evaluate(ToSequence(padded, GivenBatch({}, {2, 5, 1}), L"long")); }, {"length 5 of sequence 1"});
    Check(ToBatch(UnpackBatch(perSequence, L"")), {{10}, {20}, {30}});
}

TEST_F(SequenceOps, Delays) {
    Check(PastValue(x), {{0, 1, 2}, {0}, {0, 5, 6, 7}});
    Check(FutureValue(x, Weights({1}, {9}), 2), {{3, 9, 9}, {9}, {7, 8, 9, 9}});
    Check(PastValue(x, perSequence, 2), {{10, 10, 1}, {20}, {30, 30, 5, 6}});
    const Variable state = Steps({1}, {{11, 12, 13}, {21, 22}, {31}}, other);
    Check(PastValue(x, state, 2), {{12, 13, 1}, {21}, {31, 31, 5, 6}});
    Check(FutureValue(x, state, 2), {{3, 11, 12}, {22}, {7, 8, 31, 31}});
    ExpectThrows([&] { PastValue(x, size_t{0}); }, {"PastValue", "offset"});
    ExpectThrows([&] { PastValue(perSequence); }, {"PastValue", "a sequence axis"});
}

TEST_F(SequenceOps, PaddingReachesNothing) {
    SetElement(arguments.at(x)->Data(), 3, std::numeric_limits<double>::quiet_NaN());
    const Parameter w = Weights({1, 1}, {2});
    ExpectNear(Gradient(Times(w, x), w), {36});
}

TEST_F(SequenceOps, LengthsMustAgree) {
    ExpectThrows([&] { Evaluate(x + Steps({1}, {{1}, {2, 3, 4}, {5, 6, 7, 8}})); }, {"differ in the lengths"});
    ExpectThrows([&] { Evaluate(Sequence::Gather(x, flags, std::pair<size_t, int>(1, 0)) + x); }, {"Plus", "length"});
    ExpectThrows([&] { Evaluate(x + Batch({1}, {1, 2})); }, {"batch size", "is 2", "be 3"});
}

}  // namespace
}  // namespace CNTK::test
