#include "ops/op_tables.h"

namespace CNTK::test {
namespace {

TEST(Cast, RoundsToNearestAndTiesToEven) {
    Bench b;
    const Variable x = b.Batch({4}, {0.1, 2049, 2051, -2050.9});
    const Variable single = Cast(x, DataType::Float), half = Cast(x, DataType::Float16);
    EXPECT_EQ(b.Evaluate(single)->GetDataType(), DataType::Float);
    EXPECT_EQ(b.Evaluate(half)->GetDataType(), DataType::Float16);
    b.ExpectValues(single, {4}, {0.1f, 2049, 2051, -2050.9f}, 0);
    for (const Variable& y : {half, Variable(Cast(half, DataType::Double))})
        b.ExpectValues(y, {4}, {1638 / 16384.0, 2048, 2052, -2050}, 0);
}

TEST(Cast, WidensIntegerConstants) {
    const Bench b;
    b.ExpectValues(Cast(Constant(Array({2}, {-128, 7}, DataType::Int8)), DataType::Float), {2}, {-128, 7}, 0);
}

TEST(Cast, AddsItsGradientToThoseOfOtherUses) {
    Bench b(DataType::Float);
    const Variable x = b.Batch({2}, {1, 3});
    const Variable y = Cast(Square(Cast(x, DataType::Double)), DataType::Float) + x;
    ExpectNear(b.Gradient(y, x), {3, 7});
}

TEST(Assign, ReadersSeeTheOldValueUntilThePassEnds) {
    const Bench b;
    const Constant total = b.Fixed({2}, {1, 2});
    const Variable y = Assign(total, total + b.Scalar(10)) + total;
    ExpectNear(NumbersOf(b.Evaluate(y)), {12, 14});
    ExpectNear(NumbersOf(b.Evaluate(y)), {32, 34});
    ExpectNear(NumbersOf(total.Value()), {21, 22});
}

TEST(Assign, TwoOfThemSwapValues) {
    const Bench b;
    const Parameter left = b.Weights({}, {1}), right = b.Weights({}, {2});
    b.Evaluate(Assign(left, right) + Assign(right, left));
    ExpectNear(NumbersOf(left.Value()), {2});
    ExpectNear(NumbersOf(right.Value()), {1});
}

TEST(Assign, WaitsForBackwardInTraining) {
    const Bench b;
    const Constant last = b.Fixed({2}, {5, 6});
    const Parameter w = b.Weights({2}, {1, 2});
    const FunctionPtr y = ElementTimes(Assign(last, Square(w)), last);
    Values outputs = {{y, nullptr}}, gradients = {{w, nullptr}};
    const BackPropStatePtr state = y->Forward(b.arguments, outputs, TestedDevice(), {y});
    ExpectNear(NumbersOf(last.Value()), {5, 6});
    y->Backward(state, {{y, std::make_shared<Value>(Array({2}, {1, 1}))}}, gradients);
    ExpectNear(NumbersOf(gradients.at(w)), {10, 24});
    ExpectNear(NumbersOf(last.Value()), {1, 4});
}

TEST(Storage, Gradients) {
    ExpectGradientRows({
        {"cast", [](Bench& b) { return Cast(b.RandomSteps({2}), DataType::Double); }},
        {"assign", [](Bench& b) { return Assign(b.Fixed({2}, {0, 0}), Exp(b.RandomWeights({2}))); }},
    });
}

TEST(Storage, BadArguments) {
    ExpectRefusalRows({
        {[](Bench& b) { return Cast(b.RandomBatch({2}), DataType::Int8); }, {"Cast", "Int8"}},
        {[](Bench& b) { return WithRootAttribute(Cast(b.RandomBatch({2}), DataType::Float), L"newDataType", 99); },
         {"data type 99"}},
        {[](Bench& b) { return Assign(Exp(b.RandomWeights({2})), b.RandomWeights({2})); },
         {"Assign", "parameter or a constant"}},
        {[](Bench& b) { return Assign(b.RandomWeights({2, 3}), b.RandomWeights({3, 2})); }, {"same shape"}},
        {[](Bench& b) { return Assign(b.RandomWeights({2}), b.Scalar(1)); }, {"same shape"}},
        {[](Bench& b) { return Assign(b.RandomWeights({2}), b.RandomBatch({2})); }, {"no dynamic axes"}},
    });
}

TEST(CustomProxy, InfersAndIsSavedButSaysWhyItCannotRun) {
    Bench b;
    const FunctionPtr proxy = Reloaded(CustomProxyOp({b.RandomBatch({3})}, L"Quantised", {4, 2}, DataType::Float));
    EXPECT_EQ(proxy->Output().Shape(), NDShape({4, 2}));
    EXPECT_EQ(proxy->Output().GetDataType(), DataType::Float);
    EXPECT_EQ(proxy->Output().DynamicAxes(), BatchAxis());
    ExpectThrows([&] { b.Evaluate(proxy); }, {"CustomProxyOp", "'Quantised'", "another runtime"});
}

}  // namespace
}  // namespace CNTK::test
