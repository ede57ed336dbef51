// The data of a call, by variable.
#pragma once

#include <unordered_map>

#include "cntk/value.h"
#include "cntk/variable.h"

namespace CNTK {

using ValueMap = std::unordered_map<Variable, ValuePtr>;

}  // namespace CNTK
