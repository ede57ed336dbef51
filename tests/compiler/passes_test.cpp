// Each test first runs its program for a hand-worked answer, then applies a pass and looks at what is left.
#include "compiler/passes/passes.h"

#include <limits>

#include "ir/operands.h"
#include "programs.h"

namespace CNTK::ir::test {
namespace {

using namespace compiler;

const char* const kAdd = "map add(t0, t1) -> t2";
const char* const kMultiply = "map multiply(t0, t1) -> t2";
const char* const kNegate = "map negate(t0) -> t1";

// ---- Simplification, common subexpressions and dead code ----

using Simplifying = ProgramTest;

TEST_F(Simplifying, JoinsReshapesAndDropsMarkers) {
    const Value x = Vector({1, 2, 3, 4});
    program.AddOutput(Reshape(StopGradient(Reshape(x, {2, 2})), {1, 4}));
    program.AddOutput(Reshape(Reshape(x, {4, 1}), {4}));
    ExpectOutputs({{1, 2, 3, 4}, {1, 2, 3, 4}});

    Simplify(program);
    RemoveDeadCode(program);
    EXPECT_EQ(Print(program),
              "forward  %0: double[4] = input 0  # Program\n"
              "forward  %3: double[1 x 4] = reshape %0  # Program\n"
              "forward  output 0 %3  # Program\n"
              "forward  output 1 %0  # Program\n");
}

using CommonSubexpressions = ProgramTest;

TEST_F(CommonSubexpressions, AreComputedOnce) {
    const Value x = Vector({1, 2});
    const Value first = -(x * 3), second = -(x * 3);
    program.AddOutput(first + second);
    ExpectOutputs({{-6, -12}});

    EXPECT_EQ(Kernels(), (Lines{kMultiply, kNegate, kMultiply, kNegate, kAdd}));
    EliminateCommonSubexpressions(program);
    EXPECT_EQ(Kernels(), (Lines{kMultiply, kNegate, kAdd}));
}

TEST_F(CommonSubexpressions, DifferInTheSignOfZero) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    const Value x = Vector({1});
    program.AddOutput(x / 0.0);
    program.AddOutput(x / -0.0);
    ExpectOutputs({{kInfinity}, {-kInfinity}});
}

TEST_F(CommonSubexpressions, OfTablesAgreeInKindFieldsAndSizes) {
    const Value layout = Layout({2}), condition = Rows(layout, {0, 1});
    for (int copy = 0; copy < 2; ++copy) {
        for (const double epsilon : {0.25, 0.5}) Table(program, table::OneStepEach{epsilon}, {1}, {layout, condition});
        for (const int steps : {2, 3}) RowTable(table::CellOfRow{}, {layout}, {steps});
        SequenceOfRow(layout);
        DrawOfRow(layout);
    }
    EliminateCommonSubexpressions(program);
    EXPECT_EQ(Kernels(),
              (Lines{"table one-step-each epsilon=0.25", "table one-step-each epsilon=0.5", "table cell-of-row",
                     "table cell-of-row", "table sequence-of-row", "table draw-of-row"}));
}

TEST_F(CommonSubexpressions, AreNeverClosures) {
    for (const double number : {1, 2}) {
        const HostOp write{"write", [number](HostCall& call) { call.Out<double>()[0] = number; }};
        program.AddOutput(program.Emit(write, {}, {{Element::Double, {}}})[0]);
        program.AddOutput(RandomKey(
            program, 1, [number](std::uint64_t) { return RandomKeyOp::Key{static_cast<std::uint64_t>(number), 0}; }));
    }
    ExpectOutputs({{1}, {1, 0}, {2}, {2, 0}});
}

TEST_F(CommonSubexpressions, LeaveMapsToBeComputedAgainInTheBackwardPhase) {
    const Value x = Vector({1, 2});
    for (const Phase phase : {Phase::Forward, Phase::Backward}) {
        program.origin.phase = phase;
        program.AddOutput(-x);
        program.AddOutput(Reduce(Reduction::Max, x, {0}));
    }
    ExpectOutputs({{-1, -2}, {2}, {-1, -2}, {2}});
    EliminateCommonSubexpressions(program);
    EXPECT_EQ(Kernels(), (Lines{kNegate, "reduce max", kNegate}));
}

using DeadCode = ProgramTest;

TEST_F(DeadCode, IsWhatNeitherAnOutputNorACheckNeeds) {
    const Value x = Vector({1, 2});
    Exp(Tanh(x));
    RequireWholeSequences(Layout({1}));
    program.AddOutput(-x);
    ExpectOutputs({{-1, -2}});
    RemoveDeadCode(program);
    EXPECT_EQ(Kernels(), (Lines{"table whole-sequences", kNegate}));
}

TEST_F(DeadCode, IsNotATableThatBindsANeededSymbol) {
    const Value columns = Indices({5, 5, 8});
    const Dim count = program.NewSymbol();
    program.Emit(table::TouchedColumns{}, {columns}, {{Element::Index, {count}}, columns.GetType()});
    program.AddOutput(Iota(program, count));
    ExpectOutputs({{0, 1}});
    RemoveDeadCode(program);
    EXPECT_EQ(Kernels(), (Lines{"table touched-columns", "table iota"}));
}

// ---- Loops. The rows are b0 a0 b1 a1 b2. ----

class Loops : public ProgramTest {
public:
    // h = cell(h shifted), from zero.
    Value Recur(Index offset, const std::function<Value(const Value&)>& cell) {
        const Value before = OpenShift(FullLike(x, 0), layout, offset), h = cell(before);
        CloseShift(before, h);
        return h;
    }

