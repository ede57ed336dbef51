// Where values lie in memory.
#pragma once

#include <optional>
#include <vector>

#include "ir/program.h"

namespace CNTK::compiler {

/// A value's axes, from the one that varies fastest in memory.
using AxisOrder = std::vector<size_t>;

struct Placement {
    /// The value that fills the whole buffer. Views and concatenated pieces share one.
    ir::ValueId buffer = ir::kNone;
    ir::Dim offset;
    std::vector<ir::Dim> strides;

    bool operator==(const Placement&) const = default;
};

/// By value.
using Placements = std::vector<Placement>;

AxisOrder NaturalOrder(size_t rank);
/// For [spatial... x channels x samples]: the channels first.
AxisOrder ChannelsLastOrder(size_t rank);

std::vector<ir::Dim> DenseStrides(const ir::Shape& shape, const AxisOrder& order);
bool IsDense(const ir::Shape& shape, const Placement& placement, const AxisOrder& order);

/// The order that the strides follow. Axes of size 1 keep their place, as does the last axis: loops need rows whole.
AxisOrder OrderOf(const ir::Shape& shape, const Placement& placement);

/// The placement of a view's result, given its operand's; none if it takes a copy.
std::optional<Placement> PlaceView(const ir::Program& program, const ir::Instruction& view, const Placement& operand);

}  // namespace CNTK::compiler
