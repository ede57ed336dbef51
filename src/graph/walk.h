// Walks over the graph. Only the nesting of blocks, which is limited, uses the stack.
#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/graph_algorithms.h"
#include "graph/function_state.h"

namespace CNTK::detail {

struct WalkOptions {
    bool intoBlocks = false;
    bool pythonOrder = false;
    bool skipsSettled = false;  ///< Leaves out the settled nodes, the root excepted.
};

/// What lies beneath a root, each thing at first sight, depth first, with operands from left to right.
struct Walk {
    std::vector<Function*> preorder;   ///< A block's body follows the block.
    std::vector<Function*> postorder;  ///< Each node follows its operands' nodes, except where they close a cycle.
    std::vector<Variable> leaves;
};

Walk WalkGraph(const Function& root, WalkOptions options = {});

/// A node's operands, in the order of C++ or of Python.
std::vector<Variable> OperandsOf(const Function& node, bool pythonOrder);

/// Whether it is a PastValue or a FutureValue.
bool IsDelay(const Function& node);

/// From each of the nodes to those among them that compute its operands.
Edges OperandEdges(const std::vector<Function*>& nodes);

/// The graph as it computes: with every block replaced by its body.
class FlatGraph {
public:
    /// If it skips the settled nodes, their outputs count as leaves.
    explicit FlatGraph(const Function& root, bool skipsSettled = false);

    bool Contains(const Variable& variable) const { return m_members.contains(variable); }
    /// The leaf, or the output of a node other than a block, that a variable comes to.
    Variable Resolve(Variable variable) const;

    /// The innermost block whose body has that node, or null.
    const Function* BlockAround(const Function& node) const;

    /// For messages: the node, and the innermost layer around it with its whole path.
    std::string Describe(const Function& node) const;

    /// What some variables depend on.
    struct Part {
        /// In groups, each after those it needs. A cycle is one group, in which only a delay precedes its operand.
        struct Group {
            std::vector<Function*> nodes;
            bool isCycle;
        };
        std::vector<Group> groups;
        std::vector<Variable> leaves;
    };
    /// Throws if a cycle has no delay.
    Part Beneath(const std::vector<Variable>& variables) const;
    /// The variables, resolved, and all that they depend on at the same step.
    std::unordered_set<Variable> UndelayedBeneath(std::vector<Variable> variables) const;

private:
    std::unordered_set<Variable> m_members;
    std::unordered_map<Variable, Variable> m_standsFor;
    std::unordered_map<const Function*, const Function*> m_blockAround;
};

}  // namespace CNTK::detail
