// The tables that read or make a sequence layout. Where the operands have no names, a layout is the only one.
#pragma once

#include <cstddef>
#include <utility>
#include <variant>

#include "ir/dim.h"
#include "ir/tables/table.h"

namespace CNTK::ir::table {

// ---- An index for each row of the first operand; -1 stands for none ----

/// The number of the row's sequence.
struct SequenceOfRow {
    static constexpr auto kName = "sequence-of-row";
};

/// The row's step in its sequence.
struct StepOfRow {
    static constexpr auto kName = "step-of-row";
};

/// The row's place when they are counted a sequence at a time. Unlike the row, it does not depend on the threads.
struct DrawOfRow {
    static constexpr auto kName = "draw-of-row";
};

/// The row's cell in a batch padded to [steps x sequences].
struct CellOfRow {
    static constexpr auto kName = "cell-of-row";
    enum Sizes : size_t { kPaddedSteps };
};

/// The row that lies `offset` steps earlier in its sequence.
struct ShiftedRow {
    static constexpr auto kName = "shifted-row";

    Index offset;
    auto Field() const { return std::pair("offset", offset); }
    bool operator==(const ShiftedRow&) const = default;
};

/// The source's row for the same step. Each of its sequences must be as long, or have one step, which serves for all.
struct MatchingStep {
    static constexpr auto kName = "matching-step";
    enum Operands : size_t { kLayout, kSource };
};

/// The number of the row's sequence, where a shift by `offset` reaches outside it.
struct SampleOfState {
    static constexpr auto kName = "sample-of-state";

    Index offset;
    auto Field() const { return std::pair("offset", offset); }
    bool operator==(const SampleOfState&) const = default;
};

/// Likewise the row of a state that is a sequence, and lies just before the row's own or just after it.
struct StepOfState {
    static constexpr auto kName = "step-of-state";
    enum Operands : size_t { kLayout, kState };

    Index offset;
    auto Field() const { return std::pair("offset", offset); }
    bool operator==(const StepOfState&) const = default;
};

// ---- Lists of rows, and of lengths ----

/// The row of each cell of [steps x sequences], or -1 in the padding.
struct RowOfCell {
    static constexpr auto kName = "row-of-cell";
};

/// The row of each sequence, which must have one step.
struct OnlySteps {
    static constexpr auto kName = "only-steps";
};

/// The row of each sequence's last step, or -1 if it has none.
struct LastSteps {
    static constexpr auto kName = "last-steps";
};

/// The row of each listed step of a listed sequence, which must exist.
struct PackedIndex {
    static constexpr auto kName = "packed-index";
    enum Operands : size_t { kLayout, kSequences, kSteps };
};

/// All the rows, step by step, and within a step in the order of the sequences.
struct RowsInBatchOrder {
    static constexpr auto kName = "rows-in-batch-order";
};

/// As [1 x sequences], how many windows fit into each sequence. One that holds a window has at least `kShortest` steps.
struct ConvolvedLengths {
    static constexpr auto kName = "convolved-lengths";
    enum Sizes : size_t { kShortest };

    Index stride;
    auto Field() const { return std::pair("stride", stride); }
    bool operator==(const ConvolvedLengths&) const = default;
};

// ---- New layouts, and the steps that a condition picks ----

/// The layout of a padded batch. If there is no operand, every sequence has all the steps.
struct LayOut {
    static constexpr auto kName = "lay-out";
    enum Operands : size_t { kLengths };
    enum Sizes : size_t { kPaddedSteps, kSequences };
};

/// Picks each step as often as it raises the rounded-up running sum of the condition. The results are the layout of the
/// picks, and the step that each row of it was.
struct Where {
    static constexpr auto kName = "where";
    enum Operands : size_t { kLayout, kCondition };
    enum Results : size_t { kPickedLayout, kPickedSteps };

    double epsilon;  ///< The share of a sum that may be rounding error.
    auto Field() const { return std::pair("epsilon", epsilon); }
    bool operator==(const Where&) const = default;
};

/// The same where exactly one step of each sequence must be picked, so that there is no new layout.
struct OneStepEach {
    static constexpr auto kName = "one-step-each";
    enum Operands : size_t { kLayout, kCondition };

    double epsilon;
    auto Field() const { return std::pair("epsilon", epsilon); }
    bool operator==(const OneStepEach&) const = default;
};

// ---- Checks ----

/// Throws unless the lengths in two layouts are equal.
struct SameLayout {
    static constexpr auto kName = "same-layout";
    enum Operands : size_t { kActual, kWanted };
};

/// Throws if a sequence began in an earlier minibatch.
struct WholeSequences {
    static constexpr auto kName = "whole-sequences";
};

using SequenceTable =
    std::variant<SequenceOfRow, StepOfRow, DrawOfRow, CellOfRow, ShiftedRow, MatchingStep, SampleOfState, StepOfState,
                 RowOfCell, OnlySteps, LastSteps, PackedIndex, RowsInBatchOrder, ConvolvedLengths, LayOut, Where,
                 OneStepEach, SameLayout, WholeSequences>;

}  // namespace CNTK::ir::table
