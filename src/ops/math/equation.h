// The equations of Einsum.
#pragma once

#include <string>
#include <vector>

namespace CNTK::ops {

/// The label of each axis, from axis 0 on. A letter is its own label, and the axes of `...` have the numbers from 1 on.
struct Equation {
    std::vector<std::string> operands;
    std::string result;

    /// Throws `std::invalid_argument` if the text is malformed, or does not fit operands of these ranks.
    Equation(std::string text, const std::vector<size_t>& ranks, bool lastAxisFirst);
};

}  // namespace CNTK::ops
