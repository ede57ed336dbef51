#include <utility>

#include "programs.h"

namespace CNTK::ir::test {
namespace {

TEST(Describing, GivesEveryAttribute) {
    const std::pair<Operation, const char*> kCases[] = {
        {InputOp{3}, "input 3"},
        {LiteralOp{0.1 + 0.2}, "literal 0.30000000000000004"},
        {LiteralOp{-0.0}, "literal -0"},
        {PermuteOp{{2, 0, 1}}, "permute [2, 0, 1]"},
        {SliceOp{1, -2}, "slice axis=1 stride=-2"},
        {ConcatOp{2}, "concat axis=2"},
        {MapOp{{{Scalar::Subtract, {1, 0}}, {Scalar::Select, {0, 2, 1}}}, {{2}, {3, true}}},
         "map subtract(t1, t0) select(t0, t2, t1) -> t2 sum(t3)"},
        {ReduceOp{Reduction::ArgMin}, "reduce argmin"},
        {ConvolutionOp{{}, {2, 1}, {1, 3}, 4}, "convolution forward strides=[2, 1] dilations=[1, 3] groups=4"},
        {PoolOp{PoolOp::Kind::AverageWithPadding, {2}, true}, "pool average-with-padding backward strides=[2]"},
        {ShiftOp{-2}, "shift offset=-2"},
        {ScatterOp{ScatterOp::Kind::Overwrite}, "scatter overwrite"},
        {RnnStackOp{RnnStackOp::Cell::Gru, 8, 2, true}, "rnn-stack gru hidden=8 layers=2 bidirectional"},
        {table::Im2Col{}, "table im2col"},
        {table::Where{0x1p-23}, "table where epsilon=1.1920928955078125e-07"},
        {HostOp{.name = "ctc", .rowWise = true}, "host ctc row-wise"},
    };
    for (const auto& [op, text] : kCases) EXPECT_EQ(Describe(op), text);
}

using Printing = ProgramTest;

TEST_F(Printing, ShowsSizesLoopsAndRequirements) {
    const Value layout = Layout({2}), x = Input({4, RowsOf(layout)});
    program.labels.emplace_back("Slice 'last'");
    program.loops.push_back({layout.Id(), true});
    program.origin = {Phase::Backward, 1, 0};
    program.Require(Requirement::Kind::AtLeast, StepsOf(layout), 2, "the number of steps");
    Slice(x, 0, 3, 1);
    EXPECT_EQ(Print(program),
              "loop 0 over %0, last step first\n"
              "forward  %0: layout[n0 x n1 x 1] = input 0  # Program\n"
              "forward  %1: double[4 x n0] = input 1  # Program\n"
              "backward | loop 0 | %2: double[1 x n0] = slice axis=0 stride=1 %1 sizes=[3]  # Slice 'last'\n"
              "require n1 >= 2  # Slice 'last'\n");
}

}  // namespace
}  // namespace CNTK::ir::test
