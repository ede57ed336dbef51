// Reverse-mode differentiation of a program.
#pragma once

#include <vector>

#include "ir/program.h"

namespace CNTK::ir {

/// A value, and the gradient that arrives at it from outside.
struct Seed {
    Value root, gradient;
};

/// Returns the gradient of each leaf, which may be any value. The instructions join the phase of `program.origin`, and
/// may be differentiated in their turn. That throws where a gradient comes from a host call.
std::vector<Value> Differentiate(Program& program, const std::vector<Seed>& seeds, const std::vector<Value>& leaves);

}  // namespace CNTK::ir