    const Value layout = Layout({2, 3}), x = Rows(layout, {1, 10, 2, 20, 3});
};

TEST_F(Loops, HoldOnlyWhatIsOnACycle) {
    const Value negated = -x;
    const Value sums = Recur(1, [&](const Value& h) { return h + negated; });
    program.AddOutput(-Recur(-1, [&](const Value& h) { return h + sums; }));
    ExpectOutputs({{10, 40, 9, 30, 6}});

    FindLoops(program);
    EXPECT_EQ(Kernels(),
              (Lines{kNegate, "table shifted-row offset=1", "0: shift offset=1", std::string("0: ") + kAdd,
                     "table shifted-row offset=-1", "1: shift offset=-1", std::string("1: ") + kAdd, kNegate}));
    EXPECT_FALSE(program.loops[0].lastStepFirst);
    EXPECT_TRUE(program.loops[1].lastStepFirst);
}

TEST_F(Loops, AreNotNeededForAShiftOffACycle) {
    const Value shifted = OpenShift(FullLike(x, 7), layout, 1);
    CloseShift(shifted, -x);
    program.AddOutput(shifted);
    ExpectOutputs({{7, 7, -1, -10, -2}});

    FindLoops(program);
    Schedule(program);
    EXPECT_EQ(Kernels(), (Lines{"table shifted-row offset=1", kNegate, "shift offset=1"}));
}

TEST_F(Loops, CannotReduceOverTheirSteps) {
    program.AddOutput(Recur(1, [&](const Value& h) { return x + Sum(h, {1}); }));
    ExpectThrows<std::invalid_argument>([&] { FindLoops(program); }, "it needs all the steps of its operand");
}

TEST_F(Loops, CannotLookBothWays) {
    program.AddOutput(Recur(1, [&](const Value& past) {
        const Value future = OpenShift(FullLike(x, 0), layout, -1), h = past + future;
        CloseShift(future, h);
        return h;
    }));
    ExpectThrows<std::invalid_argument>([&] { FindLoops(program); }, "both to the past and to the future");
}

TEST_F(Loops, MayHoldATableThatIsRowWise) {
    program.AddOutput(Recur(1, [&](const Value& h) {
        return program.Emit(table::TopK{}, {Concat({h + 5, x}, 0)}, {x.GetType(), x.GetType()})[0];
    }));
    ExpectOutputs({{5, 10, 10, 20, 15}});
}

TEST_F(Loops, TakeInTheMapsThatOnlyTheyRead) {
    const Value onlyInside = -Abs(x), alsoOutside = x * x;
    program.AddOutput(Recur(1, [&](const Value& h) { return h + onlyInside + alsoOutside; }));
    program.AddOutput(alsoOutside);
    ExpectOutputs({{0, 90, 2, 470, 8}, {1, 100, 4, 400, 9}});

    FindLoops(program);
    SinkIntoLoops(program);
    Verify(program);
    EXPECT_EQ(program.Producer(onlyInside.Id()).origin.loop, 0u);
    EXPECT_EQ(program.Producer(program.Producer(onlyInside.Id()).operands[0]).origin.loop, 0u);
    EXPECT_EQ(program.Producer(alsoOutside.Id()).origin.loop, kNone);
}

TEST_F(Loops, AreScheduledInOnePiece) {
    program.AddOutput(Recur(1, [&](const Value& h) { return h + -x; }));
    ExpectOutputs({{-1, -10, -3, -30, -6}});

    FindLoops(program);
    ExpectThrows<std::logic_error>([&] { VerifySchedule(program); }, "the instructions of a loop must be adjacent");
    Schedule(program);
    EXPECT_EQ(Kernels(),
              (Lines{"table shifted-row offset=1", kNegate, "0: shift offset=1", std::string("0: ") + kAdd}));
}

// ---- Epilogues ----

class Epilogues : public ProgramTest {
public:
    const Value a = Input({2, 2, 1}, {1, 2, 3, 4}), b = Input({2, 1, 1}, {10, 100}), bias = Input({2, 1, 1}, {1, 2});
};

TEST_F(Epilogues, ChainASumOfProducts) {
    const Value first = MatMul(a, b) + bias;
    program.AddOutput(first + MatMul(a, bias));
    ExpectOutputs({{318, 432}});

    FuseAddends(program);
    EXPECT_EQ(Kernels(), (Lines{"matmul", "matmul"}));
    for (const Instruction& instruction : program.instructions) {
        if (!instruction.IsKernel()) continue;
        EXPECT_NE(MatMulOperands{instruction.operands}.bias, nullptr);
    }
}

TEST_F(Epilogues, LeaveAProductThatOthersRead) {
    const Value product = MatMul(a, b);
    program.AddOutput(product + bias);
    program.AddOutput(product);
    ExpectOutputs({{311, 422}, {310, 420}});
    FuseAddends(program);
    EXPECT_EQ(Kernels(), (Lines{"matmul", kAdd}));
}

TEST_F(Epilogues, GiveAScatterItsBase) {
    const Value source = Input({1, 3}, {1, 2, 4}), base = Input({1, 2}, {10, 20});
    program.AddOutput(ScatterAdd(source, Indices({1, 0, 1}), 2) + base);
    ExpectOutputs({{12, 25}});
    FuseAddends(program);
    EXPECT_EQ(Kernels(), (Lines{"table iota", "scatter add"}));
}

// ---- Map fusion ----

class MapFusion : public ProgramTest {
public:
    Lines Fused() {
        const Placements placements = AssignStrides(program, true);
        Schedule(program);
        FuseMaps(program, placements);
        Schedule(program);
        return Kernels();
    }

