// Cross entropy from the numbers of classes.
#pragma once

#include "cntk/function.h"

namespace CNTK {

struct CrossEntropyOptions {
    int ignoredLabel = -100;  ///< Its loss and its gradient are zero.
    double smoothing = 0;     ///< The share of each label that is spread evenly over all classes.
};

/// The cross entropy of the softmax of scores [classes x ...] for each label in [...], which is also the result's
/// shape. One label may have the shape [] or [1]. Labels may have any type; one out of range makes the run throw.
CNTK_API FunctionPtr CrossEntropy(const Variable& scores, const Variable& labels,
                                  const CrossEntropyOptions& options = {}, const std::wstring& name = L"");

}  // namespace CNTK
