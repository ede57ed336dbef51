#include "graph/inference.h"

#include <algorithm>

#include "core/error.h"
#include "graph/walk.h"

namespace CNTK::detail {
namespace {

// Each pass over a cycle carries what is known through one more delay. A shape that grows each time never settles.
constexpr size_t kExtraPasses = 16;

thread_local size_t t_settledShapes = 0;

void InferCycle(std::vector<size_t> cycle, const std::vector<Function*>& postorder) {
    std::ranges::sort(cycle);
    for (size_t pass = 0; pass < cycle.size() + kExtraPasses; ++pass) {
        bool changed = false;
        for (const size_t member : cycle) changed |= RefreshOutputs(*postorder[member]);
        if (!changed) return;
    }
    Reject("{}: the shapes in its recurrence change with every step.", Describe(*postorder[cycle.back()]));
}

}  // namespace

void NoteSettledShape() { ++t_settledShapes; }

void InferGraph(const Function& root) {
    const std::vector<Function*> nodes = WalkGraph(root).postorder;
    const Edges edges = OperandEdges(nodes);
    const std::vector<std::vector<size_t>> components = StronglyConnected(edges);
    size_t settled = 0;
    do {
        settled = t_settledShapes;
        for (const std::vector<size_t>& component : components) {
            if (IsCycle(component, edges))
                InferCycle(component, nodes);
            else
                RefreshOutputs(*nodes[component[0]]);
        }
    } while (settled != t_settledShapes);
}

InferenceSnapshot::InferenceSnapshot(const Function& root) {
    const Walk walk = WalkGraph(root, {.intoBlocks = true});
    for (const Variable& leaf : walk.leaves) m_signatures.emplace_back(leaf, FieldsOf(leaf));
    for (Function* node : walk.preorder) {
        const std::vector<Variable>& outputs = OutputsOf(*node);
        for (const Variable& output : outputs) m_signatures.emplace_back(output, FieldsOf(output));
        // A primitive completes its attributes, such as a global pooling's window, once it knows its shapes.
        if (node->State().def != nullptr && outputs[0].Shape().IsUnknown())
            m_attributes.emplace_back(node, node->Attributes());
    }
}

void InferenceSnapshot::Restore() const {
    for (const auto& [variable, before] : m_signatures) {
        // Other threads may be reading the parts that have not changed. A value, once made, fixes its variable.
        VariableFields& fields = FieldsOf(variable);
        if (Signature(before).Learn(fields) && !fields.value) static_cast<Signature&>(fields) = before;
    }
    for (const auto& [node, before] : m_attributes) node->State().attributes = before;
}

}  // namespace CNTK::detail
