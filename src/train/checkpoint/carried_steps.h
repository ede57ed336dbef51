// The steps that a graph's PastValues carry into the next minibatch. A truncated source resumes in mid-sequence, so a
// checkpoint needs them.
#pragma once

#include "cntk/function.h"

namespace CNTK::train {

/// Makes all of the graph's minibatches one stream, whichever threads run them.
void CarryStepsAcrossThreads(const Function& graph);

/// Adds them to a checkpoint's dictionary, under a key that CNTK ignores.
void SaveCarriedSteps(const Function& graph, Dictionary& state);
/// If the dictionary has none, the graph forgets its own.
void RestoreCarriedSteps(const Function& graph, const Dictionary& state);

}  // namespace CNTK::train
