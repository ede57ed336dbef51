// Small graphs of the kinds that CNTK's users write most, each in float and in double.
#include <cmath>

#include "ops/op_tables.h"

namespace CNTK::test {
namespace {

using std::exp, std::log;

struct EverydayGraphs : testing::TestWithParam<DataType> {
    Bench b{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(, EverydayGraphs, testing::Values(DataType::Float, DataType::Double),
                         [](const auto& instance) { return DataTypeName(instance.param); });

// ---- Elementwise ----

TEST_P(EverydayGraphs, BinaryOpTakesAConstantOnEitherSide) {
    const Variable x = b.Batch({2}, {2, -3}), y = b.Batch({2}, {5, 7});
    const Variable both = ElementTimes(x, y), left = ElementTimes(x, b.Fixed({2}, {5, 7})),
                   right = ElementTimes(b.Fixed({2}, {2, -3}), y);
    for (const Variable& product : {both, left, right}) b.ExpectValues(product, {2}, {10, -21});
    for (const Variable& product : {both, left}) ExpectNear(b.Gradient(product, x), {5, 7});
    for (const Variable& product : {both, right}) ExpectNear(b.Gradient(product, y), {2, -3});
}

TEST_P(EverydayGraphs, UnaryOpOnOneStep) {
    const Variable x = b.Steps({2}, {{4, -1}});
    b.ExpectValues(-x, {2}, {-4, 1});
    ExpectNear(b.Gradient(-x, x), {-1, -1});
}

TEST_P(EverydayGraphs, RaggedSequencesAddStepByStep) {
    const Variable x = b.Steps({1}, {{1}, {2, 3, 4}}), y = b.Steps({1}, {{10}, {20, 30, 40}});
    EXPECT_EQ(SequencesOf(b.Evaluate(x + y)), (Sequences{{11}, {22, 33, 44}}));
    for (const Variable& leaf : {x, y}) ExpectNear(b.Gradient(x + y, leaf), {1, 1, 1, 1});
}

TEST_P(EverydayGraphs, CombineGivesEveryOutputInOnePass) {
    const Variable x = b.Batch({2}, {6, 1}), y = b.Batch({2}, {2, 5});
    const FunctionPtr all = Combine({x + y, x - y, TransposeTimes(x, y)});
    Values outputs;
    for (const Variable& output : all->Outputs()) outputs[output] = nullptr;
    all->Evaluate(b.arguments, outputs, TestedDevice());
    const Sequences expected = {{8, 6}, {4, -4}, {17}};
    for (size_t i = 0; i < expected.size(); ++i) ExpectNear(NumbersOf(outputs.at(all->Outputs()[i])), expected[i]);
}

// ---- Shapes ----

TEST_P(EverydayGraphs, ReshapeKeepsTheOrderOfValuesAndGradients) {
    const Variable fixed = b.Batch({4, 2}, Counting(8)), free = OpenBatch(b, {kFree, kFree}, {4, 2}, Counting(8));
    for (const Variable& x : {fixed, free}) {
        for (const NDShape& shape : {NDShape{2, 4}, NDShape{kInferred, 4}, NDShape{2, kInferred}}) {
            const Variable y = ElementTimes(Reshape(x, shape), b.Fixed({2, 4}, Counting(8)));
            b.ExpectValues(y, {2, 4}, {1, 4, 9, 16, 25, 36, 49, 64});
            ExpectNear(b.Gradient(y, x), Counting(8));
        }
    }
}

TEST_P(EverydayGraphs, TwoReshapesAddTheirGradients) {
    const Variable x = b.Batch({4}, {1, 2, 3, 4}), y = Reshape(x, {2, 2}) + Reshape(x, {2, 2});
    b.ExpectValues(y, {2, 2}, {2, 4, 6, 8});
    ExpectNear(b.Gradient(y, x), {2, 2, 2, 2});
}

TEST_P(EverydayGraphs, SpliceJoinsAlongAnyAxis) {
    const Variable x = b.Batch({1, 2}, {1, 2}), y = b.Batch({1, 2}, {3, 4});
    const Variable open = OpenBatch(b, {kInferred, 2}, {1, 2}, {3, 4}), free = OpenBatch(b, {kFree, 2}, {1, 2}, {3, 4});
    b.ExpectValues(Splice({x, y}, Axis(0)), {2, 2}, {1, 3, 2, 4});
    b.ExpectValues(Splice({x, y}, Axis(-1)), {1, 4}, {1, 2, 3, 4});
    b.ExpectValues(Splice({x, y}, Axis(2)), {1, 2, 2}, {1, 2, 3, 4});
    for (const Variable& second : {y, open, free}) {
        const Variable joined = Splice({x, second}, Axis(0));
        ExpectNear(NumbersOf(b.Evaluate(joined)), {1, 3, 2, 4});
        for (const Variable& leaf : {x, second}) ExpectNear(b.Gradient(joined, leaf), {1, 1});
    }
}

TEST_P(EverydayGraphs, DepthToSpaceIsATransposeBetweenReshapes) {
    const Variable image = b.RandomBatch({3, 2, 18});
    const Variable moved = Transpose(Reshape(image, {3, 2, 2, 3, 3}), {Axis(3), Axis(0), Axis(4), Axis(1), Axis(2)});
    b.ExpectValues(DepthToSpace(image, 3), {9, 6, 2}, NumbersOf(b.Evaluate(moved)), 0);
}

TEST_P(EverydayGraphs, BlockCanBeSearchedAndRun) {
    const Variable x = b.Batch({4}, {1, 2, 3, 4}), inner = PlaceholderVariable();
    const FunctionPtr y = AsBlock(ElementTimes(Reshape(inner, {2, 2}), b.Fixed({2, 2}, {5, 6, 7, 8}), L"scale"),
                                  {{inner, x}}, L"Scaled", L"layer");
    const FunctionPtr block = y->FindByName(L"layer");
    ASSERT_NE(block, nullptr);
    EXPECT_TRUE(y->IsComposite() && block->IsPrimitive() && block->IsBlock());
    EXPECT_EQ(block->BlockArgumentsMapping().size(), 1);
    const FunctionPtr scale = block->BlockRoot()->FindByName(L"scale");
    ASSERT_NE(scale, nullptr);
    EXPECT_TRUE(scale->IsPrimitive());
    EXPECT_EQ(scale->Name(), L"scale");
    b.ExpectValues(y, {2, 2}, {5, 12, 21, 32});
    ExpectNear(b.Gradient(y, x), {5, 6, 7, 8});
}

// ---- Reductions over dynamic axes ----

struct Reduced {
    const wchar_t* reduction;
    Numbers values, gradient;
};

TEST_P(EverydayGraphs, ReducesOverTheBatch) {
    const Variable x = b.Batch({2}, {1, 4, 3, 2});
    const double first = exp(1) + exp(3), second = exp(4) + exp(2);
    for (const Reduced& row : std::vector<Reduced>{
             {L"Sum", {4, 6}, {1, 1, 1, 1}},
             {L"Mean", {2, 3}, {0.5, 0.5, 0.5, 0.5}},
             {L"Max", {3, 4}, {0, 1, 1, 0}},
             {L"Min", {1, 2}, {1, 0, 0, 1}},
             {L"Prod", {3, 8}, {3, 2, 1, 4}},
             {L"LogSum", {log(first), log(second)}, {exp(1) / first, exp(4) / second, exp(3) / first, exp(2) / second}},
         }) {
        SCOPED_TRACE(testing::Message() << row.reduction);
        const Variable y = Internal::ReduceElements(x, row.reduction, Axis::DefaultBatchAxis());
        EXPECT_TRUE(y.DynamicAxes().empty());
        b.ExpectValues(y, {2}, row.values);
        ExpectNear(b.Gradient(y, x), row.gradient);
    }
}

TEST_P(EverydayGraphs, ReducesStaticAndDynamicAxesTogether) {
    const Numbers numbers = {1, 4, 3, 2};
    const Axis batch = Axis::DefaultBatchAxis(), steps = Axis::OperandSequenceAxis();
    const std::vector<std::pair<Variable, std::vector<Axis>>> layouts = {
        {b.Batch({2}, numbers), {batch, Axis(0)}},
        {b.Steps({2}, {numbers}), {steps, Axis(0)}},
        {b.Steps({2}, {{1, 4}, {3, 2}}), {batch, steps, Axis(0)}},
    };
    const double total = exp(1) + exp(4) + exp(3) + exp(2);
    for (const Reduced& row : std::vector<Reduced>{
             {L"Sum", {10}, {1, 1, 1, 1}},
             {L"Mean", {2.5}, {0.25, 0.25, 0.25, 0.25}},
             {L"Max", {4}, {0, 1, 0, 0}},
             {L"Min", {1}, {1, 0, 0, 0}},
             {L"Prod", {24}, {24, 6, 8, 12}},
             {L"LogSum", {log(total)}, {exp(1) / total, exp(4) / total, exp(3) / total, exp(2) / total}},
         }) {
        SCOPED_TRACE(testing::Message() << row.reduction);
        for (const auto& [x, axes] : layouts) {
            const Variable y = Internal::ReduceElements(x, row.reduction, axes);
            ExpectNear(NumbersOf(b.Evaluate(y)), row.values);
            ExpectNear(b.Gradient(y, x), row.gradient);
        }
    }
}

// ---- Sequences ----

TEST_P(EverydayGraphs, BroadcastAsRepeatsASampleAlongItsSequence) {
    const Variable y = Sequence::BroadcastAs(b.Batch({1}, {7, 8, 9}), b.RandomSteps({1}, {2, 3, 1}));
    EXPECT_EQ(SequencesOf(b.Evaluate(y)), (Sequences{{7, 7}, {8, 8, 8}, {9}}));
}

TEST_P(EverydayGraphs, GathersUnderOneConditionShareAnAxis) {
    const Variable x = b.Steps({1}, {{1, 2}, {3}}), y = b.Steps({1}, {{10, 20}, {30}}), last = Sequence::IsLast(x);
    const Variable sum = Sequence::Gather(x, last) + Sequence::Gather(y, last);
    EXPECT_TRUE(sum.HasSequenceAxis());
    b.ExpectValues(sum, {1}, {22, 33});
}

TEST_P(EverydayGraphs, GathersOfOneStepNeedNoCommonCondition) {
    const auto lastOf = [](const Variable& x) {
        return Sequence::Gather(x, Sequence::IsLast(x), std::pair<size_t, int>(0, 1));
    };
    const Variable sum = lastOf(b.Steps({1}, {{1, 2}, {3}})) + lastOf(b.Steps({1}, {{10, 20}, {30}}));
    EXPECT_EQ(sum.DynamicAxes(), BatchAxis());
    b.ExpectValues(sum, {1}, {22, 33});
}

TEST_P(EverydayGraphs, SlicesASequenceOnItsOwnAxis) {
    const Variable x = b.Steps({1}, {{5, 6, 7, 8}}, Axis::NewUniqueDynamicAxis(L"time"));
    const struct {
        int begin, end;
        Numbers values, gradient;
    } rows[] = {{1, 3, {6, 7}, {0, 1, 1, 0}},
                {0, 1, {5}, {1, 0, 0, 0}},
                {-3, -1, {6, 7}, {0, 1, 1, 0}},
                {2, 0, {7, 8}, {0, 0, 1, 1}}};
    for (const auto& row : rows) {
        const Variable y = Sequence::Slice(x, row.begin, row.end);
        b.ExpectValues(y, {1}, row.values);
        ExpectNear(b.Gradient(y, x), row.gradient);
    }
}

TEST_P(EverydayGraphs, TwoSequenceSumsAddTheirGradients) {
    const Variable x = b.Steps({1}, {{1, 2, 3}, {7}}), y = Sequence::ReduceSum(x) + Sequence::ReduceSum(x);
    b.ExpectValues(y, {1}, {12, 14});
    ExpectNear(b.Gradient(y, x), {2, 2, 2, 2});
}

TEST_P(EverydayGraphs, SequenceSumLearnsItsAxesLater) {
    const FunctionPtr sum = Sequence::ReduceSum(PlaceholderVariable(NDShape{1}));
    b.ExpectValues(sum->ReplacePlaceholder(b.Steps({1}, {{1, 2, 3}, {7}})), {1}, {6, 7});
}

TEST_P(EverydayGraphs, FutureValueEndsInZeros) {
    b.ExpectValues(FutureValue(b.Steps({1, 2}, {Counting(6)})), {1, 2}, {3, 4, 5, 6, 0, 0});
}

// ---- Data types ----

TEST(EverydayTypes, EachElementTypeHasItsDataType) {
    EXPECT_EQ(AsDataType<float>(), DataType::Float);
    EXPECT_EQ(AsDataType<double>(), DataType::Double);
    EXPECT_EQ(AsDataType<std::int8_t>(), DataType::Int8);
    EXPECT_EQ(AsDataType<std::int16_t>(), DataType::Int16);
    for (const DataType type : {DataType::Float, DataType::Double, DataType::Int8, DataType::Int16}) {
        const Constant constant({2}, type, 3, TestedDevice());
        EXPECT_EQ(constant.Value()->GetDataType(), type);
        ExpectNear(NumbersOf(constant.Value()), {3, 3});
    }
}

}  // namespace
}  // namespace CNTK::test
