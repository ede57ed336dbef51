"""The layers of transformers. They take sequences of vectors of size `width`, which need no padding."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cntk import _core, ops
from cntk._types import as_int, type_code
from cntk.default_options import default_override_or, get_default_override, resolve_defaults
from cntk.initializer import glorot_uniform
from cntk.layers.blocks import _initializer_for
from cntk.ops import Function
from cntk.ops._tracing import in_order
from cntk.variables import Variable

__all__ = ["CrossAttention", "PositionEmbedding", "RMSNormalization", "SelfAttention", "TransformerBlock"]

_modern = _core.modern


def _vectors(width: int, name: str) -> Variable:
    dtype = get_default_override(None, dtype=default_override_or(np.float32))
    return _core.variable.placeholder((as_int(width),), type_code(dtype), name, _core.axis.unknown())


def _heads(layer: Callable[..., Function], given: dict[str, Any]) -> Any:
    init, bias = resolve_defaults(layer, init=given["init"], bias=given["bias"])
    counts = as_int(given["num_heads"]), as_int(given["num_key_heads"] or 0)
    order = bool(given.get("is_causal")), given.get("rotary_base") or 0
    return _modern.heads(*counts, *order, given["attention_dropout"], bool(bias), _initializer_for(init))


def RMSNormalization(width: int, epsilon: float = 1e-5, name: str = "") -> Function:
    """Divides each vector by the root of its mean square, and gives each element a learned scale."""
    return _modern.rms_norm_layer(_vectors(width, "x"), epsilon, name or "")


def PositionEmbedding(
    width: int, max_length: int, init: Any = default_override_or(glorot_uniform()), name: str = ""
) -> Function:
    """Adds a learned vector for each of the first `max_length` steps."""
    init = _initializer_for(get_default_override(PositionEmbedding, init=init))
    return _modern.position_embedding(_vectors(width, "x"), as_int(max_length), init, name or "")


def SelfAttention(
    width: int,
    num_heads: int = 1,
    num_key_heads: int | None = None,
    is_causal: bool = False,
    rotary_base: float | None = None,
    attention_dropout: float = 0.0,
    init: Any = default_override_or(glorot_uniform()),
    bias: Any = default_override_or(True),
    name: str = "",
) -> Function:
    """Each step attends to those of its own sequence or, if `is_causal`, to itself and those before it.

    Keys and values may have fewer heads. With a `rotary_base`, queries and keys get a rotary embedding of their steps.
    """
    heads = _heads(SelfAttention, locals())
    return _modern.self_attention(_vectors(width, "x"), heads, name or "")


def CrossAttention(
    width: int,
    num_heads: int = 1,
    num_key_heads: int | None = None,
    memory_width: int | None = None,
    attention_dropout: float = 0.0,
    init: Any = default_override_or(glorot_uniform()),
    bias: Any = default_override_or(True),
    name: str = "",
) -> Function:
    """A layer of (x, memory). Each step or sample of x attends to the steps of its sequence in the memory."""
    heads = _heads(CrossAttention, locals())
    inputs = [_vectors(width, "x"), _vectors(memory_width or width, "memory")]
    return in_order(_modern.cross_attention(*inputs, heads, name or ""), inputs)


def TransformerBlock(
    width: int,
    num_heads: int = 1,
    num_key_heads: int | None = None,
    is_causal: bool = False,
    rotary_base: float | None = None,
    hidden: int | None = None,
    activation: Any = ops.gelu,
    gated: bool = False,
    norm_first: bool = True,
    rms_norm: bool = False,
    epsilon: float = 1e-5,
    dropout: float = 0.0,
    attention_dropout: float = 0.0,
    memory_width: int | None = None,
    init: Any = default_override_or(glorot_uniform()),
    bias: Any = default_override_or(True),
    name: str = "",
) -> Function:
    """SelfAttention and then a feed-forward part of width `hidden`, by default 4 * width, each added to its input.

    `gated` multiplies the activation by a second product, as SwiGLU does. `norm_first` normalizes what each part reads,
    as GPT does; otherwise each sum is, as in BERT. With a `memory_width` it is a layer of (x, memory), and
    CrossAttention comes between the two parts.

    >>> block = C.layers.TransformerBlock(8, num_heads=2, is_causal=True, name="layer3")
    >>> C.named_weights(block(C.sequence.input_variable(8)))["layer3.attention.query.W"].shape
    (8, 8)
    """
    heads = _heads(TransformerBlock, locals())
    inputs = [_vectors(width, "x")] + ([_vectors(memory_width, "memory")] if memory_width else [])
    switches = bool(gated), bool(norm_first), bool(rms_norm)
    activate = Function(lambda x: activation(x))
    block = _modern.block(inputs, heads, as_int(hidden or 0), activate, *switches, epsilon, dropout, name or "")
    return in_order(block, inputs)
