// Matrix products.
#pragma once

#include "cntk/function.h"

namespace CNTK {

/// Values of Times' `inferInputRankToMap`.
enum : int {
    TimesNoInferredInputRank = -1,
    TimesReduceSequenceAxisWithoutInferredInputRank = -2,  ///< Also sums the products over each sequence.
};

/// Contracts the axes of `left` after its first `outputRank` with the first axes of `right`. Either may have dynamic
/// axes. With a sparse `right` this is an embedding, and the gradient of `left` is sparse.
/// If `inferInputRankToMap` is 0 or more and `left` ends in an inferred dimension, it gains axes until only that many
/// of `right` are left over.
CNTK_API FunctionPtr Times(const Variable& left, const Variable& right, size_t outputRank, int inferInputRankToMap,
                           const std::wstring& name = L"");
inline FunctionPtr Times(const Variable& left, const Variable& right, size_t outputRank,
                         const std::wstring& name = L"") {
    return Times(left, right, outputRank, TimesNoInferredInputRank, name);
}
inline FunctionPtr Times(const Variable& left, const Variable& right, const std::wstring& name = L"") {
    return Times(left, right, 1, name);
}

/// Times with `left`, a matrix or a vector, transposed. The dot product of two vectors has the shape [1].
CNTK_API FunctionPtr TransposeTimes(const Variable& left, const Variable& right, size_t outputRank,
                                    const std::wstring& name = L"");
inline FunctionPtr TransposeTimes(const Variable& left, const Variable& right, const std::wstring& name = L"") {
    return TransposeTimes(left, right, 1, name);
}

}  // namespace CNTK
