// The steps from which the operators of namespace Sequence are built.
#pragma once

#include <utility>

#include "cntk/ops/shape.h"

namespace CNTK {
namespace Internal {

/// Sequence::Where, on the axis whose length is `.first` times the condition's, plus `.second`.
CNTK_API FunctionPtr Where(const Variable& condition, const std::pair<size_t, int>& lengthScaleAndOffset,
                           const std::wstring& name = L"");
/// From step numbers, such as Where gives, to positions in the operand's minibatch.
CNTK_API FunctionPtr PackedIndex(const Variable& operand, const Variable& steps, const std::wstring& name = L"");
/// The operand's samples at those positions.
CNTK_API FunctionPtr GatherPacked(const Variable& operand, const Variable& index, const std::wstring& name = L"");
/// Zeros along the condition's sequences, with the operand's samples at those positions.
CNTK_API FunctionPtr ScatterPacked(const Variable& operand, const Variable& index, const Variable& condition,
                                   const std::wstring& name = L"");

/// Sequence::Gather and Sequence::Scatter, without a block around them.
CNTK_API FunctionPtr Gather(const Variable& operand, const Variable& condition, const std::wstring& name = L"");
CNTK_API FunctionPtr Gather(const Variable& operand, const Variable& condition,
                            const std::pair<size_t, int>& lengthScaleAndOffset, const std::wstring& name = L"");
CNTK_API FunctionPtr Scatter(const Variable& operand, const Variable& condition, const std::wstring& name = L"");
CNTK_API FunctionPtr Scatter(const Variable& operand, const Variable& condition,
                             const std::pair<size_t, int>& lengthScaleAndOffset, const std::wstring& name = L"");

/// A scalar 0 for each of the operand's samples.
CNTK_API FunctionPtr ZeroesWithDynamicAxesLike(const Variable& operand);
/// 1 at the first `count` steps of each sequence or, if that is negative, at the last.
CNTK_API FunctionPtr IsWithin(const Variable& operand, int count, const std::wstring& name = L"");

/// Not a second function, since a call with a FunctionPtr would find both.
using CNTK::Slice;

}  // namespace Internal
}  // namespace CNTK
