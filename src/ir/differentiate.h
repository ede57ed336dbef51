// Reverse-mode differentiation of a program.
#pragma once

#include <vector>

#include "ir/program.h"

namespace CNTK::ir {

/// A value, and the gradient that arrives at it from outside.
struct Seed {
    Value root, gradient;
};

/// Appends the backward phase to the program, and returns the gradient of each leaf.
std::vector<Value> Differentiate(Program& program, const std::vector<Seed>& seeds, const std::vector<Value>& leaves);

}  // namespace CNTK::ir
