// For the few operators that are algorithms rather than formulas, and so run on the host.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "ir/builder.h"

namespace CNTK::ops {

/// Emits a host instruction that sees its real operands as doubles and writes doubles, whatever the graph's type.
/// The results come back as `element`. No gradient passes through it.
template <typename Algorithm = ir::HostOp>
std::vector<ir::Value> InDouble(Algorithm algorithm, std::vector<ir::Value> operands,
                                const std::vector<ir::Shape>& resultShapes, ir::Element element) {
    for (ir::Value& operand : operands)
        if (operand.GetElement() == ir::Element::Float) operand = Convert(operand, ir::Element::Double);
    std::vector<ir::Type> types(resultShapes.size());
    std::ranges::transform(resultShapes, types.begin(),
                           [](const ir::Shape& shape) { return ir::Type{ir::Element::Double, shape}; });
    std::vector<ir::Value> results = operands[0].Owner().Emit(std::move(algorithm), operands, std::move(types));
    for (ir::Value& result : results) result = Convert(result, element);
    return results;
}

}  // namespace CNTK::ops
