// An encoder of letters, and a decoder of phonemes that attends to them.
#pragma once

#include "CNTKLibrary.h"

namespace examples {

/// Two Functions over the same inputs and parameters.
struct Pronouncer {
    CNTK::Variable letters, phonemes;
    /// For training: the scores for each phoneme, given the true ones before it.
    CNTK::FunctionPtr scores;
    /// The likeliest phoneme at each step, given the guesses before it. Of `phonemes`, it uses only the length.
    CNTK::FunctionPtr guesses;
};

Pronouncer BuildPronouncer(size_t letterCount, size_t phonemeCount);

}  // namespace examples
