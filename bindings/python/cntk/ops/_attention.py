"""Attention, and the positions that it needs."""

import numpy as np

from cntk import _core
from cntk._types import AUTO_SEED, AxisLike, Operand
from cntk.axis import library_axis
from cntk.internal.operands import as_operand, as_operands, is_node
from cntk.ops.functions import Function

__all__ = ["positions", "rotary_embedding", "scaled_dot_product_attention"]

_modern = _core.modern


def attend(
    along_sequences: bool,
    given: tuple[Operand, Operand, Operand],
    mask: "Operand | None",
    dropout: float,
    is_causal: bool,
    scale: float | None,
    seed: int,
    name: str,
) -> Function:
    """Either kind of attention."""
    operands = as_operands(*given)
    if mask is not None:
        is_boolean = not is_node(mask) and np.asarray(mask).dtype == bool
        operands.append(as_operand(mask, bool) if is_boolean else as_operands(operands[0], mask)[1])
    if scale == 0:
        raise ValueError("Attention's scale must not be 0.")
    return _modern.attention(along_sequences, operands, bool(is_causal), scale or 0, dropout, seed, name or "")


def scaled_dot_product_attention(
    query: Operand,
    key: Operand,
    value: Operand,
    attn_mask: "Operand | None" = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = True,
    seed: int = AUTO_SEED,
    name: str = "",
) -> Function:
    """softmax(query @ key.T * scale + attn_mask) @ value, for samples (heads, length, size), in linear memory.

    A mask of bools or integers hides the keys where it is false, and a query that sees none gets zeros. Keys and values
    may always have fewer heads, whatever `enable_gqa` says. For ragged data, see `sequence.attention`.

    >>> x = C.input_variable((1, 2, 1))
    >>> C.scaled_dot_product_attention(0 * x, x, x, is_causal=True).eval([[[[2], [4]]]]).ravel()
    array([2., 3.], dtype=float32)
    """
    return attend(False, (query, key, value), attn_mask, dropout_p, is_causal, scale, seed, name)


def positions(x: Operand, axis: AxisLike = 0, name: str = "") -> Function:
    """0, 1, 2 and so on, as int32, for the size that an axis of x has. That may be free."""
    return _modern.positions(as_operand(x), library_axis(axis), name or "")


def rotary_embedding(
    x: Operand, position_ids: "Operand | None" = None, base: float = 10000.0, interleaved: bool = False, name: str = ""
) -> Function:
    """Turns pairs of elements along the last axis by angles that grow with the position.

    The positions broadcast to the other axes. By default they count along the last of those, as for a sample (heads,
    length, size); for the steps of sequences, give `sequence.positions(x)`. The two halves pair up, or neighbours.
    """
    operand = as_operand(x)
    steps = positions(operand, -2) if position_ids is None else as_operands(operand, position_ids)[1]
    return _modern.rotary(operand, steps, base, bool(interleaved), name or "")