    const Value x = Vector({1, 3}), y = Vector({2, 4});
};

TEST_F(MapFusion, JoinsAChainWithItsSum) {
    program.AddOutput(Sum(-(x * y) + x, {0}));
    ExpectOutputs({{-10}});
    EXPECT_EQ(Fused(), (Lines{"map multiply(t0, t1) negate(t2) add(t3, t0) -> sum(t4)"}));
}

TEST_F(MapFusion, DoesNotJoinAroundASum) {
    const Value product = x * y;
    program.AddOutput(product / Sum(product, {0}));
    ExpectOutputs({{2.0 / 14, 12.0 / 14}});
    EXPECT_EQ(Fused(), (Lines{"map multiply(t0, t1) -> t2 sum(t2)", "map divide(t0, t1) -> t2"}));
}

TEST_F(MapFusion, DoesNotJoinAroundAnotherKernel) {
    const Value negated = -x;
    program.AddOutput(negated + Gather(negated, Indices({1, 0})));
    ExpectOutputs({{-4, -4}});
    EXPECT_EQ(Fused(), (Lines{kNegate, "gather", kAdd}));
}

TEST_F(MapFusion, DoesNotCrossPhases) {
    const Value negated = -x;
    program.origin.phase = Phase::Backward;
    program.AddOutput(negated * y);
    ExpectOutputs({{-2, -12}});
    EXPECT_EQ(Fused(), (Lines{kNegate, kMultiply}));
}

}  // namespace
}  // namespace CNTK::ir::test
