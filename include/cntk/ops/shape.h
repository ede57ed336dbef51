// Operators that rearrange a sample's elements.
#pragma once

#include "cntk/function.h"

namespace CNTK {

/// Replaces the axes from `begin` up to `end` by `shape`, which may have one inferred dimension.
CNTK_API FunctionPtr Reshape(const Variable& operand, const NDShape& shape, const Axis& begin, const Axis& end,
                             const std::wstring& name = L"");
inline FunctionPtr Reshape(const Variable& operand, const NDShape& shape, const std::wstring& name = L"") {
    return Reshape(operand, shape, Axis(0), Axis::EndStaticAxis(), name);
}

/// The result's axis i is the operand's axis `permutation[i]`.
CNTK_API FunctionPtr Transpose(const Variable& operand, const std::vector<Axis>& permutation,
                               const std::wstring& name = L"");
/// Swaps two axes. One past the rank counts as having size 1.
CNTK_API FunctionPtr TransposeAxes(const Variable& operand, const Axis& first, const Axis& second,
                                   const std::wstring& name = L"");
/// Transposes a matrix.
CNTK_API FunctionPtr Transpose(const Variable& operand, const std::wstring& name = L"");

/// The positions from `begin` up to `end` along some static axes. A negative begin, or an end that is not positive,
/// counts from the axis's end. A negative stride walks the same range backwards.
CNTK_API FunctionPtr Slice(const Variable& operand, const std::vector<Axis>& axes, const std::vector<int>& begin,
                           const std::vector<int>& end, const std::vector<int>& strides,
                           const std::wstring& name = L"");
inline FunctionPtr Slice(const Variable& operand, const std::vector<Axis>& axes, const std::vector<int>& begin,
                         const std::vector<int>& end, const std::wstring& name = L"") {
    return Slice(operand, axes, begin, end, std::vector<int>(axes.size(), 1), name);
}
/// The same along one axis, which may be the operand's sequence axis.
CNTK_API FunctionPtr Slice(const Variable& operand, const Axis& axis, int begin, int end,
                           const std::wstring& name = L"");
/// With lists in braces. Without this form, a list of one stride would be taken for the name.
inline FunctionPtr Slice(const Variable& operand, std::initializer_list<Axis> axes, std::initializer_list<int> begin,
                         std::initializer_list<int> end, std::initializer_list<int> strides,
                         const std::wstring& name = L"") {
    return Slice(operand, std::vector<Axis>(axes), std::vector<int>(begin), std::vector<int>(end),
                 std::vector<int>(strides), name);
}

/// Joins the operands along an axis, which may be a new one. The other axes broadcast.
CNTK_API FunctionPtr Splice(const std::vector<Variable>& operands, const Axis& axis, const std::wstring& name = L"");

/// Turns each index into a vector along a new axis, with a 1 at that index; one out of range gives zeros.
/// A sparse result needs axis 0, and makes Times an embedding.
CNTK_API FunctionPtr OneHotOp(const Variable& indices, size_t classes, bool sparseOutput, const Axis& axis,
                              const std::wstring& name = L"");

}  // namespace CNTK
