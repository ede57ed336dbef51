// Gradient as a node, and the gradients of what it computes.
#include <algorithm>

#include "cntk/modern.h"
#include "ops/every_operator.h"

namespace CNTK::test {
namespace {

bool Mentions(const OperatorRow& row, const std::vector<std::string_view>& words) {
    return std::ranges::any_of(words, [&](auto word) { return std::string_view(row.text).find(word) != word.npos; });
}

// The sine gives even a linear operator a second derivative.
void ExpectSecondOrder(const OperatorRow& row) {
    RowOperands b(DataType::Double);
    const FunctionPtr y = Sin(row.build(b));
    if (!y->Output().NeedsGradient()) return;
    for (const Variable& leaf : LearnableLeaves(y)) {
        SCOPED_TRACE(leaf.AsString());
        const FunctionPtr slope = Gradient(y, leaf);
        ExpectNear(NumbersOf(b.Train(slope)), b.Gradient(y, leaf), 1e-9);
        b.ExpectGradientsMatchFiniteDifferences(slope);
    }
}

TEST(SecondOrder, EveryOperatorMatchesFiniteDifferences) {
    // Their gradients are by design not their slopes, or two passes differ by more than the step.
    const std::vector<std::string_view> unmeasurable = {"StraightThrough", "StopGradient", "Dropout", "NCELoss",
                                                        "Cast(",           "Assign",       "Random(", "WeightedBinary"};
    for (const OperatorRow& row : EveryOperator()) {
        SCOPED_TRACE(row.text);
        if (Mentions(row, {"LambdaRank", "ForwardBackward"})) {
            ExpectThrows([&] { ExpectSecondOrder(row); }, {"no gradient of its own"});
        } else if (!Mentions(row, unmeasurable)) {
            EXPECT_NO_THROW(ExpectSecondOrder(row));
        }
    }
}

TEST(SecondOrder, APowerFallsByOneEachTime) {
    Bench b;
    const Variable x = b.Batch({2}, {2, -1});
    Variable y = Pow(x, b.Scalar(4));
    for (const Numbers& expected : Sequences{{32, -4}, {48, 12}, {48, -24}, {24, 24}})
        b.ExpectValues(y = Gradient(y, x), {2}, expected);
}

TEST(SecondOrder, TakesAnyVariableOnTheWay) {
    Bench b;
    const Variable w = b.Weights({}, {3}), x = b.Steps({}, {{1, 2}, {4}}), between = ElementTimes(w, x);
    b.ExpectValues(Gradient(Square(between), between), {}, {6, 12, 24});
    b.ExpectValues(Gradient(Square(between), w), {}, {126});
    b.ExpectValues(Reloaded(Gradient(Square(between), x)), {}, {18, 36, 72});
}

TEST(SecondOrder, SeesTheDropoutOfItsOwnPass) {
    Bench b;
    const Variable x = b.Batch({40}, Numbers(40, 1)), y = Dropout(x, 0.5, 7);
    EXPECT_EQ(NumbersOf(b.Train(Gradient(y, x) - y)), Numbers(40, 0));
    const Variable curvature = Gradient(Gradient(Square(y), x), x);
    EXPECT_EQ(NumbersOf(b.Train(curvature - Square(y) - Square(y))), Numbers(40, 0));
}

TEST(SecondOrder, Refusals) {
    ExpectRefusalRows({
        {[](Bench& b) { return Gradient(Exp(b.RandomBatch({2})), b.RandomBatch({2})); }, {"does not depend on"}},
        {[](Bench& b) { return Gradient(b.RandomSteps({}), b.Ids({{1}})); }, {"Gradient", "Int32", "no gradient"}},
        {[](Bench& b) {
             const Variable x = b.RandomSteps({2});
             return RecurrenceOf(x, [&](const Variable& h) { return Gradient(Tanh(h + x), x); });
         },
         {"Gradient", "recurrence"}},
    });
}

}  // namespace
}  // namespace CNTK::test
