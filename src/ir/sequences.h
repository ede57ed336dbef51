// Builders for packed sequences. A packed value's last axis counts the rows of a layout.
#pragma once

#include <vector>

#include "ir/builder.h"

namespace CNTK::ir {

/// The type of a new layout of that many sequences.
Type NewLayoutType(Program& program, const Dim& sequences);

inline const Dim& RowsOf(const Value& layout) { return layout[0]; }
inline const Dim& StepsOf(const Value& layout) { return layout[1]; }
inline const Dim& SequencesOf(const Value& layout) { return layout[2]; }

/// A table with an index for each row of the first layout.
Value RowTable(const TableOp& table, const std::vector<Value>& layouts, std::vector<Dim> sizes = {});

/// For each row, the number of its sequence.
Value SequenceOfRow(const Value& layout);
/// For each row, its place when they are counted a sequence at a time, which does not depend on the threads.
Value DrawOfRow(const Value& layout);

/// From [sample... x steps x sequences] to [sample... x rows]. There may be more steps than the layout has.
Value Pack(const Value& padded, const Value& layout);
/// From [sample... x rows] to [sample... x steps x sequences].
Value Unpack(const Value& packed, const Value& layout, double padding = 0);

/// Starts y[t] = x[t - offset], where `boundary` [width x rows] serves for steps outside the sequence.
/// The source x may depend on the result; CloseShift supplies it.
Value OpenShift(const Value& boundary, const Value& layout, Index offset);
void CloseShift(const Value& shift, const Value& source);

/// Makes the run throw unless the layouts are equal.
void RequireSameLayout(const Value& actual, const Value& wanted);
/// Makes the run throw if one of the sequences began in an earlier minibatch.
void RequireWholeSequences(const Value& layout);

}  // namespace CNTK::ir
