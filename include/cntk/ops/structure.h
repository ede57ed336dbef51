// Operators that shape the graph rather than compute.
#pragma once

#include "cntk/function.h"

namespace CNTK {

/// One Function with all these outputs.
CNTK_API FunctionPtr Combine(const std::vector<Variable>& outputs, const std::wstring& name = L"");
/// The operand under another name.
CNTK_API FunctionPtr Alias(const Variable& operand, const std::wstring& name = L"");
/// The operand, with no gradient flowing back through it.
CNTK_API FunctionPtr StopGradient(const Variable& operand, const std::wstring& name = L"");

/// The whole graph beneath a node. A composite is returned as it is.
CNTK_API FunctionPtr AsComposite(const FunctionPtr& root, const std::wstring& name = L"");

/// Wraps a graph as one node. Each pair binds one of the body's placeholders, which are all its arguments, to a
/// variable outside. Blocks may nest 100 deep, and cost nothing when the graph runs. `body` is shared, not moved.
CNTK_API FunctionPtr AsBlock(FunctionPtr&& body, const std::vector<std::pair<Variable, Variable>>& arguments,
                             Dictionary&& attributes, const std::wstring& opName, const std::wstring& name);
inline FunctionPtr AsBlock(FunctionPtr&& body, const std::vector<std::pair<Variable, Variable>>& arguments,
                           const std::wstring& opName, const std::wstring& name = L"") {
    return AsBlock(std::move(body), arguments, Dictionary(), opName, name);
}

}  // namespace CNTK
