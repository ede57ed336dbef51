// The gradient rule of each kind of instruction, against hand-worked answers.
#include <cmath>

#include "ir/differentiate.h"
#include "ir/sparse.h"
#include "programs.h"

namespace CNTK::ir::test {
namespace {

class Gradients : public ProgramTest {
public:
    std::vector<Value> Of(const Value& y, const Numbers& dy, const std::vector<Value>& leaves) {
        const ir::Value seed = Input(y.Dims(), dy);
        program.origin.phase = Phase::Backward;
        return Differentiate(program, {{y, seed}}, leaves);
    }

    void Expect(const Value& y, const Numbers& dy, const std::vector<Value>& leaves,
                const std::vector<Numbers>& expected) {
        const std::vector<Value> gradients = Of(y, dy, leaves);
        for (size_t i = 0; i < leaves.size(); ++i) ExpectValue(gradients[i], expected[i]);
        program.origin.phase = Phase::Forward;
    }

    const Value x = Input({2, 3}, {1, 2, 0, 4, 5, 5});
};

TEST_F(Gradients, OfViews) {
    Expect(Reshape(x, {6}), {1, 2, 3, 4, 5, 6}, {x}, {{1, 2, 3, 4, 5, 6}});
    Expect(SwapAxes(x, 0, 1), {1, 2, 3, 4, 5, 6}, {x}, {{1, 4, 2, 5, 3, 6}});
    Expect(Slice(x, 1, 1, 1), {1, 2}, {x}, {{0, 0, 1, 2, 0, 0}});
    Expect(Slice(x, 1, 2, 2, -2), {1, 2, 3, 4}, {x}, {{3, 4, 0, 0, 1, 2}});
    const Value column = Input({2, 1}, {0, 0});
    Expect(Broadcast(column, {2, 3}), {1, 2, 3, 4, 5, 6}, {column}, {{9, 12}});
    Expect(Concat({column, x}, 1), {1, 2, 3, 4, 5, 6, 7, 8}, {column, x}, {{1, 2}, {3, 4, 5, 6, 7, 8}});
}

TEST_F(Gradients, OfSlicesSideBySideAreJoinedAndNotAdded) {
    const Value y = Concat({Slice(x, 1, 1, 2), Slice(x, 1, 0, 1)}, 1);
    Expect(y, {1, 2, 3, 4, 5, 6}, {x}, {{5, 6, 1, 2, 3, 4}});
    EXPECT_EQ(Kernels(), Lines{});
}

TEST_F(Gradients, OfMapsAndSums) {
    Expect(Sum(x * x, {1}), {1, 10}, {x}, {{2, 40, 0, 80, 10, 100}});
    Expect(Convert(Convert(x, Element::Float), Element::Double), {1, 2, 3, 4, 5, 6}, {x}, {{1, 2, 3, 4, 5, 6}});
    Expect(Less(x, 3), {1, 1, 1, 1, 1, 1}, {x}, {{0, 0, 0, 0, 0, 0}});
}

TEST_F(Gradients, OfReductions) {
    Expect(Reduce(Reduction::Max, x, {0}), {1, 2, 3}, {x}, {{0, 1, 0, 2, 3, 3}});
    Expect(Reduce(Reduction::Product, x, {0}), {1, 1, 1}, {x}, {{2, 1, 4, 0, 5, 5}});
    Expect(Reduce(Reduction::ArgMax, x, {0}), {1, 1, 1}, {x}, {{0, 0, 0, 0, 0, 0}});
    const Value logits = Vector({0, std::log(3)});
    Expect(Reduce(Reduction::LogSumExp, logits, {0}), {4}, {logits}, {{1, 3}});
}

TEST_F(Gradients, OfProducts) {
    const Value a = Input({2, 2, 1}, {1, 2, 3, 4}), b = Input({2, 1, 2}, {1, 0, 5, 6});
    Expect(MatMul(a, b), {1, 0, 0, 1}, {a, b}, {{1, 5, 0, 6}, {1, 3, 2, 4}});
    // One value as both operands: the first element of the square is a00 a00 + a01 a10.
    Expect(MatMul(a, a), {1, 0, 0, 0}, {a}, {{2, 3, 2, 0}});
}

TEST_F(Gradients, OfWindows) {
    const Value image = Input({3, 1, 1}, {1, 3, 2}), filter = Input({2, 1, 1}, {10, 100});
    Expect(Convolve({{}, {1}, {1}}, image, filter, {0}, {2, 1, 1}), {1, 2}, {image, filter}, {{10, 120, 200}, {7, 7}});
    Expect(Pool({PoolOp::Kind::Max, {1}}, image, {0}, {2}, {2, 1, 1}), {1, 2}, {image}, {{0, 3, 0}});
    Expect(Pool({PoolOp::Kind::Average, {1}}, image, {0}, {2}, {2, 1, 1}), {2, 4}, {image}, {{1, 3, 2}});
}

TEST_F(Gradients, OfMovedColumns) {
    Expect(Gather(x, Indices({2, -1, 2})), {1, 2, 3, 4, 5, 6}, {x}, {{0, 0, 0, 0, 6, 8}});
    const Value base = Input({2, 2}, {0, 0, 0, 0}), weights = Vector({10, 100});
    Expect(Scatter(ScatterOp::Kind::Add, base, x, Indices({1, 0}), Indices({0, 2}), weights), {1, 2, 3, 4}, {base, x},
           {{1, 2, 3, 4}, {30, 40, 0, 0, 100, 200}});
}

TEST_F(Gradients, OfARecurrenceRunTheOtherWay) {
    // h = 2 h before + steps, on the rows b0 a0 b1 a1 b2.
    const Value layout = Layout({2, 3}), steps = Rows(layout, {0, 0, 0, 0, 0}), start = Rows(layout, {0, 0, 0, 0, 0});
    const Value before = OpenShift(start, layout, 1), h = before * 2 + steps;
    CloseShift(before, h);
    Expect(h, {1, 1, 1, 1, 1}, {steps, start}, {{7, 3, 3, 1, 1}, {14, 6, 0, 0, 0}});
}

TEST_F(Gradients, FollowCustomRules) {
    const Value v = Vector({3});
    Expect(StopGradient(v * v) + v, {1}, {v}, {{1}});
    Expect(WithGradient(v * v, {v}, [](const Value& dy) { return std::vector{dy * 100}; }), {2}, {v}, {{200}});
}

TEST_F(Gradients, OfASparseProductStayInBlocksOfColumns) {
    const Sparse words{{3, 2}, Vector({1, 10}), Indices({2, 2}), Indices({0, 1})};
    const std::optional<ColumnBlocks> gradient = AsColumnBlocks(Of(SparseProduct(x, words), {1, 2, 3, 4}, {x})[0]);
    ASSERT_TRUE(gradient);
    ExpectValue(gradient->columns, {2});
    ExpectValue(gradient->blocks, {31, 42});
}

}  // namespace
}  // namespace CNTK::ir::test
