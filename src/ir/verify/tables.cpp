// The signature of each table, which ir/tables/ gives in words.
#include <algorithm>

#include "ir/verify/checker.h"

namespace CNTK::ir {
namespace {

constexpr Expected kDoubles{Element::Double}, kIndices{Element::Index};

struct LayoutSizes {
    Dim rows, steps, sequences;
};

LayoutSizes SizesOfLayout(const Type& layout) { return {layout.shape[0], layout.shape[1], layout.shape[2]}; }

// A table fills its result without looking at the size, so that must be provably right.
void RequireResult(const Checker& check, const Shape& wanted, size_t result = 0) {
    const Shape& actual = check.results[result].shape;
    if (actual != wanted)
        check.Fail("result " + std::to_string(result) + " must be " + Text(wanted) + ", but is " + Text(actual));
}

void RequireNewSymbol(const Checker& check, const Dim& size) {
    const std::optional<size_t> symbol = size.AsSymbol();
    check.Require(symbol && check.program.ProducerIndex(check.program.SymbolSource(*symbol)) == check.index,
                  "a size that it finds must be a symbol of its own");
}

// ---- Sequences ----

// Returns the sizes of the one operand.
LayoutSizes OfOneLayout(const Checker& check, size_t resultRank, size_t sizeCount = 0) {
    check.RequireSignature({kALayout}, {{Element::Index, resultRank}}, sizeCount);
    return SizesOfLayout(check.operands[0]);
}

void IndexPerRow(const Checker& check, size_t sizeCount = 0) {
    RequireResult(check, {OfOneLayout(check, 1, sizeCount).rows});
}

void RowOfSecondLayout(const Checker& check) {
    check.RequireSignature({kALayout, kALayout}, {kIndexList});
    const LayoutSizes own = SizesOfLayout(check.operands[0]), other = SizesOfLayout(check.operands[1]);
    check.RequireSize(other.sequences, own.sequences, "the number of the second layout's sequences");
    RequireResult(check, {own.rows});
}

void RequireOffset(const Checker& check, Index offset) { check.Require(offset != 0, "its offset must not be zero"); }

void RequireNewLayout(const Checker& check, const Type& layout, const Dim& sequences) {
    const LayoutSizes sizes = SizesOfLayout(layout);
    RequireNewSymbol(check, sizes.rows);
    RequireNewSymbol(check, sizes.steps);
    check.RequireSize(sizes.sequences, sequences, "the number of the new layout's sequences");
}

// Returns the sizes of the layout that is picked from.
template <typename Table>
LayoutSizes CheckCondition(const Table& table, const Checker& check, const std::vector<Expected>& results) {
    check.RequireSignature({kALayout, kDoubles}, results);
    check.Require(table.epsilon >= 0 && table.epsilon < 1, "its epsilon must be at least 0 and below 1");
    LayoutSizes sizes = SizesOfLayout(check.operands[table.kLayout]);
    const Shape& condition = check.operands[table.kCondition].shape;
    check.Require(!condition.empty() && MayEqual(Product(Leading(condition)), 1) && condition.back() == sizes.rows,
                  "its condition must be one number for each row");
    return sizes;
}

void Signature(const table::SequenceOfRow& /*table*/, const Checker& check) { IndexPerRow(check); }
void Signature(const table::StepOfRow& /*table*/, const Checker& check) { IndexPerRow(check); }
void Signature(const table::DrawOfRow& /*table*/, const Checker& check) { IndexPerRow(check); }
void Signature(const table::CellOfRow& /*table*/, const Checker& check) { IndexPerRow(check, 1); }
void Signature(const table::RowsInBatchOrder& /*table*/, const Checker& check) { IndexPerRow(check); }
void Signature(const table::MatchingStep& /*table*/, const Checker& check) { RowOfSecondLayout(check); }

void Signature(const table::ShiftedRow& table, const Checker& check) {
    IndexPerRow(check);
    RequireOffset(check, table.offset);
}

void Signature(const table::SampleOfState& table, const Checker& check) {
    IndexPerRow(check);
    RequireOffset(check, table.offset);
}

void Signature(const table::StepOfState& table, const Checker& check) {
    RowOfSecondLayout(check);
    RequireOffset(check, table.offset);
}

void Signature(const table::RowOfCell& /*table*/, const Checker& check) {
    const LayoutSizes layout = OfOneLayout(check, 2);
    RequireResult(check, {layout.steps, layout.sequences});
}

void Signature(const table::OnlySteps& /*table*/, const Checker& check) {
    RequireResult(check, {OfOneLayout(check, 1).sequences});
}

void Signature(const table::LastSteps& /*table*/, const Checker& check) {
    RequireResult(check, {OfOneLayout(check, 1).sequences});
}

void Signature(const table::PackedIndex& table, const Checker& check) {
    check.RequireSignature({kALayout, kIndexList, kIndexList}, {kIndexList});
    const Shape& steps = check.operands[table.kSteps].shape;
    check.RequireShape(check.operands[table.kSequences].shape, steps, "the list of sequences");
    RequireResult(check, steps);
}

void Signature(const table::ConvolvedLengths& table, const Checker& check) {
    RequireResult(check, {1, OfOneLayout(check, 2, 1).sequences});
    check.Require(table.stride > 0, "its stride must be positive");
}

void Signature(const table::LayOut& table, const Checker& check) {
    check.RequireSignature(std::vector(check.operands.empty() ? 0 : 1, kDoubles), {kALayout}, 2);
    const Dim& sequences = check.instruction.sizes[table.kSequences];
    RequireNewLayout(check, check.results[0], sequences);
    for (const Type& lengths : check.operands)
        check.RequireSize(Product(lengths.shape), sequences, "the number of lengths");
}

void Signature(const table::Where& table, const Checker& check) {
    const LayoutSizes source = CheckCondition(table, check, {kALayout, kIndexList});
    const Type& picked = check.results[table.kPickedLayout];
    RequireNewLayout(check, picked, source.sequences);
    RequireResult(check, {SizesOfLayout(picked).rows}, table.kPickedSteps);
}

void Signature(const table::OneStepEach& table, const Checker& check) {
    RequireResult(check, {CheckCondition(table, check, {kIndexList}).sequences});
}

void Signature(const table::SameLayout& /*table*/, const Checker& check) {
    check.RequireSignature({kALayout, kALayout}, {});
}

void Signature(const table::WholeSequences& /*table*/, const Checker& check) { check.RequireSignature({kALayout}, {}); }

// ---- Counting, and checking indices ----

void Signature(const table::Iota& /*table*/, const Checker& check) { check.RequireSignature({}, {kIndexList}); }

void Signature(const table::Size& /*table*/, const Checker& check) {
    check.RequireSignature({}, {{Element::Index, 0}}, 1);
}

void Signature(const table::CheckedRows& /*table*/, const Checker& check) {
    check.RequireSignature({kIndexList}, {kIndexList}, 1);
    RequireResult(check, check.operands[0].shape);
}

void Signature(const table::CheckedIndices& table, const Checker& check) {
    check.RequireSignature({{Element::Double, 2}, {Element::Double, 0}}, {kDoubles});
    RequireResult(check, check.operands[table.kIndices].shape);
}

void NumberForNumber(const Checker& check, size_t sizeCount = 0) {
    check.RequireSignature({kDoubles}, {kDoubles}, sizeCount);
    RequireResult(check, check.operands[0].shape);
}

void Signature(const table::HalfIndices& /*table*/, const Checker& check) { NumberForNumber(check); }
void Signature(const table::CheckedIntegers& /*table*/, const Checker& check) { NumberForNumber(check, 2); }
void Signature(const table::RunningSums& /*table*/, const Checker& check) { NumberForNumber(check); }

void Signature(const table::NegativeSamples& table, const Checker& check) {
    check.RequireSignature({kIndexList}, {{Element::Index, 2}});
    RequireResult(check, {check.results[0].shape[0], check.operands[0].shape[0]});
    check.Require(table.shift >= 0, "its shift must not be negative");
}

// ---- The entries of sparse matrices ----

void Signature(const table::SparsePositions& table, const Checker& check) {
    check.RequireSignature({kIndexList, kIndexList}, {kIndexList}, 1);
    const Shape& entries = check.operands[table.kRows].shape;
    check.RequireShape(check.operands[table.kColumns].shape, entries, "the list of columns");
    RequireResult(check, entries);
}

void Signature(const table::GatherEntries& table, const Checker& check) {
    check.RequireSignature({kIndexList, kIndexList}, {kIndexList, kIndexList}, 2);
    const Shape& entries = check.results[table.kEntries].shape;
    RequireNewSymbol(check, entries[0]);
    RequireResult(check, entries, table.kNewColumns);
}

void Signature(const table::TouchedColumns& table, const Checker& check) {
    const size_t lists = check.operands.size();
    check.RequireSignature(std::vector(lists, kIndexList), std::vector(table.kFirstList + lists, kIndexList));
    RequireNewSymbol(check, check.results[table.kDistinct].shape[0]);
    for (size_t list = 0; list < lists; ++list)
        RequireResult(check, check.operands[list].shape, table.kFirstList + list);
}

// ---- Windows ----

// One of WindowSizes, for each axis.
Shape AlongAxes(const Checker& check, size_t which) {
    Shape sizes;
    for (size_t i = which; i < check.instruction.sizes.size(); i += table::WindowSizes::kPerAxis)
        sizes.push_back(check.instruction.sizes[i]);
    return sizes;
}

void CheckWindows(const Checker& check, const std::vector<Expected>& operands) {
    using Sizes = table::WindowSizes;
    check.RequireSignature(operands, {kIndices}, AlongAxes(check, Sizes::kCells).size() * Sizes::kPerAxis);
    for (const size_t which : {Sizes::kTaps, Sizes::kStride, Sizes::kDilation})
        for (const Dim& size : AlongAxes(check, which))
            check.Require(MayBeAtLeast(size, 1), "its windows, strides and dilations must be positive");
}

void Signature(const table::Im2Col& /*table*/, const Checker& check) {
    CheckWindows(check, {});
    RequireResult(check, {Product(AlongAxes(check, table::WindowSizes::kTaps)),
                          Product(AlongAxes(check, table::WindowSizes::kPositions))});
}

void Signature(const table::Unpooling& /*table*/, const Checker& check) {
    CheckWindows(check, {kDoubles});
    const Shape& images = check.operands[0].shape;
    check.RequireShape(images, Append(AlongAxes(check, table::WindowSizes::kCells), images.empty() ? 1 : images.back()),
                       "the images");
    RequireResult(check, images);
}

void Signature(const table::RegionMaxima& table, const Checker& check) {
    check.RequireSignature({{Element::Double, 4}, {Element::Double, 3}}, {{Element::Index, 5}});
    const Shape &images = check.operands[table.kImages].shape, &corners = check.operands[table.kCorners].shape,
                &bins = check.results[0].shape;
    check.RequireShape(corners, {table.kCoordinates, corners[1], images[3]}, "the corners");
    RequireResult(check, {bins[0], bins[1], images[2], corners[1], images[3]});
}

// ---- Elements that the data picks ----

void Signature(const table::TopK& table, const Checker& check) {
    check.RequireSignature({kDoubles}, {kDoubles, kDoubles});
    Shape shape = check.operands[0].shape;
    const Shape& values = check.results[table.kValues].shape;
    check.Require(!shape.empty() && !values.empty() && MayBeAtLeast(shape[0], values[0]),
                  "it must take no more than axis 0 has");
    shape[0] = values[0];
    RequireResult(check, shape, table.kValues);
    RequireResult(check, shape, table.kPositions);
}

template <typename Table>
void CheckPicks(const Table& table, const Checker& check, const Shape& source, const Shape& picked) {
    const Shape& picks = check.operands[table.kPicks].shape;
    check.Require(!source.empty() && !picks.empty(), "its source and its picks must have rows");
    check.RequireShape(picked, picks, "what is picked");
    check.RequireSize(source.back(), picks.back(), "the number of the source's rows");
    check.RequireSize(check.instruction.sizes[table.kPicksWidth], Product(Leading(picks)), "the width of the picks");
    check.RequireSize(check.instruction.sizes[table.kSourceWidth], Product(Leading(source)), "the width of the source");
}

void Signature(const table::Pick& table, const Checker& check) {
    check.RequireSignature({kDoubles, kIndices}, {kDoubles}, 2);
    CheckPicks(table, check, check.operands[table.kSource].shape, check.results[0].shape);
}

void Signature(const table::PutBack& table, const Checker& check) {
    check.RequireSignature({kDoubles, kIndices}, {kDoubles}, 2);
    CheckPicks(table, check, check.results[0].shape, check.operands[table.kPicked].shape);
}

}  // namespace

void CheckTable(const TableOp& table, const Checker& check) {
    VisitTable(table, [&](const auto& typed) { Signature(typed, check); });
}

}  // namespace CNTK::ir
