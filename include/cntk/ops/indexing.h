// Operators that add and drop axes, pad, and pick elements.
#pragma once

#include "cntk/function.h"

namespace CNTK {

// ---- Adding, dropping and merging axes ----

/// Drops every axis of size 1.
CNTK_API FunctionPtr Squeeze(const Variable& operand, const std::wstring& name = L"");
/// Drops these axes, which must have size 1.
CNTK_API FunctionPtr Squeeze(const Variable& operand, const std::vector<Axis>& axes, const std::wstring& name = L"");

/// Inserts an axis of size 1 before `axis`, which may be one past the last.
CNTK_API FunctionPtr ExpandDims(const Variable& operand, const Axis& axis, const std::wstring& name = L"");

/// The matrix of all the axes before `axis` by all the others. Axis(-1), the default, gives one column.
CNTK_API FunctionPtr Flatten(const Variable& operand, const Axis& axis, const std::wstring& name = L"");
inline FunctionPtr Flatten(const Variable& operand, const std::wstring& name = L"") {
    return Flatten(operand, Axis(-1), name);
}

/// Spreads each pixel's channels over a square of pixels: [W x H x bbC] becomes [bW x bH x C], for a block size b.
CNTK_API FunctionPtr DepthToSpace(const Variable& image, size_t blockSize, const std::wstring& name = L"");
/// The inverse of DepthToSpace.
CNTK_API FunctionPtr SpaceToDepth(const Variable& image, size_t blockSize, const std::wstring& name = L"");

// ---- Padding and picking ----

/// What Pad puts beside `a b c`. The numbers are stored in files.
enum class PaddingMode {
    CONSTANTPAD = 0,   ///< 0 0 | a b c | 0 0
    REFLECTPAD = 1,    ///< c b | a b c | b a
    SYMMETRICPAD = 2,  ///< b a | a b c | c b
};

/// Adds elements before and after those of each axis. A mirrored margin cannot be wider than what it mirrors.
CNTK_API FunctionPtr Pad(const Variable& operand, PaddingMode mode, const std::vector<size_t>& before,
                         const std::vector<size_t>& after, double fill = 0, const std::wstring& name = L"");

/// The table's entries at some positions of its last axis, which the indices' axes replace. Fractions are dropped from
/// the indices, and one that is out of range makes Forward throw.
CNTK_API FunctionPtr GatherOp(const Variable& indices, const Variable& table, const std::wstring& name = L"");
/// The same along any axis. Both ranks must be known.
CNTK_API FunctionPtr GatherOp(const Variable& indices, const Variable& table, const Axis& axis,
                              const std::wstring& name = L"");

/// Two outputs: the `k` largest elements along an axis, falling, and their indices. Of equals, the first comes first.
CNTK_API FunctionPtr TopK(const Variable& operand, size_t k, const Axis& axis, const std::wstring& name = L"");
inline FunctionPtr TopK(const Variable& operand, size_t k, const std::wstring& name = L"") {
    return TopK(operand, k, Axis(0), name);
}

/// An identity matrix in the shape of a static matrix, or of a batch of vectors, which are then its columns.
CNTK_API FunctionPtr EyeLike(const Variable& operand, bool sparseOutput, const std::wstring& name = L"");

// ---- The forms that ONNX has ----
namespace Internal {

/// Inserts axes of size 1 so that they lie at these places of the result.
CNTK_API FunctionPtr Unsqueeze(const Variable& operand, const std::vector<Axis>& axes, const std::wstring& name = L"");

/// Times(b, a) on axes 0 and 1, for each position of the further axes, which broadcast.
CNTK_API FunctionPtr MatMul(const Variable& a, const Variable& b, const std::wstring& name = L"");

/// alpha Times(a, b) + beta c, for matrices, with `a` and `b` transposed on request.
CNTK_API FunctionPtr Gemm(const Variable& a, const Variable& b, const Variable& c, float alpha = 1, float beta = 1,
                          bool transposeA = false, bool transposeB = false, const std::wstring& name = L"");

}  // namespace Internal
}  // namespace CNTK
