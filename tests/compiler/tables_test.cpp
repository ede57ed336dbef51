#include <limits>

#include "ir/sparse.h"
#include "programs.h"

namespace CNTK::ir::test {
namespace {

// The rows of `layout` are b0 a0 c0 b1 a1 b2, where a, b and c are sequences 0, 1 and 2.
class SequenceTables : public ProgramTest {
public:
    Value Picks(const Numbers& condition, double epsilon) {
        const Type picked = NewLayoutType(program, 3);
        return program.Emit(table::Where{epsilon}, {layout, Rows(layout, condition)},
                            {picked, {Element::Index, {picked.shape[0]}}})[table::Where::kPickedSteps];
    }

    Value LayOut(const std::vector<Value>& lengths) {
        return program.Emit(table::LayOut{}, lengths, {NewLayoutType(program, 2)}, {3, 2})[0];
    }

    const Value layout = Layout({2, 3, 1});
};

TEST_F(SequenceTables, GiveAnIndexForEachRow) {
    ExpectValue(SequenceOfRow(layout), {1, 0, 2, 1, 0, 1});
    ExpectValue(DrawOfRow(layout), {2, 0, 5, 3, 1, 4});
    ExpectValue(RowTable(table::CellOfRow{}, {layout}, {4}), {4, 0, 8, 5, 1, 6});
    ExpectValue(RowTable(table::ShiftedRow{1}, {layout}), {-1, -1, -1, 0, 1, 3});
    ExpectValue(RowTable(table::ShiftedRow{-1}, {layout}), {3, 4, -1, 5, -1, -1});
    ExpectValue(RowTable(table::SampleOfState{1}, {layout}), {1, 0, 2, -1, -1, -1});
    ExpectValue(RowTable(table::SampleOfState{-1}, {layout}), {-1, -1, 2, -1, 0, 1});
}

TEST_F(SequenceTables, FindRowsOfAnotherLayout) {
    ExpectValue(RowTable(table::MatchingStep{}, {layout, Layout({1, 3, 1})}), {0, 1, 2, 3, 1, 4});
    ExpectRefusal(RowTable(table::MatchingStep{}, {layout, Layout({2, 2, 1})}),
                  "sequence 1 has 2 steps, but must have 3");

    const Value state = Layout({2, 1, 3});  // c0 a0 b0 c1 a1 c2
    ExpectValue(RowTable(table::StepOfState{2}, {layout, state}), {2, 1, 3, 2, 4, -1});
    ExpectValue(RowTable(table::StepOfState{-1}, {layout, state}), {-1, -1, 0, -1, 1, 2});
    ExpectRefusal(RowTable(table::StepOfState{3}, {layout, state}), "sequence 0 has 2 steps, too few");
}

TEST_F(SequenceTables, ListRowsAndLengths) {
    ExpectValue(Table(program, table::RowOfCell{}, {StepsOf(layout), 3}, {layout}), {1, 4, -1, 0, 3, 5, 2, -1, -1});
    ExpectValue(RowTable(table::RowsInBatchOrder{}, {layout}), {1, 0, 2, 4, 3, 5});
    ExpectValue(Table(program, table::ConvolvedLengths{1}, {1, 3}, {layout}, {2}), {1, 2, 0});
    ExpectValue(Table(program, table::ConvolvedLengths{2}, {1, 3}, {layout}, {1}), {1, 2, 1});
    ExpectValue(Table(program, table::OnlySteps{}, {2}, {Layout({1, 1})}), {0, 1});
    ExpectRefusal(Table(program, table::OnlySteps{}, {3}, {layout}), "sequence 0 must have one step");
    ExpectValue(Table(program, table::PackedIndex{}, {2}, {layout, Indices({1, 0}), Indices({2, 0})}), {5, 1});
    ExpectRefusal(Table(program, table::PackedIndex{}, {1}, {layout, Indices({2}), Indices({1})}),
                  "sequence 2 has no step 1");
}

TEST_F(SequenceTables, MakeLayouts) {
    ExpectValue(SequenceOfRow(LayOut({})), {0, 1, 0, 1, 0, 1});
    ExpectValue(SequenceOfRow(LayOut({Vector({1, 3})})), {1, 0, 1, 1});
    ExpectRefusal(SequenceOfRow(LayOut({Vector({1, 4})})), "the length 4 of sequence 1");
}

TEST_F(SequenceTables, PickTheStepsThatAConditionAsksFor) {
    ExpectValue(Picks({1, 0, 0, 0, 2, 1}, 0), {1, 0, 1, 2});  // a1 twice; b0 and b2.
    ExpectValue(Picks({0, 0, 0, 0, 1.25, 0}, 0), {1, 1});
    ExpectValue(Picks({0, 0, 0, 0, 1.25, 0}, 0.25), {1});
    ExpectRefusal(Picks({0, 0, 1e12, 0, 0, 0}, 0), "picks more than");

    const auto oneEach = [&](const Numbers& condition) {
        return Table(program, table::OneStepEach{0}, {3}, {layout, Rows(layout, condition)});
    };
    ExpectValue(oneEach({0, 0, 1, 0, 1, 1}), {1, 2, 0});
    ExpectRefusal(oneEach({1, 0, 1, 0, 1, 1}), "picks 2 of sequence 1");
}

TEST_F(SequenceTables, CheckThatLayoutsAreEqual) {
    const Value rows = SequenceOfRow(layout);
    RequireSameLayout(Layout({2, 3, 1}), layout);
    ExpectValue(rows, {1, 0, 2, 1, 0, 1});
    RequireSameLayout(Layout({3, 2, 1}), layout);
    ExpectRefusal(rows, "their sequences differ in length");
}

TEST_F(SequenceTables, CheckThatSequencesAreWhole) {
    const Value rows = SequenceOfRow(layout);
    RequireWholeSequences(layout);
    ExpectValue(rows, {1, 0, 2, 1, 0, 1});
    RequireWholeSequences(Layout({1, 1}, {true, false}));
    ExpectRefusal(rows, "it needs whole sequences");
}

class IndexTables : public ProgramTest {
public:
    Value Reals(const TableOp& table, const Shape& shape, const std::vector<Value>& operands, const Shape& sizes = {}) {
        return program.Emit(table, operands, {{Element::Double, shape}}, sizes)[0];
    }
};

TEST_F(IndexTables, Count) {
    const Dim count = Input({FreeSize(3)}, {0, 0, 0})[0];
    ExpectValue(Iota(program, count), {0, 1, 2});
    ExpectValue(Number(program, Element::Double, count * 2 + 1), {7});
    ExpectValue(Table(program, table::NegativeSamples{2}, {3, 4}, {Indices({1, 0, 3, 2})}),
                {0, 2, 1, 1, 3, 2, 2, 0, 3, 3, 1, 0});
}

TEST_F(IndexTables, CheckIndices) {
    const Value rows = Indices({2, -1, 0}), indices = Input({1, 3}, {2.75, -0.5, 1});
    ExpectValue(Table(program, table::CheckedRows{}, {3}, {rows}, {3}), {2, -1, 0});
    ExpectRefusal(Table(program, table::CheckedRows{}, {3}, {rows}, {2}), "out of range");
    ExpectValue(Reals(table::CheckedIndices{}, {1, 3}, {indices, Input({}, {3})}), {2, 0, 1});
    ExpectRefusal(Reals(table::CheckedIndices{}, {1, 3}, {indices, Input({}, {2})}), "2.75 is outside a table of 2");
}

TEST_F(IndexTables, MoveTheEntriesOfSparseMatrices) {
    const Sparse x{{2, 3}, Vector({5, 6, 7, 8}), Indices({1, 0, 1, -1}), Indices({0, 2, 2, 1})};
    ExpectValue(Table(program, table::SparsePositions{}, {4}, {x.rows, x.columns}, {2}), {1, 4, 5, -1});
    ExpectValue(Densify(Gather(x, Indices({2, -1, 0, 2}))), {6, 7, 0, 0, 0, 5, 6, 7});

    const Value first = Indices({7, -1, 3}), second = Indices({9, 7});
    const std::vector<Value> touched =
        program.Emit(table::TouchedColumns{}, {first, second},
                     {{Element::Index, {program.NewSymbol()}}, first.GetType(), second.GetType()});
    for (const Value& result : touched) program.AddOutput(result);
    ExpectOutputs({{3, 7, 9}, {1, -1, 0}, {2, 1}});
}

TEST_F(IndexTables, LookThroughWindows) {
    // Five cells, and three windows of two taps, with stride 2, dilation 2 and one cell of padding.
    ExpectValue(Table(program, table::Im2Col{}, {2, 3}, {}, {5, 3, 2, 2, 2, 1}), {-1, 1, 1, 3, 3, -1});
    const Value images = Input({4, 2}, {1, 9, 4, 4, 8, 2, 3, 5});
    ExpectValue(Table(program, table::Unpooling{}, {4, 2}, {images}, {4, 2, 2, 2, 1, 0}), {-1, 0, 1, -1, 0, -1, -1, 1});
}

TEST_F(IndexTables, FindTheMaximaOfRegions) {
    const Value image = Input({4, 2, 1, 1}, {1, 2, 9, 4, 5, 6, 7, 8});
    const auto maxima = [&](const Numbers& corners) {
        return Table(program, table::RegionMaxima{}, {2, 1, 1, 1, 1}, {image, Input({4, 1, 1}, corners)});
    };
    ExpectValue(maxima({0, 0, 3, 1}), {5, 2});
    ExpectValue(maxima({3, 0, 4, 0}), {3, -1});
    ExpectRefusal(maxima({0, 0, std::numeric_limits<double>::quiet_NaN(), 0}), "is not a number");
}

TEST_F(IndexTables, PickElementsAndPutThemBack) {
    const Value x = Input({3, 2}, {4, 9, 4, 1, 2, 3}), picks = Input({2, 2}, {1, 1, -1, 2}, Element::Index);
    ExpectValue(Reals(table::Pick{}, {2, 2}, {x, picks}, {2, 3}), {9, 9, 0, 3});
    ExpectValue(Reals(table::PutBack{}, {3, 2}, {Input({2, 2}, {1, 2, 4, 8}), picks}, {2, 3}), {0, 3, 0, 0, 0, 8});

    const Type top{Element::Double, {2, 2}};
    for (const Value& result : program.Emit(table::TopK{}, {x}, {top, top})) program.AddOutput(result);
    ExpectOutputs({{9, 4, 3, 2}, {1, 0, 2, 1}});
}

TEST_F(IndexTables, ARandomKeyIsWhatItsStreamReserved) {
    ExpectValue(RandomKey(program, 6, [](std::uint64_t count) { return RandomKeyOp::Key{42, 100 + count}; }),
                {42, 106});
}

}  // namespace
}  // namespace CNTK::ir::test
