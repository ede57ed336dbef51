// Losses and metrics that align two sequences. Each gives one number per minibatch.
//
// An operand with no sequence axis counts as sequences of one step.
#pragma once

#include "cntk/function.h"

namespace CNTK {

/// Marks labels as the target of ForwardBackward. They are one-hot per frame, with a 2 in place of the 1 at each frame
/// where a label starts.
CNTK_API FunctionPtr LabelsToGraph(const Variable& labels, const std::wstring& name = L"");

/// Connectionist temporal classification: the sum over the sequences of -log P(labels | softmax of the scores).
/// A `blank` of SIZE_MAX means the last class. Unless `delayConstraint` is -1, a label must be over at most that many
/// frames after the next one's mark. A sequence too short for its labels has an infinite loss and no gradient.
CNTK_API FunctionPtr ForwardBackward(const Variable& graph, const Variable& scores, size_t blank, int delayConstraint,
                                     const std::wstring& name = L"");

/// The edits that turn the prediction's tokens into the labels', per token of the labels, times the number of frames.
/// A frame's token is its largest element; repeats are merged on request, and then the ignored tokens dropped.
/// The penalties only choose the alignment: every edit counts as 1.
CNTK_API FunctionPtr EditDistanceError(const Variable& prediction, const Variable& labels, float substitutionPenalty,
                                       float deletionPenalty, float insertionPenalty, bool squashRepeats,
                                       const std::vector<size_t>& ignoredTokens, const std::wstring& name = L"");

/// Sequence training on HTK lattices. It can be saved and loaded, but not evaluated.
CNTK_API FunctionPtr LatticeSequenceWithSoftmax(const Variable& labels, const Variable& prediction,
                                                const Variable& scaledLogLikelihood, const Variable& lattice,
                                                const std::wstring& symbolListPath, const std::wstring& phonePath,
                                                const std::wstring& stateListPath,
                                                const std::wstring& transitionProbPath, const std::wstring& configPath,
                                                float smoothingWeight, float frameDropThreshold, bool referenceAlign,
                                                bool useMBR, float amFactor, float lmFactor, float bmmiFactor,
                                                float wordPenalty, const std::wstring& name = L"");

}  // namespace CNTK
