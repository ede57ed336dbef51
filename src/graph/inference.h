// Inference over a whole graph, for when something beneath its nodes has changed.
#pragma once

#include <utility>
#include <vector>

#include "cntk/function.h"
#include "graph/variable_fields.h"

namespace CNTK::detail {

/// Infers every node beneath the root again, until nothing changes.
void InferGraph(const Function& root);

/// Tells a running InferGraph that a parameter's shape has changed, so nodes that it has passed may be out of date.
void NoteSettledShape();

/// What has been inferred beneath a root so far, so that an inference that fails halfway can be taken back.
class InferenceSnapshot {
public:
    explicit InferenceSnapshot(const Function& root);

    void Restore() const;

private:
    std::vector<std::pair<Variable, Signature>> m_signatures;
    std::vector<std::pair<Function*, Dictionary>> m_attributes;
};

}  // namespace CNTK::detail
