// Products along any axes.
#pragma once

#include "cntk/function.h"

namespace CNTK {

/// Which axis the first letter of each term of an equation names.
enum class EinsumOrder { AxisZeroFirst, LastAxisFirst };

/// Einstein's notation, as in `ij,jk->ik`: the product of the operands, summed along the letters that the result lacks.
/// Letters name static axes, `...` stands for any others, and sizes of 1 broadcast. Without `->`, the result has the
/// letters that occur once, in the order of ASCII. With LastAxisFirst, an equation means what it does in NumPy.
CNTK_API FunctionPtr Einsum(const std::wstring& equation, const std::vector<Variable>& operands,
                            EinsumOrder order = EinsumOrder::AxisZeroFirst, const std::wstring& name = L"");

/// [m x k x ...] times [k x n x ...], as [m x n x ...]. The further axes broadcast.
CNTK_API FunctionPtr BatchedTimes(const Variable& left, const Variable& right, const std::wstring& name = L"");

}  // namespace CNTK
