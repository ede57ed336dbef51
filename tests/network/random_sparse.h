// Seeded random graphs on ragged sequences of sparse data.
#pragma once

#include "support/testing.h"

namespace CNTK::test {

/// Words and labels, one-hot or with weights, go through sequence operators into products and losses.
struct RandomSparseGraph {
    /// Only inputs that are not declared sparse take dense Values too.
    RandomSparseGraph(unsigned seed, DataType type, size_t maxClasses, bool isDeclaredSparse = true);

    /// The bench's arguments, with the chosen inputs as dense arrays.
    Values WithDense(const std::vector<Variable>& inputs) const;

    Bench bench;
    Variable words, labels, output;
    /// A matrix that multiplies the words and nothing else.
    Variable embedding;
};

}  // namespace CNTK::test
