// The inner loops of attention, for the best instruction set that the processor has.
#pragma once

#include "ir/dim.h"

namespace CNTK::backend::cpu {

/// A tile of scores has a column of whole vectors for each key, and in it a lane for each query. So no loop reduces
/// across lanes. The other arrays have such a column too: one, or one for each element of a value.
template <typename T>
struct AttentionLoops {
    /// One step of Milakov and Gimelshein's online softmax. It raises the peaks, turns the scores into their powers
    /// below those, and brings the sums and the mixtures of values so far to the same scale.
    void (*advance)(T* scores, ir::Index lanes, ir::Index keys, T* peaks, T* sums, T* mixtures, ir::Index valueSize);
    /// Turns the scores into shares, and the shares' gradients into those of the scores.
    void (*differentiate)(T* scores, T* gradients, ir::Index lanes, ir::Index keys, const T* logSums, const T* means);

    // For a single query.

    /// Adds its dot product with each key to that key's score.
    void (*match)(const T* query, const T* keys, ir::Index size, ir::Index count, T* scores);
    /// Adds the values, each times exp(score - peak), to a mixture of whole vectors. Returns the sum of those factors.
    T (*mix)(T* scores, T peak, const T* values, ir::Index size, ir::Index count, T* mixture);
};

template <typename T>
const AttentionLoops<T>& BestAttentionLoops();

}  // namespace CNTK::backend::cpu
