#include <cmath>
#include <numbers>

#include "support/testing.h"

namespace CNTK::test {
namespace {

using std::numbers::e;
using std::numbers::ln2;
using std::numbers::pi;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct UnaryCase {
    FunctionPtr (*op)(const Variable&, const std::wstring&);
    Numbers operand, expected;
    double low = -1, high = 1;  // Where its gradient is checked.
};

const std::vector<UnaryCase> kUnaryCases = {
    {Negate, {2, -3}, {-2, 3}},
    {Abs, {2, -3}, {2, 3}},
    {Square, {2, -3}, {4, 9}},
    {Reciprocal, {4, 0}, {0.25, 0}, 1, 2},
    {Sqrt, {9, -1}, {3, 0}, 1, 2},
    {Exp, {0, 1, -kInfinity}, {1, e, 0}},
    {Log, {e, 0, -1}, {1, -85.1, -85.1}, 1, 2},
    {Floor, {1.5, -1.5}, {1, -2}},
    {Ceil, {1.5, -1.5}, {2, -1}},
    {Round, {2.5, -2.5}, {3, -2}},
    {Sin, {pi / 6}, {0.5}},
    {Cos, {pi / 3}, {0.5}},
    {Tan, {pi / 4}, {1}},
    {Asin, {0.5}, {pi / 6}},
    {Acos, {0.5}, {pi / 3}},
    {Atan, {1}, {pi / 4}},
    {Sinh, {ln2}, {0.75}},
    {Cosh, {ln2}, {1.25}},
    {Tanh, {ln2, 1000, -1000}, {0.6, 1, -1}},
    {Asinh, {0.75}, {ln2}},
    {Atanh, {0.6}, {ln2}},
    {Sigmoid, {ln2, 1000, -1000}, {2.0 / 3, 1, 0}},
    {ReLU, {2, -3}, {2, 0}},
    {ELU, {2, -ln2}, {2, -0.5}},
    {Softplus, {0, 1000, -1000}, {ln2, 1000, 0}},
    {Softsign, {3, -1}, {0.75, -0.5}},
    {ElementNot, {2, 0, -1}, {0, 1, 1}},
    {ZerosLike, {2, -3}, {0, 0}},
    {OnesLike, {2, -3}, {1, 1}},
};

TEST(UnaryOps, ValuesAndGradients) {
    for (const UnaryCase& row : kUnaryCases) {
        Bench doubles, floats(DataType::Float);
        const FunctionPtr y = row.op(doubles.RandomBatch({5}, 2, row.low, row.high), L"");
        SCOPED_TRACE(y->RootFunction()->OpName());
        doubles.ExpectGradientsMatchFiniteDifferences(y);
        for (Bench* bench : {&doubles, &floats})
            bench->ExpectValues(row.op(bench->Batch({1}, row.operand), L""), {1}, row.expected);
    }
}

struct BinaryCase {
    FunctionPtr (*op)(const Variable&, const Variable&, const std::wstring&);
    Numbers left, right, expected;
};

const std::vector<BinaryCase> kBinaryCases = {
    {Plus, {1, 2}, {10, 20}, {11, 22}},
    {Minus, {1, 2}, {10, 20}, {-9, -18}},
    {ElementTimes, {1, 2}, {10, 20}, {10, 40}},
    {ElementDivide, {1, 2}, {4, 0}, {0.25, 0}},
    {Pow, {2, -2, 0, 0}, {3, 3, -1, 0}, {8, -8, 0, 1}},
    {LogAddExp, {0, 1000, -kInfinity}, {0, 0, -kInfinity}, {ln2, 1000, -kInfinity}},
    {ElementMax, {1, 5}, {3, 2}, {3, 5}},
    {ElementMin, {1, 5}, {3, 2}, {1, 2}},
    {Equal, {1, 2, 3}, {2, 2, 2}, {0, 1, 0}},
    {NotEqual, {1, 2, 3}, {2, 2, 2}, {1, 0, 1}},
    {Less, {1, 2, 3}, {2, 2, 2}, {1, 0, 0}},
    {LessEqual, {1, 2, 3}, {2, 2, 2}, {1, 1, 0}},
    {Greater, {1, 2, 3}, {2, 2, 2}, {0, 0, 1}},
    {GreaterEqual, {1, 2, 3}, {2, 2, 2}, {0, 1, 1}},
    {ElementAnd, {1, 1, -1}, {2, 0, 0}, {1, 0, 0}},
    {ElementOr, {1, 1, -1}, {2, 0, 0}, {1, 1, 0}},
    {ElementXor, {1, 1, -1}, {2, 0, 0}, {0, 1, 0}},
    {PReLU, {0.5, 0.5}, {4, -4}, {4, -2}},
};

TEST(BinaryOps, ValuesAndBroadcastGradients) {
    for (const BinaryCase& row : kBinaryCases) {
        Bench bench;
        const FunctionPtr y = row.op(bench.RandomBatch({3, 1}, 2, 0.5, 2), bench.RandomWeights({1, 2}, 0.5, 2), L"");
        SCOPED_TRACE(y->RootFunction()->OpName());
        bench.ExpectGradientsMatchFiniteDifferences(y);
        bench.ExpectValues(row.op(bench.Batch({1}, row.left), bench.Batch({1}, row.right), L""), {1}, row.expected);
    }
}

TEST(Activations, WithArguments) {
    Bench bench;
    const Variable x = bench.Batch({2}, {1.5, -ln2});
    const std::vector<std::pair<FunctionPtr, Numbers>> cases = {
        {LeakyReLU(x, 0.5), {1.5, -ln2 / 2}},
        {ELU(x, 3.0), {1.5, -1.5}},
        {SELU(x, 2, 3), {3, -3}},
        {HardSigmoid(x, 0.5f, 0.5f), {1, 0.5 - ln2 / 2}},
        {Clip(x, bench.Scalar(-1), bench.Scalar(1)), {1, -ln2}},
        {ElementSelect(bench.Fixed({2}, {-1, 0}), x, -x), {1.5, ln2}},
        {Sum({x, x, bench.Scalar(1)}), {4, 1 - 2 * ln2}},
        {Mean({x, bench.Scalar(0.5)}), {1, 0.25 - ln2 / 2}},
        {Alias(x), {1.5, -ln2}},
    };
    for (const auto& [y, expected] : cases) {
        SCOPED_TRACE(y->RootFunction()->OpName());
        bench.ExpectValues(y, {2}, expected);
        bench.ExpectGradientsMatchFiniteDifferences(y);
    }
}

TEST(Gradients, AtKinksAndThroughEstimators) {
    Bench bench;
    const Variable x = bench.Batch({3}, {0, 1, 2});
    ExpectNear(bench.Gradient(ReLU(x), x), {0, 1, 1});
    ExpectNear(bench.Gradient(Abs(x), x), {0, 1, 1});
    ExpectNear(bench.Gradient(ELU(x), x), {1, 1, 1});
    ExpectNear(bench.Gradient(Clip(x, bench.Scalar(0), bench.Scalar(1)), x), {1, 1, 0});
    ExpectNear(bench.Gradient(ElementMax(x, bench.Scalar(1), L""), x), {0, 0, 1});
    ExpectNear(bench.Gradient(ElementTimes(StopGradient(x), x), x), {0, 1, 2});
    ExpectNear(bench.Gradient(StraightThrough(x), x), {1, 1, 0});
    bench.ExpectValues(StraightThrough(x), {3}, {-1, 1, 1});
}

TEST(Broadcasting, AlignsAxisZero) {
    Bench bench;
    bench.ExpectValues(bench.Batch({2}, {1, 2}) + bench.Fixed({2, 2}, {10, 20, 30, 40}), {2, 2}, {11, 22, 31, 42});
    const Variable image = InputVariable({3, 4}, DataType::Float, L"image"),
                   bias = InputVariable({4}, DataType::Float, L"bias");
    ExpectThrows([&] { Plus(image, bias, L"sum"); }, {"Plus 'sum'", "'image' [3 x 4]", "'bias' [4]"});
}

TEST(Types, ConstantsConvertButInputsDoNot) {
    Bench bench;
    bench.ExpectValues(bench.Batch({1}, {1 + 1e-10}) - Constant::Scalar(1.0f), {1}, {1e-10}, 1e-15);
    bench.ExpectValues(ElementDivide(bench.Batch({1}, {1}), Constant::Scalar(3.0f)), {1}, {1.0 / 3}, 1e-15);
    ExpectThrows([&] { Plus(InputVariable({1}, DataType::Float, L"a"), InputVariable({1}, DataType::Double, L"b")); },
                 {"'a'", "Float", "'b'", "Double"});
}

TEST(Types, HalfIsRoundedAsItLeavesTheGraph) {
    Bench bench(DataType::Float16);
    const Variable x = bench.Batch({2}, {2048, 300});
    bench.ExpectValues(x + bench.Scalar(1), {2}, {2048, 301});
    bench.ExpectValues(Square(x), {2}, {kInfinity, kInfinity});
    ExpectNear(bench.Gradient(Square(x), x), {4096, 600});
}

}  // namespace
}  // namespace CNTK::test
