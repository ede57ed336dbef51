// Finds where a NaN or an infinity came from.
#pragma once

#include <string>
#include <unordered_map>

#include "graph/value_map.h"
#include "ops/lower_context.h"

namespace CNTK::network {

/// Which variables held a NaN or an infinity in one run.
class NonFiniteValues {
public:
    /// Has the program look through the variable's numbers.
    void Watch(const Variable& variable, const ops::Operand& lowered, bool inLoop);

    /// Follows such numbers back from a variable, to one whose operands had none.
    Variable Origin(const detail::FlatGraph& graph, Variable variable) const;
    bool Has(const Variable& variable) const { return m_found.contains(variable); }

private:
    struct Finding {
        bool hasNan, inLoop;
        ir::Index firstRow;
    };

    std::unordered_map<Variable, Finding> m_found;
};

/// Runs the graph again as in training, but changes no stored value. Returns a sentence on what made `output` NaN or
/// infinite.
std::string FindNonFinite(const Function& function, const Variable& output, const ValueMap& arguments,
                          const DeviceDescriptor& device);

}  // namespace CNTK::network
