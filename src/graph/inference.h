// Inference over a whole graph, for when something beneath its nodes has changed.
#pragma once

#include "cntk/function.h"

namespace CNTK::detail {

/// Infers every node beneath the root again, until nothing changes.
void InferGraph(const Function& root);

/// Tells a running InferGraph that a parameter's shape has changed, so nodes that it has passed may be out of date.
void NoteSettledShape();

}  // namespace CNTK::detail
