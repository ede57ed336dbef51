// Which of Clone's replacements are computed from the very graph that it copies.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "cntk/variable.h"

namespace CNTK::detail {

/// Those of the replacements that are, or are computed from, one of the `copied` variables. One that would close a loop
/// without a delay is left out: it applies a model to its own result, as f(f(x)).
std::unordered_map<Variable, Variable> FedBack(const std::unordered_map<Variable, Variable>& replacements,
                                               const std::unordered_set<Variable>& copied);

}  // namespace CNTK::detail
