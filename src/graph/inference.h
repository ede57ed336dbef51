// Inference over a whole graph, for when something beneath its nodes has changed.
//
// Compiling finishes a graph's inference, so threads that make their first calls together all infer the same nodes.
// They take turns a node at a time, and write only what has changed: once one of them is done, none writes again.
#pragma once

#include "cntk/function.h"
#include "core/mutex.h"
#include "graph/variable_fields.h"

namespace CNTK::detail {

/// Guards what inference reads and writes. A user's InferOutputs runs without it, so a block's must too.
inline Mutex g_inferenceMutex;

/// A scalar broadcasts to any shape, so it tells nothing of an unknown one beside it. This is true while a recurrence
/// that has found no other shape makes do with that of its scalars.
bool ScalarsTellShapes();

/// Infers every node beneath the root again, until nothing changes.
void InferGraph(const Function& root);

}  // namespace CNTK::detail
