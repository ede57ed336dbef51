// Chains of views, before values have been placed.
#pragma once

#include "compiler/placement.h"
#include "ir/viewed.h"

namespace CNTK::compiler {

/// Where the value would lie if what it is a view of were dense, in the natural order. None if a view takes a copy.
inline std::optional<Placement> PlaceViews(const ir::Program& program, ir::ValueId value) {
    std::vector<const ir::Instruction*> views;
    for (; program.Producer(value).IsView(); value = views.back()->operands[0])
        views.push_back(&program.Producer(value));
    const ir::Shape& shape = program.TypeOf(value).shape;
    std::optional<Placement> placement = Placement{value, 0, DenseStrides(shape, NaturalOrder(shape.size()))};
    for (; placement && !views.empty(); views.pop_back()) placement = PlaceView(program, *views.back(), *placement);
    return placement;
}

}  // namespace CNTK::compiler
