// Small training runs that between them use every layer and every learner. The files beside this one were written from
// them by released versions, so a run must never change: add another.
#pragma once

#include <string>
#include <vector>

#include "support/testing.h"

namespace CNTK::test {

struct StoredRun {
    /// A checkpoint is written after so many steps, and the results after twice as many.
    static constexpr size_t kSteps = 2;

    /// Depends only on the number.
    Values Minibatch(size_t number) const;
    void TrainUntil(size_t steps) const;
    /// What a copy of the model, loaded or built, gives on the first minibatch.
    Numbers OutputOf(const FunctionPtr& copy) const;
    /// The parameters and then the constants, end to end.
    Numbers State() const;

    Variable input;
    FunctionPtr model;
    TrainerPtr trainer;
};

std::vector<std::string> StoredRunNames();

/// The seed gives the first weights.
StoredRun MakeStoredRun(const std::string& name, unsigned long seed);

}  // namespace CNTK::test
