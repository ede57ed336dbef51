// The table of scalar functions.
#pragma once

#include "ir/program.h"

namespace CNTK::ir {

/// What a derivative may be written in terms of: y = f(a, b, c), and the gradient that arrives at y.
struct ScalarTerms {
    Value a, b, c, y, dy;
};

struct ScalarDefinition {
    using Gradient = Value (*)(const ScalarTerms&);

    Scalar function;
    const char* name;
    size_t arity;
    /// The meaning. A back end may compute it faster, but not differently.
    double (*evaluate)(double a, double b, double c);
    const char* formula;  ///< The same, as the text of a C++ expression.
    /// Per operand; null where no gradient flows.
    std::array<Gradient, 3> gradients;
};

const ScalarDefinition& Definition(Scalar function);

/// About how long it takes, where an addition takes 1.
Index CostOf(Scalar function);

}  // namespace CNTK::ir
