// What a Dim is made of.
#pragma once

#include "core/error.h"
#include "ir/dim.h"

namespace CNTK::ir {

/// A formula that no polynomial can express.
struct Dim::Compound : Formula {
    std::vector<size_t> symbols;  ///< Sorted.
    size_t depth = 1;
    /// Whether it is made of several compounds. Only there do paths multiply, so only there must a walk remember.
    bool forks = false;
    bool isNonNegative = false;
};

struct Dim::Factor {
    size_t symbol = 0;
    std::shared_ptr<const Compound> compound;  ///< Null for a symbol.

    std::strong_ordering operator<=>(const Factor& other) const;
    bool operator==(const Factor& other) const { return std::is_eq(*this <=> other); }
};

struct Dim::Term {
    std::vector<Factor> factors;  ///< Sorted.
    Index coefficient = 1;

    auto operator<=>(const Term&) const = default;
};

inline Index CheckedSum(Index a, Index b) {
    Index sum = 0;
    if (__builtin_add_overflow(a, b, &sum)) detail::Reject("A tensor is too large: {} plus {} overflows.", a, b);
    return sum;
}

inline Index CheckedProduct(Index a, Index b) {
    Index product = 0;
    if (__builtin_mul_overflow(a, b, &product)) detail::Reject("A tensor is too large: {} times {} overflows.", a, b);
    return product;
}

inline Index FloorQuotient(Index a, Index b) { return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

}  // namespace CNTK::ir
