// Operators that work along one axis, and keep the shape.
#pragma once

#include "cntk/function.h"

namespace CNTK {

/// (x - mean) / sqrt(variance + epsilon), along a static axis or all of them.
CNTK_API FunctionPtr LayerNormalization(const Variable& operand, const Axis& axis, double epsilon = 1e-5,
                                        const std::wstring& name = L"");
/// x / sqrt(mean of the squares + epsilon), likewise.
CNTK_API FunctionPtr RMSNormalization(const Variable& operand, const Axis& axis, double epsilon = 1e-5,
                                      const std::wstring& name = L"");

/// The sum of each element and those before it, along a static axis or the sequence axis.
CNTK_API FunctionPtr CumulativeSum(const Variable& operand, const Axis& axis, const std::wstring& name = L"");

}  // namespace CNTK
