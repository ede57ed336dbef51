// A map's expression as code for a machine with one accumulator, which is a group of vectors in registers. A chain of
// functions then touches memory only for its operands, and needs no compiler.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/operations.h"

namespace CNTK::backend::cpu {

/// Places are numbered with the map's operands first, then its results, then the temporaries.
struct MapCode {
    /// With x for the accumulator, and a, b and c for the step's places.
    enum class Action : std::uint8_t {
        Load,           ///< a
        Store,          ///< a = x
        Accumulate,     ///< a += x
        Add,            ///< x + a
        Subtract,       ///< x - a
        SubtractFrom,   ///< a - x
        Multiply,       ///< x a
        Divide,         ///< x / a
        DivideInto,     ///< a / x
        Max,            ///< max(x, a)
        Equal,          ///< x == a
        NotEqual,       ///< x != a
        Less,           ///< x < a
        Greater,        ///< a < x
        LessEqual,      ///< x <= a
        Select,         ///< x ? a : b
        SelectLess,     ///< x < a ? b : c
        SelectGreater,  ///< a < x ? b : c
        Square,
        Negate,
        Abs,
        Floor,
        Sqrt,
        Call,  ///< The step's function of x and, if it takes two, of a.
    };

    struct Step {
        Action action;
        ir::Scalar function;
        std::uint32_t a, b, c;
    };

    /// Results are stored after all operands have been read, so they may lie where those do. The place of a summed
    /// result is that of its partial sums.
    MapCode(const ir::MapOp& op, size_t operands);

    std::vector<Step> steps;
    size_t tensors, temporaries = 0;
    ir::Index cost = 0;  ///< Of all its steps, where an addition costs 1.
};

}  // namespace CNTK::backend::cpu
