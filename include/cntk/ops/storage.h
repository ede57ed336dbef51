// Operators about how and where a value is kept.
#pragma once

#include "cntk/function.h"

namespace CNTK {

/// The operand as Float, Double or Float16, rounded to nearest; as Int32, Int64 or UInt8, without its fraction; or as
/// Bool, which is true unless it is zero.
CNTK_API FunctionPtr Cast(const Variable& operand, DataType type, const std::wstring& name = L"");

/// Passes `source` on, and stores it in `target`, a parameter or constant of its shape. The whole pass sees the old
/// value: the new one is stored after Forward or, in training, after Backward.
CNTK_API FunctionPtr Assign(const Variable& target, const Variable& source, const std::wstring& name = L"");

/// Stands for an operator that another runtime implements. It can be saved and loaded, but not evaluated.
CNTK_API FunctionPtr CustomProxyOp(const std::vector<Variable>& operands, const std::wstring& customOp,
                                   const NDShape& outputShape, DataType outputType, const std::wstring& name = L"");

}  // namespace CNTK
