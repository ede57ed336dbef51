#include <cmath>
#include <numeric>

#include "ops/op_tables.h"

namespace CNTK::test {
namespace {

using enum PaddingMode;

Variable Counted(Bench& b, const NDShape& shape) { return b.Batch(shape, Counting(shape.TotalSize())); }
Variable PositionsOf(const FunctionPtr& topK) { return topK->Outputs()[1]; }
Variable Largest(const FunctionPtr& topK) { return topK->Outputs()[0]; }

TEST(Reshaping, Values) {
    const Numbers six = Counting(6);
    ExpectValueRows({
        {"squeeze all", [](Bench& b) { return Squeeze(Counted(b, {1, 2, 1, 3})); }, {2, 3}, six},
        {"squeeze one", [](Bench& b) { return Squeeze(Counted(b, {1, 6, 1}), std::vector{Axis(-1)}); }, {1, 6}, six},
        {"squeeze a free axis",
         [&](Bench& b) { return Squeeze(OpenBatch(b, {kFree, 6}, {1, 6}, six), std::vector{Axis(0)}); },
         {6},
         six},
        {"expand before the last", [](Bench& b) { return ExpandDims(Counted(b, {2, 3}), Axis(-1)); }, {2, 1, 3}, six},
        {"expand at the end", [](Bench& b) { return ExpandDims(Counted(b, {2, 3}), Axis(2)); }, {2, 3, 1}, six},
        {"unsqueeze",
         [](Bench& b) { return Internal::Unsqueeze(Counted(b, {2, 3}), {Axis(-1), Axis(1)}); },
         {2, 1, 3, 1},
         six},
        {"flatten to a column", [](Bench& b) { return Flatten(Counted(b, {2, 3})); }, {6, 1}, six},
        {"flatten to a row", [](Bench& b) { return Flatten(Counted(b, {2, 3}), Axis(0)); }, {1, 6}, six},
        {"flatten from the end", [](Bench& b) { return Flatten(Counted(b, {1, 2, 3}), Axis(-2)); }, {2, 3}, six},
        {"flatten free axes",
         [&](Bench& b) { return Flatten(OpenBatch(b, {kFree, 1, kFree}, {2, 1, 3}, six), Axis(1)); },
         {kFree, kFree},
         six},
        {"depth to space",
         [](Bench& b) { return DepthToSpace(Counted(b, {2, 1, 4}), 2); },
         {4, 2, 1},
         {1, 3, 2, 4, 5, 7, 6, 8}},
        {"the output's channels vary fastest in the depth",
         [](Bench& b) { return DepthToSpace(Counted(b, {1, 1, 8}), 2); },
         {2, 2, 2},
         {1, 3, 5, 7, 2, 4, 6, 8}},
        {"space to depth",
         [](Bench& b) { return SpaceToDepth(Counted(b, {4, 2, 1}), 2); },
         {2, 1, 4},
         {1, 3, 2, 4, 5, 7, 6, 8}},
        {"there and back",
         [](Bench& b) { return SpaceToDepth(DepthToSpace(Counted(b, {2, 3, 18}), 3), 3); },
         {2, 3, 18},
         Counting(108)},
        {"an image of any size",
         [](Bench& b) { return DepthToSpace(OpenBatch(b, {kFree, kFree, 4}, {2, 1, 4}, Counting(8)), 2); },
         {kFree, kFree, 1},
         {1, 3, 2, 4, 5, 7, 6, 8}},
    });
}

TEST(Reshaping, BadArguments) {
    ExpectRefusalRows({
        {[](Bench& b) { return Squeeze(Counted(b, {2, 1}), std::vector{Axis(0)}); }, {"Squeeze", "axis 0", "size 1"}},
        {[](Bench& b) { return Squeeze(OpenBatch(b, {kFree}, {2}, {1, 2}), std::vector{Axis(0)}); },
         {"Squeeze", "axis 0"}},
        {[](Bench& b) { return ExpandDims(Counted(b, {2}), Axis(2)); }, {"ExpandDims", "no axis 2"}},
        {[](Bench& b) { return Flatten(Counted(b, {2}), Axis(2)); }, {"Flatten", "no axis 2"}},
        {[](Bench& b) { return Internal::Unsqueeze(Counted(b, {2}), {Axis(0), Axis(-3)}); },
         {"Unsqueeze", "different axes"}},
        {[](Bench& b) { return DepthToSpace(Counted(b, {2, 2, 3}), 2); }, {"DepthToSpace", "3 elements"}},
        {[](Bench& b) { return DepthToSpace(Counted(b, {2, 2, 4}), 0); }, {"DepthToSpace", "block size"}},
        {[](Bench& b) { return SpaceToDepth(Counted(b, {2, 2}), 2); }, {"SpaceToDepth", "channels"}},
    });
}

TEST(Padding, Values) {
    ExpectValueRows({
        {"constant",
         [](Bench& b) { return Pad(Counted(b, {2, 1}), CONSTANTPAD, {1, 0}, {0, 1}, 7); },
         {3, 2},
         {7, 1, 2, 7, 7, 7}},
        {"reflect", [](Bench& b) { return Pad(Counted(b, {3}), REFLECTPAD, {2}, {1}); }, {6}, {3, 2, 1, 2, 3, 2}},
        {"symmetric", [](Bench& b) { return Pad(Counted(b, {2}), SYMMETRICPAD, {1}, {2}); }, {5}, {1, 1, 2, 2, 1}},
        {"corners mirror twice",
         [](Bench& b) { return Pad(Counted(b, {2, 2}), REFLECTPAD, {1, 0}, {0, 1}); },
         {3, 3},
         {2, 1, 2, 4, 3, 4, 2, 1, 2}},
        {"nothing to reflect", [](Bench& b) { return Pad(Counted(b, {1}), REFLECTPAD, {0}, {0}); }, {1}, {1}},
        {"a free axis",
         [](Bench& b) { return Pad(OpenBatch(b, {kFree}, {3}, {1, 2, 3}), REFLECTPAD, {0}, {2}); },
         {kFree},
         {1, 2, 3, 2, 1}},
    });
}

TEST(Padding, BadArguments) {
    ExpectRefusalRows({
        {[](Bench& b) { return Pad(Counted(b, {3}), REFLECTPAD, {3}, {0}); }, {"Pad", "margin of 3"}},
        {[](Bench& b) { return Pad(Counted(b, {3}), SYMMETRICPAD, {0}, {4}); }, {"margin of 4"}},
        {[](Bench& b) { return Pad(Counted(b, {3}), CONSTANTPAD, {SIZE_MAX}, {0}); }, {"too wide"}},
        {[](Bench& b) { return Pad(OpenBatch(b, {kFree}, {2}, {1, 2}), REFLECTPAD, {2}, {0}); }, {"mirrored axis"}},
        {[](Bench& b) { return Pad(Counted(b, {3, 2}), CONSTANTPAD, {1}, {1}); }, {"each axis"}},
        {[](Bench& b) {
             return WithRootAttribute(Pad(Counted(b, {3}), CONSTANTPAD, {1}, {1}), L"paddingMode", size_t{3});
         },
         {"mode 3"}},
    });
}

TEST(Picking, Values) {
    const auto table = [](Bench& b, const NDShape& shape) { return b.Weights(shape, Counting(shape.TotalSize())); };
    ExpectValueRows({
        {"columns, without fractions",
         [&](Bench& b) { return GatherOp(b.Batch({2}, {2, 0, 1.9, 2}), table(b, {2, 3})); },
         {2, 2},
         {5, 6, 1, 2, 3, 4, 5, 6}},
        {"ragged indices",
         [&](Bench& b) { return GatherOp(b.Steps({}, {{1}, {2, 0}}), table(b, {3})); },
         {},
         {2, 3, 1}},
        {"a table per sample",
         [](Bench& b) { return GatherOp(b.Batch({}, {2, 0}), b.Batch({3}, Counting(6))); },
         {},
         {3, 4}},
        {"the same indices in each",
         [](Bench& b) { return GatherOp(b.Fixed({2}, {2, 0}), b.Batch({3}, Counting(6))); },
         {2},
         {3, 1, 6, 4}},
        {"rows",
         [&](Bench& b) { return GatherOp(b.Batch({2}, {2, 0}), table(b, {3, 2}), Axis(0)); },
         {2, 2},
         {3, 1, 6, 4}},
        {"one index drops the axis",
         [&](Bench& b) { return GatherOp(b.Batch({}, {1}), table(b, {2, 2, 3}), Axis(0)); },
         {2, 3},
         {2, 4, 6, 8, 10, 12}},
        {"a matrix of indices takes the axis's place",
         [&](Bench& b) { return GatherOp(b.Batch({1, 2}, {2, 0}), table(b, {2, 3, 2}), Axis(1)); },
         {2, 1, 2, 2},
         {5, 6, 1, 2, 11, 12, 7, 8}},
        {"the largest, falling",
         [](Bench& b) { return Largest(TopK(b.Batch({4}, {1, 7, 3, 5, 0, -1, -2, 2}), 2)); },
         {2},
         {7, 5, 2, 0}},
        {"of equals the first",
         [](Bench& b) { return PositionsOf(TopK(b.Batch({4}, {3, 7, 3, 7}), 3)); },
         {3},
         {1, 3, 0}},
        {"along axis 1",
         [](Bench& b) { return PositionsOf(TopK(b.Batch({2, 3}, {1, 9, 5, 2, 3, 4}), 2, Axis(1))); },
         {2, 2},
         {1, 0, 2, 2}},
        {"a tall identity", [&](Bench& b) { return EyeLike(table(b, {3, 2}), false); }, {3, 2}, {1, 0, 0, 0, 1, 0}},
        {"a batch as its columns",
         [](Bench& b) { return EyeLike(b.RandomBatch({2}, 3), true); },
         {2},
         {1, 0, 0, 1, 0, 0}},
    });
}

TEST(Picking, SparseIdentityIsSparseOnlyAsAValue) {
    Bench b;
    const Variable eye = EyeLike(b.RandomWeights({2, 2}), true);
    EXPECT_FALSE(eye.IsSparse());
    EXPECT_TRUE(b.Evaluate(eye)->IsSparse());
}

TEST(Picking, WorksInsideARecurrence) {
    ExpectValueRows({
        {"following links",
         [](Bench& b) {
             const Variable x = b.Steps({}, {{0, 0}, {0, 0, 1}});
             return RecurrenceOf(x, [&](const Variable& h) { return GatherOp(h + x, b.Fixed({3}, {2, 0, 1})); });
         },
         {},
         {2, 1, 2, 1, 1}},
        {"keeping the best so far",
         [](Bench& b) {
             const Variable x = b.Steps({2}, {{1, 5}, {3, 1, 2, 4}});
             return RecurrenceOf(x,
                                 [&](const Variable& h) { return Alias(Largest(TopK(Splice({h, x}, Axis(0)), 2))); });
         },
         {2},
         {5, 1, 3, 1, 4, 3}},
    });
}

TEST(Picking, BadArguments) {
    const auto gather = [](double index) {
        return [index](Bench& b) { return GatherOp(b.Batch({}, {index}), b.RandomWeights({2, 3}), L"lookup"); };
    };
    ExpectRefusalRows({
        {gather(3), {"Gather 'lookup'", "index 3", "3 entries"}},
        {gather(-1), {"index -1"}},
        {gather(NAN), {"index nan"}},
        {[](Bench& b) { return GatherOp(b.Batch({}, {0}), b.Scalar(1)); }, {"no axis to index"}},
        {[](Bench& b) { return GatherOp(b.Batch({}, {0}), b.RandomWeights({2}), Axis(1)); }, {"GatherOp", "no axis 1"}},
        {[](Bench& b) { return Largest(TopK(Counted(b, {3}), 4)); }, {"TopK", "4 largest"}},
        {[](Bench& b) { return Largest(TopK(Counted(b, {3}), 0)); }, {"0 largest"}},
        {[](Bench& b) { return Largest(TopK(Counted(b, {3}), 1, Axis(1))); }, {"TopK", "no axis"}},
        {[](Bench& b) { return Largest(TopK(OpenBatch(b, {kFree}, {2}, {1, 2}), 3)); }, {"TopK", "axis 0"}},
        {[](Bench& b) { return EyeLike(b.RandomBatch({2, 2}), false); }, {"EyeLike", "matrix"}},
        {[](Bench& b) { return EyeLike(b.RandomSteps({}), false); }, {"EyeLike", "matrix"}},
    });
}

TEST(OnnxProducts, Values) {
    ExpectValueRows({
        {"the operands swap",
         [](Bench& b) { return Internal::MatMul(Counted(b, {2, 1}), Counted(b, {3, 2})); },
         {3, 1},
         {9, 12, 15}},
        {"stacks",
         [](Bench& b) { return Internal::MatMul(Counted(b, {2, 1, 2}), Counted(b, {1, 2, 2})); },
         {1, 1, 2},
         {5, 25}},
        {"one matrix with a stack",
         [](Bench& b) { return Internal::MatMul(Counted(b, {2, 1}), Counted(b, {1, 2, 2})); },
         {1, 1, 2},
         {5, 11}},
        {"gemm",
         [](Bench& b) {
             return Internal::Gemm(Counted(b, {2, 1}), Counted(b, {2, 2}), b.Fixed({1, 2}, {10, 20}), 2, 0.5, true);
         },
         {1, 2},
         {15, 32}},
        {"gemm with b transposed",
         [](Bench& b) {
             return Internal::Gemm(Counted(b, {1, 2}), Counted(b, {2, 2}), b.Scalar(1), 1, 1, false, true);
         },
         {1, 2},
         {8, 11}},
    });
}

TEST(OnnxProducts, BadArguments) {
    ExpectRefusalRows({
        {[](Bench& b) { return Internal::MatMul(Counted(b, {1, 2, 2}), Counted(b, {2, 3, 2})); },
         {"MatMul", "must equal axis 1"}},
        {[](Bench& b) { return Internal::MatMul(Counted(b, {2, 2, 2}), Counted(b, {2, 2, 3})); },
         {"MatMul", "broadcast"}},
        {[](Bench& b) { return Internal::Gemm(Counted(b, {2}), Counted(b, {2, 2}), b.Scalar(0)); },
         {"Gemm", "not a matrix"}},
    });
}

TEST(Indexing, Gradients) {
    const auto padded = [](PaddingMode mode) {
        return [mode](Bench& b) { return Pad(b.RandomSteps({3, 2}), mode, {2, 0}, {1, 1}, 4); };
    };
    ExpectGradientRows({
        {"squeeze", [](Bench& b) { return Squeeze(b.RandomSteps({1, 3})); }},
        {"expand", [](Bench& b) { return ExpandDims(b.RandomBatch({2, 3}), Axis(1)); }},
        {"unsqueeze", [](Bench& b) { return Internal::Unsqueeze(b.RandomBatch({2}), {Axis(0)}); }},
        {"flatten", [](Bench& b) { return Flatten(b.RandomBatch({2, 3, 2}), Axis(1)); }},
        {"depth to space", [](Bench& b) { return DepthToSpace(b.RandomBatch({2, 1, 8}), 2); }},
        {"space to depth", [](Bench& b) { return SpaceToDepth(b.RandomBatch({4, 2, 2}), 2); }},
        {"constant padding", padded(CONSTANTPAD)},
        {"reflection", padded(REFLECTPAD)},
        {"symmetric padding", padded(SYMMETRICPAD)},
        {"repeated indices",
         [](Bench& b) { return GatherOp(b.Steps({2}, {{1.5, 1.5}, {0.5, 1.5, 3.5, 0.5}}), b.RandomWeights({2, 4})); }},
        {"a table per step", [](Bench& b) { return GatherOp(b.GivenBatch({}, {2, 0, 1}), b.RandomSteps({2, 3})); }},
        {"gather on an axis",
         [](Bench& b) { return GatherOp(b.GivenBatch({2, 1}, {2, 0}), b.RandomWeights({3, 2}), Axis(0)); }},
        {"top k", [](Bench& b) { return Largest(TopK(b.RandomSteps({4, 2}), 2)); }},
        {"top k on an axis", [](Bench& b) { return Largest(TopK(b.RandomBatch({2, 4}), 3, Axis(-1))); }},
        {"top k in a recurrence",
         [](Bench& b) {
             const Variable x = b.RandomSteps({3});
             return RecurrenceOf(x, [&](const Variable& h) { return Tanh(Largest(TopK(h + x, 3))); });
         }},
        {"identity",
         [](Bench& b) {
             const Variable w = b.RandomWeights({2, 2});
             return EyeLike(w, false) + w;
         }},
        {"matrices", [](Bench& b) { return Internal::MatMul(b.RandomBatch({3, 2}), b.RandomWeights({2, 3})); }},
        {"stacks", [](Bench& b) { return Internal::MatMul(b.RandomBatch({3, 2, 2}), b.RandomWeights({2, 3, 2})); }},
        {"gemm",
         [](Bench& b) {
             return Internal::Gemm(b.RandomBatch({3, 2}), b.RandomWeights({2, 3}), b.RandomWeights({2}), 2, 3, true,
                                   true);
         }},
    });
}

// Each number of the table is its own position, so a result tells where it came from.
TEST(GatherOp, TakesWholeRunsAlongAMiddleAxis) {
    constexpr size_t kRun = 16, kEntries = 3, kOuter = 2, kSamples = 2;
    Numbers positions(kRun * kEntries * kOuter * kSamples), expected;
    std::iota(positions.begin(), positions.end(), 0);
    const Numbers picks = {2, 0, 1, 1};
    for (size_t outer = 0; outer < kOuter * kSamples; ++outer)
        for (size_t i = 0; i < 2 * kRun; ++i)
            expected.push_back(
                positions[(outer * kEntries + static_cast<size_t>(picks[outer / kOuter * 2 + i / kRun])) * kRun +
                          i % kRun]);
    Bench bench;
    const FunctionPtr y =
        GatherOp(bench.GivenBatch({2}, picks), bench.Batch({kRun, kEntries, kOuter}, positions), Axis(1));
    bench.ExpectValues(y, {kRun, 2, kOuter}, expected);
    bench.ExpectGradientsMatchFiniteDifferences(y);
}

}  // namespace
}  // namespace CNTK::test
