// The equations of Einsum.
#pragma once

#include <string>
#include <vector>

#include "ir/program.h"

namespace CNTK::ops {

/// The label of each axis, from axis 0 on. A letter is its own label, and the axes of `...` have the numbers from 1 on.
struct Equation {
    static constexpr size_t kMaxOperands = 32;  ///< Choosing the pairs takes cubic time.

    std::vector<std::string> operands;
    std::string result;

    /// Throws `std::invalid_argument` if the text is malformed, or does not fit operands of these ranks.
    Equation(std::string text, const std::vector<size_t>& ranks, bool lastAxisFirst);

    /// The result for values that have rows after their labelled axes.
    ir::Value Contract(const std::vector<ir::Value>& values, bool inLoop) const;
};

}  // namespace CNTK::ops
