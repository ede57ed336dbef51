// Comparisons of arrays, values and graphs, for tests.
#pragma once

#include "cntk/function.h"

namespace CNTK {
namespace Internal {

/// Whether shapes and data types are equal, and each pair of elements is within one of the two tolerances.
/// The relative one is a fraction of the larger magnitude. Storage formats may differ, and NaN equals NaN.
CNTK_API bool AreEqual(const NDArrayView& a, const NDArrayView& b, double relativeTolerance = 0,
                       double absoluteTolerance = 0);
/// The same, for Values whose masks must agree. Padding is ignored.
CNTK_API bool AreEqual(const Value& a, const Value& b, double relativeTolerance = 0, double absoluteTolerance = 0);

/// Whether kind, name, shape, data type, sparsity, need of a gradient and the kinds of dynamic axes agree.
/// Uids and stored values are not compared.
CNTK_API bool AreEquivalent(const Variable& a, const Variable& b, bool parameterMatchesConstant = false);
/// Whether names, attributes, Outputs() and Inputs() agree, and so on for the nodes that compute those inputs.
/// The inputs of a composite are leaves, so compare RootFunction() to look inside one.
CNTK_API bool AreEquivalent(const FunctionPtr& a, const FunctionPtr& b);

}  // namespace Internal
}  // namespace CNTK
