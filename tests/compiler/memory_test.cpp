// Where values lie: their strides, and the slots of their buffers.
#include <algorithm>

#include "compiler/buffers.h"
#include "compiler/passes/passes.h"
#include "programs.h"

namespace CNTK::ir::test {
namespace {

using namespace compiler;

const char* const kCopy = "map -> t0";

using Strides = ProgramTest;

TEST_F(Strides, MakeViewsFree) {
    const Value x = Input({2, 3}, {1, 2, 3, 4, 5, 6}), view = SwapAxes(Slice(x, 1, 2, 2, -2), 0, 1);
    program.AddOutput(-view);
    ExpectOutputs({{-5, -1, -6, -2}});

    EXPECT_EQ(AssignStrides(program, false)[view.Id()], (Placement{x.Id(), 4, {-4, 1}}));
    EXPECT_EQ(Kernels(), (Lines{"map negate(t0) -> t1"}));
}

TEST_F(Strides, NeedACopyToFlattenATranspose) {
    program.AddOutput(Reshape(SwapAxes(Input({2, 3}, {1, 2, 3, 4, 5, 6}), 0, 1), {6}));
    ExpectOutputs({{1, 3, 5, 2, 4, 6}});
    AssignStrides(program, true);
    EXPECT_EQ(Kernels(), Lines{kCopy});
}

TEST_F(Strides, HavePiecesWrittenIntoTheirConcatenation) {
    const Value x = Vector({1, 2}), negated = -x, whole = Concat({x, negated}, 0);
    program.AddOutput(whole);
    ExpectOutputs({{1, 2, -1, -2}});

    EXPECT_EQ(AssignStrides(program, true)[negated.Id()], (Placement{whole.Id(), 2, {1}}));
    EXPECT_EQ(Kernels(), (Lines{"map negate(t0) -> t1", kCopy}));
}

TEST_F(Strides, KeepImagesChannelsLastBetweenConvolutions) {
    const Value filter = Input({1, 2, 2}, {1, 1, 0, 2});  // (u, v) to (u + v, 2 v)
    const auto convolve = [&](const Value& x) { return Convolve({{}, {1}, {1}}, x, filter, {0}, {2, 2, 1}); };
    const Value between = -convolve(Input({2, 2, 1}, {1, 2, 10, 20}));
    program.AddOutput(convolve(between));
    ExpectOutputs({{-31, -62, -40, -80}});

    const Program lowered = program;
    EXPECT_EQ(AssignStrides(program, true)[between.Id()].strides, (Shape{2, 1, 4}));
    EXPECT_EQ(std::ranges::count(Kernels(), kCopy), 2);
    program = lowered;
    EXPECT_EQ(AssignStrides(program, false)[between.Id()].strides, (Shape{1, 2, 4}));
    EXPECT_EQ(std::ranges::count(Kernels(), kCopy), 3);
}

class Buffers : public ProgramTest {
public:
    BufferPlan Plan(bool share) {
        FindLoops(program);
        const Placements placements = AssignStrides(program, true);
        Schedule(program);
        return PlanBuffers(program, placements, {}, share);
    }

    // Four negations, each of the one before. The last is an output.
    std::vector<Value> Chain() {
        std::vector<Value> links = {-Vector({1, 2})};
        while (links.size() < 4) links.push_back(-links.back());
        program.AddOutput(links.back());
        return links;
    }
};

TEST_F(Buffers, OfAChainOfMapsAreOne) {
    Chain();
    ExpectOutputs({{1, 2}});
    EXPECT_EQ(Plan(true).slotCount, 1u);
}

TEST_F(Buffers, OfMapsThatMoveTheirNumbersTakeTurnsInTwoSlots) {
    std::vector<Value> links = {-Vector({1, 2})};
    while (links.size() < 4) links.push_back(-Reverse(links.back(), 0));
    program.AddOutput(links.back());
    ExpectOutputs({{2, 1}});
    const BufferPlan plan = Plan(true);
    EXPECT_EQ(plan.slotCount, 2u);
    EXPECT_EQ(plan.buffers[links[0].Id()].slot, plan.buffers[links[2].Id()].slot);
    EXPECT_EQ(plan.buffers[links[1].Id()].slot, plan.buffers[links[3].Id()].slot);
}

TEST_F(Buffers, HaveASlotEachUnlessTheyMayShare) {
    Chain();
    EXPECT_EQ(Plan(false).slotCount, 4u);
}

TEST_F(Buffers, ThatTheBackwardPhaseReadsAreNeverReused) {
    const std::vector<Value> links = Chain();
    program.origin.phase = Phase::Backward;
    const Value late = -(-(-links[0]));
    program.AddOutput(late);
    ExpectOutputs({{1, 2}, {1, 2}});

    const BufferPlan plan = Plan(true);
    const Buffer& kept = plan.buffers[links[0].Id()];
    EXPECT_TRUE(kept.readByBackward);
    EXPECT_EQ(std::ranges::count(plan.buffers, kept.slot, &Buffer::slot), 1);
}

TEST_F(Buffers, ThatStayWithinAStepHoldOneRowPerSequence) {
    const Value layout = Layout({2, 3}), x = Rows(layout, {1, 10, 2, 20, 3});
    const Value before = OpenShift(FullLike(x, 0), layout, 1), negated = -before, h = negated + x;
    CloseShift(before, h);
    program.AddOutput(h);
    ExpectOutputs({{1, 10, 1, 10, 2}});

    const BufferPlan plan = Plan(true);
    EXPECT_EQ(plan.buffers[negated.Id()].count, 2);
    EXPECT_EQ(plan.buffers[h.Id()].count, RowsOf(layout));
}

}  // namespace
}  // namespace CNTK::ir::test
