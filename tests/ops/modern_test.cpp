// The small operators that CNTK lacked, by hand.
#include <cmath>

#include "cntk/modern.h"
#include "cntk/operators.h"
#include "ops/every_operator.h"

namespace CNTK::test {
namespace {

Variable SixNumbers(Bench& b) { return b.Batch({2, 3}, Counting(6)); }
Variable Turned(Bench& b, const RotaryOptions& options) {
    const Variable x = b.Steps({4}, {{1, 2, 3, 4, 1, 0, 0, 2}});
    return RotaryEmbedding(x, Positions(x, Axis::OperandSequenceAxis()), options);
}
Variable Quarters(Bench& b) { return Log(b.Steps({2}, {{1, 3, 1, 3}, {1, 3}})); }

// clang-format off
TEST(ModernOperators, Values) {
    const double c = std::cos(1), s = std::sin(1), slowC = std::cos(0.1), slowS = std::sin(0.1), ln4 = std::log(4), ln3 = std::log(3);
    ExpectValueRows({
        {"erf",       [](Bench& b) { return Erf(b.Batch({3}, {0, 0.5, -30})); },      {3}, {0, 0.5204998778, -1}},
        {"gelu",      [](Bench& b) { return GELU(b.Batch({3}, {1, -1, 1e30})); },     {3}, {0.8413447461, -0.1586552539, 1e30}},
        {"tanh gelu", [](Bench& b) { return TanhGELU(b.Batch({3}, {1, -1, -1e30})); }, {3}, {0.8411919906, -0.1588080094, 0}},
        {"silu",      [](Bench& b) { return SiLU(b.Batch({2}, {1, -1000})); },        {2}, {0.7310585786, 0}},
        {"layer norm", [](Bench& b) { return LayerNormalization(b.Batch({2, 2}, {1, 7, 3, 7}), Axis(1), 3); }, {2, 2}, {-0.5, 0, 0.5, 0}},
        {"rms norm",  [](Bench& b) { return RMSNormalization(b.Batch({2}, {1, 7}), Axis(0), 0); }, {2}, {0.2, 1.4}},
        {"sums along an axis", [](Bench& b) { return CumulativeSum(SixNumbers(b), Axis(1)); }, {2, 3}, {1, 2, 4, 6, 9, 12}},
        {"sums along steps", [](Bench& b) { return CumulativeSum(b.Steps({}, {{1, 2, 3}, {4, 5}}), Axis::OperandSequenceAxis()); }, {}, {1, 3, 6, 4, 9}},
        {"static positions", [](Bench& b) { return Positions(SixNumbers(b), Axis(1)); }, {3}, {0, 1, 2}},
        {"steps", [](Bench& b) { return Positions(b.RandomSteps({2}), Axis::OperandSequenceAxis()); }, {}, {0, 1, 2, 0, 0, 1, 2, 3}},
        {"halves turn", [](Bench& b) { return Turned(b, {.base = 100}); }, {4}, {1, 2, 3, 4, c, -2 * slowS, s, 2 * slowC}},
        {"neighbours turn", [](Bench& b) { return Turned(b, {.base = 100, .interleaved = true}); }, {4}, {1, 2, 3, 4, c, s, -2 * slowS, 2 * slowC}},
        {"cross entropy", [](Bench& b) { return CrossEntropy(Quarters(b), b.Ids({{0, -100}, {1}})); }, {}, {ln4, 0, ln4 - ln3}},
        {"smoothed", [](Bench& b) { return CrossEntropy(Quarters(b), b.Ids({{0, 5}, {1}}), {5, 0.5}); }, {}, {ln4 - ln3 / 4, 0, ln4 - 3 * ln3 / 4}},
        {"masked class", [](Bench& b) { return CrossEntropy(b.Steps({2}, {{-INFINITY, 3}}), b.Ids({{1}})); }, {}, {0}},
        {"product", [](Bench& b) { return Einsum(L"ij,j", {SixNumbers(b), b.Weights({3}, {1, 0, -2})}); }, {2}, {-9, -10}},
        {"as in NumPy", [](Bench& b) { return Einsum(L"ij->i", {SixNumbers(b)}, EinsumOrder::LastAxisFirst); }, {3}, {3, 7, 11}},
        {"trace", [](Bench& b) { return Einsum(L"ii", {b.Batch({2, 2}, {1, 2, 3, 4})}); }, {}, {5}},
        {"a matrix each", [](Bench& b) { return BatchedTimes(b.Batch({1, 2, 3}, Counting(6)), b.Weights({2, 1, 3}, {1, 0, 0, 1, 1, 1})); }, {1, 1, 3}, {1, 4, 11}},
        {"formula", [](Bench& b) { const Variable x = b.Batch({2}, {1, 3}); return (2 * x - 1) / (1 + x) * x + 6 / x - x / 2.0 + (1 - x * 3); }, {2}, {4, -3.75}},
    });
}

TEST(ModernOperators, Refusals) {
    ExpectRefusalRows({
        {[](Bench& b) { return CrossEntropy(Quarters(b), b.Ids({{0, 2}, {1}})); }, {"CrossEntropy", "2"}},
        {[](Bench& b) { return CrossEntropy(Quarters(b), Quarters(b)); }, {"CrossEntropy", "one-hot"}},
        {[](Bench& b) { return CrossEntropyWithSoftmax(Quarters(b), b.Ids({{0, 1}, {1}})); }, {"must be one-hot"}},
        {[](Bench& b) { return Einsum(L"ij,ij", {SixNumbers(b), b.RandomWeights({3, 2})}); }, {"Einsum", "'i'"}},
        {[](Bench& b) { return Einsum(L"ij->k", {SixNumbers(b)}); }, {"Einsum", "'k'"}},
        {[](Bench& b) { return Einsum(L"ij,jk", {SixNumbers(b)}); }, {"Einsum", "2 terms"}},
        {[](Bench& b) { return RotaryEmbedding(b.RandomBatch({3}), b.Scalar(1)); }, {"RotaryEmbedding", "even"}},
        {[](Bench& b) { return Times(b.RandomWeights({6, 4}), b.RandomBatch({6})); }, {"Times", "reverse"}},
    });
}
// clang-format on

TEST(ModernOperators, SumsGoOnInAContinuedSequence) {
    Bench b;
    const Variable x = b.Steps({}, {{1, 2}});
    const FunctionPtr sums = CumulativeSum(x, Axis::OperandSequenceAxis());
    Values outputs = {{sums->Output(), nullptr}};
    sums->Evaluate(b.arguments, outputs, TestedDevice());
    outputs.begin()->second = nullptr;
    sums->Evaluate({{x, b.Padded({}, {{3, 4}}, {false})}}, outputs, TestedDevice());
    EXPECT_EQ(NumbersOf(outputs.begin()->second), (Numbers{6, 10}));
}

TEST(EveryOperator, GivesTheSameWhenLoaded) {
    for (const OperatorRow& row : EveryOperator()) {
        SCOPED_TRACE(row.text);
        RowOperands b(DataType::Float);
        const Variable y = row.build(b);
        const FunctionPtr loaded = Reloaded(Combine({y}));
        EXPECT_EQ(NumbersOf(b.Evaluate(loaded)), NumbersOf(b.Evaluate(y)));
    }
}

TEST(OneHotOrDense, ABracedSizeWithRealNumbersIsDense) {
    const ValuePtr value = Value::CreateBatch<float>({2}, {1.0F, 0.0F}, Cpu());
    EXPECT_FALSE(value->IsSparse());
    EXPECT_EQ(NumbersOf(value), (Numbers{1, 0}));
}

}  // namespace
}  // namespace CNTK::test
