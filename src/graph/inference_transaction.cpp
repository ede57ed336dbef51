#include "graph/inference_transaction.h"

#include <algorithm>

#include "graph/inference.h"
#include "graph/ownership.h"
#include "graph/walk.h"

namespace CNTK::detail {
namespace {

// A primitive completes its attributes, such as a global pooling's window, once it knows its shapes.
bool MayCompleteAttributes(const Function& node) {
    const FunctionState& state = node.State();
    return state.def != nullptr && (!FieldsOf(state.outputs[0]).IsComplete() ||
                                    !std::ranges::all_of(state.operands, &Signature::IsComplete, FieldsOf));
}

void Note(const Variable& variable, UndoRecord& undo) {
    undo.signature = FieldsOf(variable);
    undo.attributes.reset();
    const Function* node = ProducerOf(variable);
    if (node != nullptr && variable == node->State().outputs[0] && MayCompleteAttributes(*node))
        undo.attributes = CopyOfAttributes(*node);
}

// Only what has changed is written: other threads may be reading the rest.
void PutBack(const Variable& variable, UndoRecord& undo) {
    VariableFields& fields = FieldsOf(variable);
    // A value, once made, fixes its variable.
    if (const std::scoped_lock lock(fields.valueMutex); !fields.value && undo.signature != fields)
        static_cast<Signature&>(fields) = std::move(undo.signature);
    const Function* node = ProducerOf(variable);
    if (node == nullptr) return;
    FunctionState& state = node->State();
    if (state.block) state.block->lastSeen.clear();
    const std::scoped_lock lock(state.mutex);
    if (undo.attributes && *undo.attributes != state.attributes) state.attributes = std::move(*undo.attributes);
}

}  // namespace

InferenceTransaction::InferenceTransaction(const Function& root) {
    Walk walk = WalkGraph(root, {.intoBlocks = true, .skipsSettled = true});
    m_variables = std::move(walk.leaves);
    for (Function* node : walk.preorder)
        if (!ForwardsOperands(*node))
            for (const Variable& output : OutputsOf(*node)) m_variables.push_back(Owning(output));

    const std::scoped_lock lock(g_inferenceMutex);
    for (const Variable& variable : m_variables) {
        std::unique_ptr<UndoRecord>& undo = FieldsOf(variable).undo;
        if (!undo) undo = std::make_unique<UndoRecord>();
        if (undo->transactions++ == 0) Note(variable, *undo);
    }
}

InferenceTransaction::~InferenceTransaction() {
    const std::scoped_lock lock(g_inferenceMutex);
    for (const Variable& variable : m_variables) {
        std::unique_ptr<UndoRecord>& undo = variable.Identity()->undo;
        if (--undo->transactions > 0) {
            if (m_isCommitted) Note(variable, *undo);
            continue;
        }
        if (!m_isCommitted) PutBack(variable, *undo);
        undo.reset();
    }
}

}  // namespace CNTK::detail
