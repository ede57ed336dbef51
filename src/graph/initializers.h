// Runs initializers.
#pragma once

#include "graph/variable_fields.h"

namespace CNTK::detail {

/// The initializer with the next automatic seed, if it asks for one. Each parameter so gets values of its own.
ParameterInitializer Seeded(ParameterInitializer initializer);

NDArrayViewPtr InitialValue(const PendingValue& pending, const Variable& variable);

}  // namespace CNTK::detail
