// Operators on sequences and on the batch: recurrence, selection, and moves between dynamic and static axes.
#pragma once

#include <string>
#include <utility>

#include "cntk/function.h"

namespace CNTK {

/// y[t] = x[t - offset], or the initial state before a sequence's start. The operand may depend on the result: start
/// from a placeholder, and close the loop with `ReplacePlaceholders`. The state may be static, one per sequence, or a
/// sequence itself, whose last steps then serve. A sequence that continues one of the previous minibatch reads on from
/// where that one ended.
CNTK_API FunctionPtr PastValue(const Variable& operand, const Variable& initialState, size_t offset = 1,
                               const std::wstring& name = L"");
/// The same, starting from zero.
CNTK_API FunctionPtr PastValue(const Variable& operand, size_t offset = 1, const std::wstring& name = L"");

/// y[t] = x[t + offset], or the initial state past a sequence's end. Of a state that is a sequence, the first steps
/// serve.
CNTK_API FunctionPtr FutureValue(const Variable& operand, const Variable& initialState, size_t offset = 1,
                                 const std::wstring& name = L"");
/// The same, starting from zero.
CNTK_API FunctionPtr FutureValue(const Variable& operand, size_t offset = 1, const std::wstring& name = L"");

/// Stacked recurrent layers of `lstm`, `gru`, `rnnTanh` or `rnnReLU` cells, with all their weights in one parameter,
/// laid out as cuDNN does. Give that parameter two inferred dimensions.
CNTK_API FunctionPtr OptimizedRNNStack(const Variable& operand, const Variable& weights, size_t hiddenSize,
                                       size_t layers, bool bidirectional = false, const std::wstring& cell = L"lstm",
                                       const std::wstring& name = L"");

/// Turns the last static axis into a new sequence axis, keeping `lengths` steps of each sample.
CNTK_API FunctionPtr ToSequence(const Variable& operand, const Variable& lengths, const std::wstring& axisNamePrefix,
                                const std::wstring& name = L"");
/// The same, keeping every step.
CNTK_API FunctionPtr ToSequence(const Variable& operand, const std::wstring& axisNamePrefix,
                                const std::wstring& name = L"");
/// Turns the last static axis into the sequence axis of `like`.
CNTK_API FunctionPtr ToSequenceLike(const Variable& operand, const Variable& like, const std::wstring& name = L"");

/// The operand on the dynamic axes of `axesFrom`. It is repeated along those that it lacks.
CNTK_API FunctionPtr ReconcileDynamicAxes(const Variable& operand, const Variable& axesFrom,
                                          const std::wstring& name = L"");

/// Turns the last static axis into the batch axis.
CNTK_API FunctionPtr ToBatch(const Variable& operand, const std::wstring& name = L"");
/// Turns the batch axis into a last, free static axis.
CNTK_API FunctionPtr UnpackBatch(const Variable& operand, const std::wstring& name = L"");

namespace Sequence {

/// 1 at a sequence's first step, else 0.
CNTK_API FunctionPtr IsFirst(const Variable& operand, const std::wstring& name = L"");
/// 1 at a sequence's last step, else 0.
CNTK_API FunctionPtr IsLast(const Variable& operand, const std::wstring& name = L"");

/// The steps from `begin` up to `end` of each sequence. A negative index, or an end of 0, counts from the sequence's
/// own end. A slice of one step has no sequence axis.
CNTK_API FunctionPtr Slice(const Variable& operand, int begin, int end, const std::wstring& name = L"");
/// Each sequence's first step.
CNTK_API FunctionPtr First(const Variable& operand, const std::wstring& name = L"");
/// Each sequence's last step.
CNTK_API FunctionPtr Last(const Variable& operand, const std::wstring& name = L"");

/// The numbers of the steps at which the condition holds, on a new axis. A condition of 2 repeats its step, and one of
/// 0.5 picks every other.
CNTK_API FunctionPtr Where(const Variable& condition, const std::wstring& name = L"");

/// The steps at which the condition holds.
CNTK_API FunctionPtr Gather(const Variable& operand, const Variable& condition, const std::wstring& name = L"");
/// The same, on the axis whose length is `lengthScaleAndOffset.first` times the condition's, plus `.second`.
CNTK_API FunctionPtr Gather(const Variable& operand, const Variable& condition,
                            const std::pair<size_t, int>& lengthScaleAndOffset, const std::wstring& name = L"");

/// The inverse of Gather: the operand's steps where the condition holds, and zeros elsewhere.
CNTK_API FunctionPtr Scatter(const Variable& operand, const Variable& condition, const std::wstring& name = L"");
/// The same, for an operand on the axis that `lengthScaleAndOffset` derives from the condition's.
CNTK_API FunctionPtr Scatter(const Variable& operand, const Variable& condition,
                             const std::pair<size_t, int>& lengthScaleAndOffset, const std::wstring& name = L"");

/// Repeats one sample per sequence at every step of `like`.
CNTK_API FunctionPtr BroadcastAs(const Variable& operand, const Variable& like, const std::wstring& name = L"");

/// The sum over each sequence's steps.
CNTK_API FunctionPtr ReduceSum(const Variable& operand, const std::wstring& name = L"");
/// The maximum over each sequence's steps.
CNTK_API FunctionPtr ReduceMax(const Variable& operand, const std::wstring& name = L"");
/// Softmax over each sequence's steps, separately for each element.
CNTK_API FunctionPtr Softmax(const Variable& operand, const std::wstring& name = L"");

/// Turns the sequence axis into a last, free static axis, padded to the longest sequence. Unless it is suppressed, a
/// second output is 1 at the real steps and 0 in the padding.
CNTK_API FunctionPtr Unpack(const Variable& operand, double padding, bool suppressMask, const std::wstring& name = L"");

}  // namespace Sequence
}  // namespace CNTK
