// Reductions, and the softmax family.
//
// A static axis that is reduced stays, with size 1. AllStaticAxes gives rank 0; AllAxes also drops the dynamic axes.
// The batch axis can be reduced only if there is no sequence axis. Padding never counts. A NaN is both the
// largest and the smallest element.
#pragma once

#include "cntk/function.h"

namespace CNTK {
namespace Internal {

/// The general forms. `reduction` is Sum, Mean, LogSum, Max, Min, Prod, Argmax or Argmin.
CNTK_API FunctionPtr ReduceElements(const Variable& operand, const std::wstring& reduction, const Axis& axis,
                                    bool keepDimensions, const std::wstring& name = L"");
CNTK_API FunctionPtr ReduceElements(const Variable& operand, const std::wstring& reduction,
                                    const std::vector<Axis>& axes, bool keepDimensions, const std::wstring& name = L"");
inline FunctionPtr ReduceElements(const Variable& operand, const std::wstring& reduction, const Axis& axis,
                                  const std::wstring& name = L"") {
    return ReduceElements(operand, reduction, axis, axis != Axis::AllStaticAxes() && axis != Axis::AllAxes(), name);
}
inline FunctionPtr ReduceElements(const Variable& operand, const std::wstring& reduction, const std::vector<Axis>& axes,
                                  const std::wstring& name = L"") {
    return ReduceElements(operand, reduction, axes, true, name);
}

}  // namespace Internal

/// The sum.
inline FunctionPtr ReduceSum(const Variable& operand, const Axis& axis, const std::wstring& name = L"") {
    return Internal::ReduceElements(operand, L"Sum", axis, name);
}
inline FunctionPtr ReduceSum(const Variable& operand, const std::vector<Axis>& axes, bool keepDimensions = true,
                             const std::wstring& name = L"") {
    return Internal::ReduceElements(operand, L"Sum", axes, keepDimensions, name);
}

/// The mean.
inline FunctionPtr ReduceMean(const Variable& operand, const Axis& axis, const std::wstring& name = L"") {
    return Internal::ReduceElements(operand, L"Mean", axis, name);
}
inline FunctionPtr ReduceMean(const Variable& operand, const std::vector<Axis>& axes, bool keepDimensions = true,
                              const std::wstring& name = L"") {
    return Internal::ReduceElements(operand, L"Mean", axes, keepDimensions, name);
}

/// The logarithm of the sum of the exponentials.
inline FunctionPtr ReduceLogSum(const Variable& operand, const Axis& axis, const std::wstring& name = L"") {
    return Internal::ReduceElements(operand, L"LogSum", axis, name);
}
inline FunctionPtr ReduceLogSum(const Variable& operand, const std::vector<Axis>& axes, bool keepDimensions = true,
                                const std::wstring& name = L"") {
    return Internal::ReduceElements(operand, L"LogSum", axes, keepDimensions, name);
}

/// The largest element. Every tie gets the whole gradient.
inline FunctionPtr ReduceMax(const Variable& operand, const Axis& axis, const std::wstring& name = L"") {
    return Internal::ReduceElements(operand, L"Max", axis, name);
}
inline FunctionPtr ReduceMax(const Variable& operand, const std::vector<Axis>& axes, bool keepDimensions = true,
                             const std::wstring& name = L"") {
    return Internal::ReduceElements(operand, L"Max", axes, keepDimensions, name);
}

/// The smallest element. Every tie gets the whole gradient.
inline FunctionPtr ReduceMin(const Variable& operand, const Axis& axis, const std::wstring& name = L"") {
    return Internal::ReduceElements(operand, L"Min", axis, name);
}
inline FunctionPtr ReduceMin(const Variable& operand, const std::vector<Axis>& axes, bool keepDimensions = true,
                             const std::wstring& name = L"") {
    return Internal::ReduceElements(operand, L"Min", axes, keepDimensions, name);
}

/// The product.
inline FunctionPtr ReduceProd(const Variable& operand, const Axis& axis, const std::wstring& name = L"") {
    return Internal::ReduceElements(operand, L"Prod", axis, name);
}
inline FunctionPtr ReduceProd(const Variable& operand, const std::vector<Axis>& axes, bool keepDimensions = true,
                              const std::wstring& name = L"") {
    return Internal::ReduceElements(operand, L"Prod", axes, keepDimensions, name);
}

/// One total over all the elements of all the steps of the minibatch.
inline FunctionPtr ReduceSum(const Variable& operand, const std::wstring& name = L"") {
    return ReduceSum(operand, Axis::AllAxes(), name);
}

/// The sum of the magnitudes.
CNTK_API FunctionPtr ReduceL1(const Variable& operand, const std::vector<Axis>& axes, bool keepDimensions = true,
                              const std::wstring& name = L"");
/// The Euclidean length.
CNTK_API FunctionPtr ReduceL2(const Variable& operand, const std::vector<Axis>& axes, bool keepDimensions = true,
                              const std::wstring& name = L"");
/// The sum of the squares.
CNTK_API FunctionPtr ReduceSumSquare(const Variable& operand, const std::vector<Axis>& axes, bool keepDimensions = true,
                                     const std::wstring& name = L"");

/// The index of the first largest, or smallest, element.
inline FunctionPtr Argmax(const Variable& operand, const Axis& axis, const std::wstring& name = L"") {
    return Internal::ReduceElements(operand, L"Argmax", axis, name);
}
inline FunctionPtr Argmin(const Variable& operand, const Axis& axis, const std::wstring& name = L"") {
    return Internal::ReduceElements(operand, L"Argmin", axis, name);
}

/// exp(x) over its sum: along all the static axes together, or along one. As in CNTK, an operand with no dynamic axes
/// counts as a batch of its runs along axis 0, here and for Hardmax.
CNTK_API FunctionPtr Softmax(const Variable& operand, const std::wstring& name = L"");
CNTK_API FunctionPtr Softmax(const Variable& operand, const Axis& axis, const std::wstring& name = L"");
/// The logarithm of Softmax. Unlike that, it works along axis 0 by default.
CNTK_API FunctionPtr LogSoftmax(const Variable& operand, const Axis& axis, const std::wstring& name = L"");
inline FunctionPtr LogSoftmax(const Variable& operand, const std::wstring& name = L"") {
    return LogSoftmax(operand, Axis(0), name);
}
/// 1 at the sample's first largest element, and 0 elsewhere.
CNTK_API FunctionPtr Hardmax(const Variable& operand, const std::wstring& name = L"");

}  // namespace CNTK
