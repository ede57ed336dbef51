// The layers of transformers. They take sequences of vectors, which need no padding and no mask for it.
#pragma once

#include "cntk/layers.h"
#include "cntk/ops/activations.h"

namespace CNTK {
namespace Layers {

/// Divides each sample by the root of its mean square, and gives each element a learned scale.
CNTK_API Layer RMSNorm(const LayerNormOptions& options = {});

/// Adds a learned vector for each of the first `length` steps. A longer sequence makes the run throw.
CNTK_API Layer PositionEmbedding(size_t length, const EmbeddingOptions& options = {});

struct MultiHeadOptions {
    size_t heads = 1;
    size_t keyHeads = 0;      ///< Of keys and values. By default, as many.
    bool causal = false;      ///< A step sees only itself and those before it, as generation needs.
    double rotaryBase = 0;    ///< Unless it is zero, queries and keys get a RotaryEmbedding of their steps.
    double dropout = 0;       ///< Of the attention's weights.
    DenseOptions dense = {};  ///< Of `query`, `key`, `value` and `output`.
};

/// Each step attends to the steps of its own sequence. The heads share the width equally.
CNTK_API Layer SelfAttention(size_t width, const MultiHeadOptions& options = {});
/// Each step, or each sample, attends to the steps of its sequence in `memory`.
CNTK_API Layer CrossAttention(size_t width, const Variable& memory, const MultiHeadOptions& options = {});

struct TransformerOptions {
    MultiHeadOptions attention = {};  ///< Its `dense` serves the feed-forward part too.
    size_t hidden = 0;                ///< The width of that part. By default, four times the block's.
    Layer activation = GELU;
    bool gated = false;     ///< Multiplies the activation by a second product, as SwiGLU does.
    bool normFirst = true;  ///< Normalizes what each part reads, as GPT does. Otherwise each sum, as BERT does.
    bool rmsNorm = false;   ///< In place of LayerNorm.
    double epsilon = 1e-5;  ///< Of those.
    double dropout = 0;     ///< Of what each part adds.
    Variable memory = {};   ///< If there is one, cross attention to it follows the self-attention.
};

/// Self-attention and then a feed-forward part, each added to its input. The layers within are `attention`, `cross`,
/// `gate`, `up` and `down`, and the normalizations `attention_norm`, `cross_norm` and `feed_norm`.
CNTK_API Layer TransformerBlock(size_t width, const TransformerOptions& options = {});

}  // namespace Layers
}  // namespace CNTK
