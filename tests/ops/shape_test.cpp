#include "support/testing.h"

namespace CNTK::test {
namespace {

using Axes = std::vector<Axis>;
using Indices = std::vector<int>;

struct Case {
    FunctionPtr y;
    NDShape shape;
    Numbers expected;
};

void Check(const Bench& bench, const std::vector<Case>& cases) {
    for (const Case& row : cases) {
        SCOPED_TRACE(row.y->AsString());
        bench.ExpectValues(row.y, row.shape, row.expected);
        bench.ExpectGradientsMatchFiniteDifferences(row.y);
    }
}

TEST(ShapeOps, ValuesAndGradients) {
    Bench bench;
    const Variable x = bench.Batch({3, 2}, {1, 2, 3, 4, 5, 6});
    Check(bench, {
                     {Reshape(x, {2, kInferred}), {2, 3}, {1, 2, 3, 4, 5, 6}},
                     {Reshape(x, {1}, Axis(1), Axis(1)), {3, 1, 2}, {1, 2, 3, 4, 5, 6}},
                     {Transpose(x), {2, 3}, {1, 4, 2, 5, 3, 6}},
                     {TransposeAxes(x, Axis(0), Axis(2)), {1, 2, 3}, {1, 4, 2, 5, 3, 6}},
                     {Reshape(Transpose(x, {Axis(1), Axis(0)}), {6}), {6}, {1, 4, 2, 5, 3, 6}},
                     {Slice(x, Axis(0), -2, 0), {2, 2}, {2, 3, 5, 6}},
                     {Slice(x, Axes{Axis(0), Axis(1)}, {0, 1}, {3, 2}, Indices{-2, 1}), {2, 1}, {6, 4}},
                     {Slice(x, Axes{Axis(0)}, {1}, {3}, Indices{5}), {1, 2}, {2, 5}},
                     {Splice({x, bench.Weights({1}, {9})}, Axis(0)), {4, 2}, {1, 2, 3, 9, 4, 5, 6, 9}},
                     {Splice({x, x}, Axis(2)), {3, 2, 2}, {1, 2, 3, 4, 5, 6, 1, 2, 3, 4, 5, 6}},
                 });
}

TEST(Reductions, ValuesAndGradients) {
    Bench bench;
    const Variable x = bench.Batch({2, 2}, {1, 2, 3, 4, 8, 7, 6, 5}), logs = Log(bench.Batch({2, 2}, {1, 3, 2, 4}));
    Check(bench, {
                     {ReduceSum(x, Axis(0)), {1, 2}, {3, 7, 15, 11}},
                     {ReduceMean(x, Axis(-1)), {2, 1}, {2, 3, 7, 6}},
                     {ReduceMax(x, Axis::AllStaticAxes()), {}, {4, 8}},
                     {ReduceMin(x, Axis::DefaultBatchAxis()), {2, 2}, {1, 2, 3, 4}},
                     {ReduceProd(x - bench.Scalar(1), Axis(0)), {1, 2}, {0, 6, 42, 20}},
                     {ReduceSum(x, Axis::AllAxes()), {}, {36}},
                     {ReduceSum(x, Axes{Axis(1)}, false), {2}, {4, 6, 14, 12}},
                     {Exp(ReduceLogSum(logs, Axis(0))), {1, 2}, {4, 6}},
                     {ReduceL1(-x, {Axis(0), Axis(1)}), {1, 1}, {10, 26}},
                     {Square(ReduceL2(x, {Axis(0)}, false)), {2}, {5, 25, 113, 61}},
                     {Argmax(x, Axis(1)), {2, 1}, {1, 1, 0, 0}},
                     {Argmin(x, Axis(0)), {1, 2}, {0, 0, 1, 1}},
                     {Softmax(logs), {2, 2}, {0.1, 0.3, 0.2, 0.4}},
                     {Softmax(logs + bench.Scalar(1000), Axis(0)), {2, 2}, {0.25, 0.75, 1.0 / 3, 2.0 / 3}},
                     {Exp(LogSoftmax(logs)), {2, 2}, {0.25, 0.75, 1.0 / 3, 2.0 / 3}},
                     {Hardmax(x), {2, 2}, {0, 0, 0, 1, 1, 0, 0, 0}},
                 });
}

TEST(Reductions, SoftmaxOfAStaticMatrixWorksOnItsColumns) {
    Bench bench;
    const Parameter w = bench.Weights({2, 2}, {1, 3, 4, 1});
    Check(bench, {{Softmax(Log(w)), {2, 2}, {0.25, 0.75, 0.8, 0.2}}, {Hardmax(w), {2, 2}, {0, 1, 1, 0}}});
}

TEST(Reductions, EveryTieGetsTheGradient) {
    Bench bench;
    const Variable x = bench.Batch({3}, {2, 1, 2});
    ExpectNear(bench.Gradient(ReduceMax(x, Axis(0)), x), {1, 0, 1});
    bench.ExpectValues(Argmax(x, Axis(0)), {1}, {0});
}

TEST(OneHot, DenseAndSparse) {
    Bench bench;
    const Variable indices = bench.GivenBatch({2}, {2, 7});
    bench.ExpectValues(OneHotOp(indices, 3, false, Axis(0)), {3, 2}, {0, 0, 1, 0, 0, 0});
    bench.ExpectValues(OneHotOp(indices, 3, false, Axis(-1)), {2, 3}, {0, 0, 0, 0, 1, 0});
    const FunctionPtr sparse = OneHotOp(indices, 3, true, Axis(0));
    EXPECT_TRUE(bench.Evaluate(sparse)->IsSparse());
    Check(bench, {{Times(bench.Weights({1, 3}, {4, 5, 6}), sparse), {1, 2}, {6, 0}}});
}

TEST(FreeDimensions, TakeANewSizeOnEachCall) {
    const Variable x = InputVariable({kFree}, DataType::Double, L"x", BatchAxis());
    const FunctionPtr y = Slice(x, Axes{Axis(0)}, {1}, {0}, Indices{2}, L"odd");
    const auto evaluate = [&](const Numbers& numbers) {
        Values outputs = {{y, nullptr}};
        y->Evaluate({{x, std::make_shared<Value>(Array({numbers.size()}, numbers))}}, outputs, TestedDevice());
        return NumbersOf(outputs.at(y));
    };
    ExpectNear(evaluate({1, 2, 3, 4}), {2, 4});
    ExpectNear(evaluate({1, 2, 3, 4, 5, 6, 7}), {2, 4, 6});
    ExpectThrows([&] { evaluate({1}); }, {"Slice 'odd'", "at least"});
}

TEST(ShapeOps, RefuseBadArguments) {
    const Variable x = InputVariable({3, 2}, DataType::Float, L"x");
    ExpectThrows([&] { Reshape(x, {4}); }, {"Reshape", "'x'", "[4]"});
    ExpectThrows([&] { Slice(x, Axis(0), 1, 4); }, {"Slice", "outside axis 0"});
    ExpectThrows([&] { Slice(x, Axes{Axis(0)}, {0}, {2}, Indices{0}); }, {"Slice", "stride"});
    ExpectThrows([&] { Transpose(x, {Axis(0), Axis(0)}); }, {"each axis"});
    ExpectThrows([&] { ReduceSum(x, Axis(2)); }, {"no axis 2", "'x'"});
    ExpectThrows([&] { ReduceSum(x, Axis::DefaultBatchAxis()); }, {"'x'", "batch axis alone"});
}

}  // namespace
}  // namespace CNTK::test
