// Attention, and the positions that it needs.
#pragma once

#include "cntk/function.h"

namespace CNTK {

struct DotProductOptions {
    bool causal = false;  ///< A query sees the keys up to its own step.
    /// Optional, and broadcast to [keys x queries x heads]. A real one is added to the scores. One of an exact type,
    /// such as Bool, hides the keys where it is zero.
    Variable mask = {};
    double scale = 0;    ///< Of the dot products. By default, 1 over the square root of a key's size.
    double dropout = 0;  ///< The share of the weights that training drops.
    unsigned long seed = SentinelValueForAutoSelectRandomSeed;  ///< For that.
};

/// Gives each query a mean of the values, weighted by the softmax of its dot products with the keys, or zeros if it
/// sees none. Samples are [size x steps x heads x ...], or [size x steps] for one head. Keys and values may have fewer
/// heads, each of which then serves several neighbours among the queries'.
CNTK_API FunctionPtr ScaledDotProductAttention(const Variable& queries, const Variable& keys, const Variable& values,
                                               const DotProductOptions& options = {}, const std::wstring& name = L"");

/// 0, 1, 2 and so on, as Int32. For a static axis that is a vector of the axis's size, with no dynamic axes. For the
/// sequence axis it is a number at each step.
CNTK_API FunctionPtr Positions(const Variable& operand, const Axis& axis, const std::wstring& name = L"");

struct RotaryOptions {
    double base = 10000;       ///< Pair i of a vector of size n turns by its position over base^(2i / n).
    bool interleaved = false;  ///< Whether neighbours pair up, rather than the two halves.
};

/// Turns pairs of elements along axis 0 by angles that grow with the position. The positions broadcast to the other
/// axes, so they may be one for each step of a sequence, or a vector for axis 1.
CNTK_API FunctionPtr RotaryEmbedding(const Variable& operand, const Variable& positions,
                                     const RotaryOptions& options = {}, const std::wstring& name = L"");

namespace Sequence {

/// ScaledDotProductAttention along sequences, with no work for padding. Samples are [size x heads], or [size]. Keys and
/// values share a sequence axis. Queries may have another, or only the batch axis. A mask has no sequence axis, and may
/// have more steps than the longest sequence.
CNTK_API FunctionPtr Attention(const Variable& queries, const Variable& keys, const Variable& values,
                               const DotProductOptions& options = {}, const std::wstring& name = L"");

}  // namespace Sequence
}  // namespace CNTK
