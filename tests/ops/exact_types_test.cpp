// Int32, Int64, UInt8 and Bool: a result is exact, or the run throws.
#include "cntk/modern.h"
#include "ops/op_tables.h"

namespace CNTK::test {
namespace {

using enum DataType;

Variable Whole(Bench& b, DataType type, const Numbers& numbers) {
    return b.Feed(InputVariable({numbers.size()}, type, BatchAxis()),
                  std::make_shared<Value>(Array({numbers.size(), 1}, numbers, type)));
}

TEST(ExactTypes, HoldWhatFloatCannot) {
    Bench b;
    const Variable x = Whole(b, Int32, {16'777'217, -2'000'000'001}), wide = Whole(b, Int64, {0x1p52 + 1});
    EXPECT_EQ(b.Evaluate(x + Constant::Scalar(Int32, 2))->GetDataType(), Int32);
    b.ExpectValues(x + Constant::Scalar(Int32, 2), {2}, {16'777'219, -1'999'999'999}, 0);
    b.ExpectValues(ReduceMax(x, Axis(0)), {1}, {16'777'217}, 0);
    b.ExpectValues(wide - Constant::Scalar(Int64, 2), {1}, {0x1p52 - 1}, 0);
}

TEST(ExactTypes, Cast) {
    Bench b;
    const Variable x = b.Batch({4}, {2.9, -2.9, 0, 0.1});
    b.ExpectValues(Cast(x, Int32), {4}, {2, -2, 0, 0}, 0);
    b.ExpectValues(Cast(Cast(x, Bool), Float), {4}, {1, 1, 0, 1}, 0);
    b.ExpectValues(Cast(ElementNot(Cast(x, Bool)), Float), {4}, {0, 0, 1, 0}, 0);
    b.ExpectValues(Cast(Whole(b, UInt8, {255, 7}), Float), {2}, {255, 7}, 0);
}

TEST(ExactTypes, PickRowsAndPassTheirGradients) {
    Bench b;
    const Parameter table = b.Weights({2, 3}, Counting(6));
    const Variable y = GatherOp(b.Ids({{2, 0}, {2}}), table);
    b.ExpectValues(y, {2}, {5, 6, 1, 2, 5, 6});
    EXPECT_EQ(b.Gradient(y, table), (Numbers{1, 1, 0, 0, 2, 2}));
}

TEST(ExactTypes, TakeRealNumbersThatAreWhole) {
    Bench b(Float);
    const auto fed = [&](const Sequences& steps) {
        return Alias(b.Feed(InputVariable({}, Int32), b.Padded({}, steps)));
    };
    b.ExpectValues(fed({{3, -4}, {5}}), {}, {3, -4, 5}, 0);
    ExpectThrows([&] { b.Evaluate(fed({{1.5}})); }, {"1.5, which Int32 cannot hold"});
    ExpectThrows([&] { b.Evaluate(fed({{16'777'217}})); }, {"may have been rounded"});
}

TEST(ExactTypes, RefuseWhatTheyCannotHold) {
    ExpectRefusalRows({
        {[](Bench& b) { return Square(Whole(b, Int32, {50'000})); }, {"2500000000"}},
        {[](Bench& b) { return Whole(b, UInt8, {1}) - Whole(b, UInt8, {2}); }, {"Minus", "-1"}},
        {[](Bench& b) { return ElementDivide(Whole(b, Int32, {1}), Whole(b, Int32, {2})); }, {"Cast"}},
        {[](Bench& b) { return Alias(Whole(b, Int64, {0x1p60})); }, {"to 9007199254740991"}},
        {[](Bench& b) { return Cast(b.Batch({1}, {NAN}), Int32); }, {"Cast", "nan"}},
        {[](Bench& b) { return GatherOp(b.Ids({{3}}), b.RandomWeights({2, 3})); }, {"Gather", "3"}},
    });
}

TEST(NamedDimensions, AreOneSizeThatEachMinibatchMustKeep) {
    Bench b;
    const auto named = [&](const Numbers& numbers) {
        return b.Feed(WithDimensionNames(InputVariable({kFree}, b.type, BatchAxis()), {L"length"}),
                      std::make_shared<Value>(Array({numbers.size(), 1}, numbers)));
    };
    const Variable x = named({1, 2, 3});
    b.ExpectValues(x + named({10, 20, 30}), {kFree}, {11, 22, 33});
    ExpectThrows([&] { b.Evaluate(x + named({10})); }, {"'length'", "1", "3"});
    EXPECT_EQ(DimensionNames(Function::Deserialize(Exp(x)->Serialize())->Arguments()[0]),
              std::vector<std::wstring>{L"length"});
    ExpectThrows([&] { WithDimensionNames(b.RandomBatch({2}), {L"length"}); }, {"'length'", "not free"});
}

}  // namespace
}  // namespace CNTK::test
