// The rules that hold between instructions. Each test breaks one in a program that was right.
#include "compiler/passes/passes.h"
#include "programs.h"

namespace CNTK::ir::test {
namespace {

class BrokenProgram : public ProgramTest {
public:
    BrokenProgram() {
        CloseShift(before, h);
        program.AddOutput(y);
        compiler::FindLoops(program);
        Verify(program);
        VerifySchedule(program);
    }

    Instruction& Of(const Value& value) { return program.Producer(value.Id()); }
    void ExpectBreaks(const std::string& rule) {
        ExpectThrows<std::logic_error>([&] { Verify(program); }, rule);
    }

    const Value layout = Layout({2}), x = Rows(layout, {1, 2}), negated = -x;
    const Value before = OpenShift(x, layout, 1), h = before + negated, y = Abs(h);
};

TEST_F(BrokenProgram, IsReportedWithTheInstructionAndTheRule) {
    Of(negated).operands = {h.Id()};
    ExpectBreaks(
        "in instruction 2, it must come after the producers of its operands. Please report it.\n"
        "forward  %2: double[1 x n0] = map negate(t0) -> t1 %7  # Program");
}

TEST_F(BrokenProgram, HasAnUnknownValue) {
    Of(y).operands = {1000};
    ExpectBreaks("its values must be the program's");
}

TEST_F(BrokenProgram, HasAnUnknownLabel) {
    Of(y).origin.label = 1;
    ExpectBreaks("its label must be one of the program's");
}

TEST_F(BrokenProgram, HasLostAProducer) {
    program.Keep({0, 2});
    ExpectBreaks("each operand must have a producer");
}

TEST_F(BrokenProgram, ProducesAValueTwice) {
    program.Append(Of(negated));
    ExpectBreaks("it must be the only producer of its results");
}

TEST_F(BrokenProgram, ReadsTheBackwardPhaseInTheForwardOne) {
    Of(negated).origin.phase = Phase::Backward;
    ExpectBreaks("the forward phase must not read the backward one");
}

TEST_F(BrokenProgram, HasASymbolThatNothingBinds) {
    Number(program, Element::Double, program.NewSymbol());
    ExpectBreaks("each symbol must be the size of some value's axis");
}

TEST_F(BrokenProgram, UsesASymbolBeforeItIsBound) {
    const Dim count = program.NewSymbol();
    Number(program, Element::Double, count);
    program.Emit(table::TouchedColumns{}, {}, {{Element::Index, {count}}});
    ExpectBreaks("it must come after the host binds its symbols");
}

TEST_F(BrokenProgram, LacksAnOutput) {
    ++program.outputCount;
    ExpectBreaks("output 1 must be written once, not 0 times");
}

TEST_F(BrokenProgram, WritesAnOutputTwice) {
    program.Emit(OutputOp{0}, {x}, {});
    ExpectBreaks("output 0 must be written once, not 2 times");
}

TEST_F(BrokenProgram, HasARequirementThatIsNeverChecked) {
    program.requirements.push_back({Requirement::Kind::Equal, 1, 2, "a size", 0});
    ExpectBreaks("the requirement on a size must have the program's symbols");
}

TEST_F(BrokenProgram, LoopsOverATensor) {
    program.loops[0].layout = x.Id();
    ExpectBreaks("loop 0 must run over a layout");
}

TEST_F(BrokenProgram, HasAnUnknownLoop) {
    Of(y).origin.loop = 1;
    ExpectBreaks("its loop must be one of the program's");
}

TEST_F(BrokenProgram, HasALoopInBothPhases) {
    Of(y).origin = {Phase::Backward, 0, 0};
    ExpectBreaks("a loop must lie within one phase");
}

TEST_F(BrokenProgram, SumsOverTheStepsOfALoop) {
    Of(Sum(h, {1})).origin.loop = 0;
    ExpectBreaks("in a loop it must work row by row");
}

TEST_F(BrokenProgram, HasATableOfAllRowsInALoop) {
    Of(SequenceOfRow(layout)).origin.loop = 0;
    ExpectBreaks("in a loop it must work row by row");
}

TEST_F(BrokenProgram, LoopsTheWrongWay) {
    program.loops[0].lastStepFirst = true;
    ExpectBreaks("a shift must read steps that its loop has already taken");
}

TEST_F(BrokenProgram, SchedulesAShiftBeforeItsSource) {
    Of(h).origin.loop = kNone;
    ExpectThrows<std::logic_error>([&] { VerifySchedule(program); }, "a shift must come after its source");
}

}  // namespace
}  // namespace CNTK::ir::test
