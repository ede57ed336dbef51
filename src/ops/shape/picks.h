// Results whose elements are copies of an operand's, where the data decides which. Each row is treated by itself, so
// they may be part of a recurrence.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ir/builder.h"

namespace CNTK::ops {

/// Says which element of its own row each element of the result takes, or -1 for a zero.
struct Chooser {
    std::string name;
    std::vector<ir::Value> operands;  ///< It sees them in double. They have the result's rows.
    std::vector<ir::Dim> sizes;
    std::function<void(ir::HostCall&)> choose;
};

ir::Value PickElements(const ir::Value& source, const ir::Shape& result, Chooser chooser);

}  // namespace CNTK::ops
