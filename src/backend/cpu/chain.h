// The commonest epilogues are chains: gains, biases, residuals and rectifiers, each applied to what the last one gave.
// A kernel applies those to its sums while they are still in registers.
#pragma once

#include <array>

#include "backend/cpu/map_code.h"
#include "backend/strided.h"

namespace CNTK::backend::cpu {

template <typename T>
struct Chain {
    static constexpr size_t kMostLinks = 5;

    struct Link {
        MapCode::Action action;   ///< Add, Multiply or Max.
        Matrix<const T> operand;  ///< Shaped as the result. Its row stride is 1, except that Max takes a single number.
    };

    std::array<Link, kMostLinks> links;
    size_t count = 0;

    explicit operator bool() const { return count > 0; }
};

}  // namespace CNTK::backend::cpu
