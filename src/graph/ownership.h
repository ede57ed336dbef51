// Who keeps a graph alive.
//
// A cell owns a node, and an output Variable holds its node's cell, so each node keeps its operands' nodes alive. That
// would leak a cycle. So the nodes of one move into a single cell, to which their old cells forward, and the edges
// between them drop their cells. A recurrent graph is then freed with its last handle.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "cntk/function.h"

namespace CNTK::detail {

struct Cell {
    std::vector<FunctionPtr> nodes;
    std::shared_ptr<Cell> mergedInto;  ///< Where the nodes have moved to, if they have.

    /// Does not recurse, however long the chain of cells that dies with it.
    ~Cell();
};

/// A pointer to the node that keeps its cell alive.
FunctionPtr Handle(Function& node);

/// The same variable, as a handle that keeps what computes it alive.
Variable Owning(const Variable& variable);

/// Moves the nodes of a cycle into one cell.
void MergeCycle(std::span<Function* const> nodes);

}  // namespace CNTK::detail
