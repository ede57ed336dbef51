// Activations that CNTK lacks.
#pragma once

#include "cntk/function.h"

namespace CNTK {

/// Gauss's error function.
CNTK_API FunctionPtr Erf(const Variable& operand, const std::wstring& name = L"");
/// x times the normal distribution's cumulative probability at x.
CNTK_API FunctionPtr GELU(const Variable& operand, const std::wstring& name = L"");
/// The approximation of GELU by a tanh, with which GPT-2 was trained.
CNTK_API FunctionPtr TanhGELU(const Variable& operand, const std::wstring& name = L"");
/// x times its sigmoid.
CNTK_API FunctionPtr SiLU(const Variable& operand, const std::wstring& name = L"");

}  // namespace CNTK
