#include "support/testing.h"

namespace CNTK::test {
namespace {

TEST(Times, Values) {
    Bench bench;
    const Parameter matrix = bench.Weights({2, 2}, {1, 2, 3, 4});
    const Variable x = bench.Batch({2}, {1, 10, 0, -1});
    bench.ExpectValues(Times(matrix, x), {2}, {31, 42, -3, -4});
    bench.ExpectValues(TransposeTimes(matrix, x), {2}, {21, 43, -2, -4});
    bench.ExpectValues(TransposeTimes(x, x), {1}, {101, 1});
    bench.ExpectValues(Times(x, x), {2, 2}, {1, 10, 10, 100, 0, 0, 0, 1});
}

TEST(Times, ShapesAndGradients) {
    struct Case {
        NDShape left, right;
        size_t outputRank;
        NDShape product;
    };
    const std::vector<Case> cases = {
        {{3, 2}, {2}, 1, {3}},       {{3, 2}, {2, 4}, 1, {3, 4}},
        {{3, 2, 2}, {2, 2}, 1, {3}}, {{3, 2, 2}, {2, 2}, 2, {3, 2, 2}},
        {{1, 3}, {3, 2}, 1, {1, 2}}, {{3}, {3}, 0, {}},
    };
    for (const Case& row : cases) {
        for (const int batched : {0, 1, 2, 3}) {
            Bench bench;
            const auto operand = [&](const NDShape& shape, int bit) {
                return (batched & bit) != 0 ? bench.RandomBatch(shape) : bench.RandomWeights(shape);
            };
            const FunctionPtr y = Times(operand(row.left, 1), operand(row.right, 2), row.outputRank);
            SCOPED_TRACE(y->AsString());
            EXPECT_EQ(y->Output().Shape(), row.product);
            bench.ExpectGradientsMatchFiniteDifferences(y);
        }
    }
}

TEST(Times, InfersItsWeights) {
    const Variable image = InputVariable({7, 7, 3}, DataType::Float);
    const Parameter grown({10, kInferred}, DataType::Float, 0.0), plain({10, kInferred}, DataType::Float, 0.0);
    EXPECT_EQ(Times(grown, image, 1, 0)->Output().Shape(), NDShape({10}));
    EXPECT_EQ(grown.Shape(), NDShape({10, 7, 7, 3}));
    EXPECT_EQ(Times(plain, image)->Output().Shape(), NDShape({10, 7, 3}));
    EXPECT_EQ(plain.Shape(), NDShape({10, 7}));
}

TEST(Times, NamesOperandsThatDoNotFit) {
    const Parameter weights({200, 784}, DataType::Float, 0.0, TestedDevice(), L"W");
    ExpectThrows([&] { Times(weights, InputVariable({28, 28}, DataType::Float, L"image"), L"hidden"); },
                 {"Times 'hidden'", "'W' [200 x 784]", "'image' [28 x 28]"});
}

TEST(Times, SumsOverTheSequence) {
    Bench bench;
    const FunctionPtr y = Times(bench.Steps({1, 1}, {{1, 2}, {3}}), bench.Steps({1}, {{10, 100}, {5}}), 1,
                                TimesReduceSequenceAxisWithoutInferredInputRank);
    bench.ExpectValues(y, {1}, {210, 15});
    bench.ExpectGradientsMatchFiniteDifferences(y);
}

// Sizes around the widths of vectors, patches and cache blocks, where an edge could be missed.
TEST(Times, AgreesWithTheReferenceAtEverySize) {
    std::mt19937 random(7);
    const auto size = [&] { return std::array<size_t, 10>{1, 2, 5, 7, 16, 17, 63, 65, 130, 401}[random() % 10]; };
    for (unsigned seed = 0; seed < 40; ++seed) {
        Bench bench(DataType::Float, seed);
        const size_t m = size(), k = size(), n = size() % 200;
        const Parameter weights = bench.RandomWeights({m, k}, -0.1, 0.1);
        const Variable x = bench.RandomBatch({k}, n), y = Tanh(Times(weights, x) + bench.RandomWeights({m}));
        SCOPED_TRACE(testing::Message() << m << " x " << k << " x " << n);
        const auto results = [&] {
            return Sequences{NumbersOf(bench.Evaluate(y)), bench.Gradient(y, weights), bench.Gradient(y, x)};
        };
        const Sequences fast = results();
        const UsingOptions reference({.referenceBackEnd = true});
        const Sequences plain = results();
        for (size_t i = 0; i < plain.size(); ++i) ExpectNear(fast[i], plain[i], 1e-4);
    }
}

TEST(Embedding, LooksUpColumnsAndHasABlockSparseGradient) {
    Bench bench;
    const Parameter table = bench.Weights({2, 4}, {1, 2, 3, 4, 5, 6, 7, 8});
    const FunctionPtr y = Times(table, bench.OneHotSteps(4, {{3, Value::OneHotSkip, 3}, {1}}));
    bench.ExpectValues(y, {2}, {7, 8, 0, 0, 7, 8, 3, 4});
    Values gradients = {{table, nullptr}};
    y->Gradients(bench.arguments, gradients, TestedDevice());
    EXPECT_EQ(gradients.at(table)->GetStorageFormat(), StorageFormat::SparseBlockCol);
    ExpectNear(NumbersOf(gradients.at(table)), {0, 0, 1, 1, 0, 0, 2, 2});
    bench.ExpectGradientsMatchFiniteDifferences(TransposeTimes(table, y));
}

TEST(Embedding, NeverDensifiesItsWords) {
    // Dense, these words would take 8 GB.
    constexpr size_t kWords = 1'000'000;
    Bench bench(DataType::Float);
    const Parameter table({1, kWords}, DataType::Float, 2.0);
    const Variable words = bench.OneHotSteps(kWords, {std::vector<size_t>(2000, kWords - 1)});
    const FunctionPtr y = ReduceSum(Times(table, Sequence::Slice(words, 1, 0)), Axis::AllAxes());
    const size_t before = AllocatedBytes();
    Values outputs = {{y, nullptr}}, gradients = {{table, nullptr}};
    y->Gradients(bench.arguments, gradients, outputs, TestedDevice());
    EXPECT_EQ(outputs.at(y)->AsScalar<float>(), 3998);
    EXPECT_LT(AllocatedBytes() - before, 20 * kWords);
}

TEST(Times, SumsAlongTheFirstOfTwoDynamicAxesWhateverTheirKinds) {
    Bench bench;
    const Variable x = bench.Feed(InputVariable({1}, bench.type, L"", {Axis(L"steps"), Axis(L"ordered batch")}),
                                  bench.Padded({1}, {{1, 2}, {3}}));
    bench.ExpectValues(Times(x, x, 0, TimesReduceSequenceAxisWithoutInferredInputRank), {}, {5, 9});
}

TEST(TransposeTimes, TakesASparseLeftOperand) {
    Bench bench;
    const Variable words = bench.OneHotSteps(3, {{2, 0}, {1}});
    const Variable pairs = OneHotOp(bench.GivenBatch({2}, {2, 0, 1, 1}), 3, true, Axis(0));
    const Parameter table = bench.Weights({3, 2}, {1, 2, 3, 4, 5, 6});
    bench.ExpectValues(TransposeTimes(words, table), {1, 2}, {3, 6, 1, 4, 2, 5});
    bench.ExpectValues(TransposeTimes(pairs, table), {2, 2}, {3, 1, 6, 4, 2, 2, 5, 5});
    bench.ExpectGradientsMatchFiniteDifferences(Square(TransposeTimes(pairs, table)));
}

}  // namespace
}  // namespace CNTK::test
