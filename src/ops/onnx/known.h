// The numbers of a small value, where the compiler can tell them.
//
// Exported models compute their shapes with ordinary operators. Those are lowered like any others, and whatever needs a
// shape evaluates their instructions here, on sizes in place of numbers. The instructions are then dead code.
#pragma once

#include <optional>
#include <vector>

#include "ir/program.h"

namespace CNTK::imported {

/// Whole numbers, which may depend on free dimensions. Magnitudes beyond 2^53 are cut off there.
std::optional<ir::Shape> KnownSizes(const ir::Value& x);
std::optional<std::vector<double>> KnownReals(const ir::Value& x);

/// A value that those two know.
ir::Value Listed(ir::Program& program, const ir::Type& type, const std::vector<double>& numbers);

/// 1 if a < b, and otherwise 0.
inline ir::Dim IsLess(const ir::Dim& a, const ir::Dim& b) { return Larger(0, Smaller(1, b - a)); }

}  // namespace CNTK::imported
