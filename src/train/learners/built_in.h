// Telling the library's learners from the user's.
#pragma once

#include "cntk/learner.h"
#include "graph/user_code.h"

namespace CNTK::train {

/// A second base of every learner that the library defines.
class BuiltInLearner {};

inline bool IsBuiltIn(const Learner& learner) { return dynamic_cast<const BuiltInLearner*>(&learner) != nullptr; }

/// Learner::RestoreFromCheckpoint, marked as the user's code if it is.
inline void RestoreLearner(Learner& learner, const Dictionary& checkpoint) {
    const auto restore = [&] { learner.RestoreFromCheckpoint(checkpoint); };
    IsBuiltIn(learner) ? restore() : detail::CallUser(restore);
}

}  // namespace CNTK::train
