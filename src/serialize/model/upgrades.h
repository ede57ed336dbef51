// Reading what earlier releases of CNTK wrote.
#pragma once

#include <vector>

#include "cntk/variable.h"
#include "serialize/model/records.h"

namespace CNTK::detail {

/// Brings the operands and attributes of one of a model's primitives to the form that they have in CNTK 2.7.
void UpgradePrimitive(const Record& model, const Record& primitive, std::vector<Variable>& operands,
                      Dictionary& attributes);

}  // namespace CNTK::detail
