"""Operators on sequences."""

from typing import Any

import numpy as np

from cntk import _core
from cntk._types import AUTO_SEED, Operand, ShapeLike, as_int
from cntk.axis import Axis
from cntk.default_options import default_override_or
from cntk.internal.operands import as_operand, as_operands
from cntk.ops import _attention, _leaves as leaves
from cntk.ops.functions import Function
from cntk.variables import Variable

__all__ = [
    "attention",
    "broadcast_as",
    "delay",
    "first",
    "future_value",
    "gather",
    "input",
    "input_variable",
    "is_first",
    "is_last",
    "last",
    "past_value",
    "positions",
    "reduce_max",
    "reduce_sum",
    "scatter",
    "slice",
    "softmax",
    "unpack",
    "where",
]

_ops = _core.ops


def input_variable(
    shape: ShapeLike,
    dtype: Any = default_override_or(np.float32),
    needs_gradient: bool = False,
    is_sparse: bool = False,
    sequence_axis: Axis = Axis.default_dynamic_axis(),
    name: str = "",
) -> Variable:
    """An input that is a batch of sequences. The shape is that of one step.

    >>> C.sequence.input_variable(1000, is_sparse=True, name="words")
    Input('words', [#, *], [1000])
    """
    axes = Axis.default_batch_axis(), sequence_axis
    return leaves.input_variable(shape, dtype, needs_gradient, is_sparse, axes, name)


input = input_variable


def _delayed(operator: Any, x: Operand, initial_state: "Operand | None", time_step: int, name: str) -> Function:
    return operator(*as_operands(x, 0 if initial_state is None else initial_state), as_int(time_step), name or "")


def past_value(x: Operand, initial_state: "Operand | None" = None, time_step: int = 1, name: str = "") -> Function:
    """x as it was `time_step` steps earlier, or the initial state before the sequence's start.

    >>> x = C.sequence.input_variable(())
    >>> C.sequence.past_value(x).eval([[1, 2, 3]])
    [array([0., 1., 2.], dtype=float32)]
    """
    return _delayed(_ops.past_value, x, initial_state, time_step, name)


def future_value(x: Operand, initial_state: "Operand | None" = None, time_step: int = 1, name: str = "") -> Function:
    """x as it is `time_step` steps later, or the initial state past the sequence's end."""
    return _delayed(_ops.future_value, x, initial_state, time_step, name)


def delay(x: Operand, initial_state: "Operand | None" = None, time_step: int = 1, name: str = "") -> Any:
    """`past_value` for a positive step, `future_value` for a negative one, and x itself for 0."""
    if time_step == 0:
        return _ops.alias(as_operand(x), name) if name else x
    return (past_value if time_step > 0 else future_value)(x, initial_state, abs(time_step), name)


def is_first(seq: Operand, name: str = "") -> Function:
    """1 at a sequence's first step, and 0 elsewhere."""
    return _ops.is_first(as_operand(seq), name or "")


def is_last(seq: Operand, name: str = "") -> Function:
    """1 at a sequence's last step, and 0 elsewhere."""
    return _ops.is_last(as_operand(seq), name or "")


def first(seq: Operand, name: str = "") -> Function:
    """Each sequence's first step."""
    return _ops.first(as_operand(seq), name or "")


def last(seq: Operand, name: str = "") -> Function:
    """Each sequence's last step.

    >>> C.sequence.last(C.sequence.input_variable(())).eval([[1, 2, 3], [4]])
    array([3., 4.], dtype=float32)
    """
    return _ops.last(as_operand(seq), name or "")


def reduce_sum(seq: Operand, name: str = "") -> Function:
    """The sum of each sequence's steps.

    >>> C.sequence.reduce_sum(C.sequence.input_variable(())).eval([[1, 2, 3], [4]])
    array([6., 4.], dtype=float32)
    """
    return _ops.sequence_sum(as_operand(seq), name or "")


def reduce_max(seq: Operand, name: str = "") -> Function:
    """The maximum of each sequence's steps."""
    return _ops.sequence_max(as_operand(seq), name or "")


def softmax(seq: Operand, name: str = "") -> Function:
    """Softmax over each sequence's steps, separately for each element."""
    return _ops.sequence_softmax(as_operand(seq), name or "")


def where(condition: Operand, name: str = "") -> Function:
    """The numbers of the steps at which the condition holds, on a new axis. A condition of 2 repeats its step."""
    return _ops.where(as_operand(condition), name or "")


def slice(seq: Operand, begin_index: int, end_index: int, name: str = "") -> Function:
    """A range of each sequence's steps. A negative index, or an end of 0, counts from the sequence's own end."""
    return _ops.sequence_slice(as_operand(seq), as_int(begin_index), as_int(end_index), name or "")


def gather(
    seq: Operand, condition: Operand, new_sequence_axis_typeinfo: tuple[int, int] | None = None, name: str = ""
) -> Function:
    """The steps at which the condition holds. The new axis may be declared as a (factor, offset) of the old one."""
    if new_sequence_axis_typeinfo is None:
        return _ops.sequence_gather(*as_operands(seq, condition), name or "")
    return _ops.sequence_gather_on(*as_operands(seq, condition), new_sequence_axis_typeinfo, name or "")


def scatter(
    seq: Operand, condition: Operand, new_sequence_axis_typeinfo: tuple[int, int] | None = None, name: str = ""
) -> Function:
    """The inverse of `gather`: the steps where the condition holds, and zeros elsewhere."""
    if new_sequence_axis_typeinfo is None:
        return _ops.sequence_scatter(*as_operands(seq, condition), name or "")
    return _ops.sequence_scatter_from(*as_operands(seq, condition), new_sequence_axis_typeinfo, name or "")


def broadcast_as(operand: Operand, broadcast_as_operand: Operand, name: str = "") -> Function:
    """Repeats one sample for each sequence at every step of another variable."""
    return _ops.broadcast_as(*as_operands(operand, broadcast_as_operand), name or "")


def unpack(x: Operand, padding_value: float, no_mask_output: bool = False, name: str = "") -> Function:
    """Turns the sequence axis into a first, free static axis. A second output is 1 at the steps that are not padding.

    >>> C.sequence.unpack(C.sequence.input_variable(()), -1, no_mask_output=True).eval([[1, 2], [3]]).tolist()
    [[1.0, 2.0], [3.0, -1.0]]
    """
    return _ops.unpack(as_operand(x), padding_value, bool(no_mask_output), name or "")


def attention(
    query: Operand,
    key: Operand,
    value: Operand,
    attn_mask: "Operand | None" = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    seed: int = AUTO_SEED,
    name: str = "",
) -> Function:
    """`scaled_dot_product_attention` along sequences, with no work for padding. Steps are (heads, size), or (size,).

    Keys and values share a sequence axis. Queries may have another, or none. A mask has none either.

    >>> x = C.sequence.input_variable(1)
    >>> C.sequence.attention(0 * x, x, x, is_causal=True).eval([[[2], [4]]])[0].tolist()
    [[2.0], [3.0]]
    """
    return _attention.attend(True, (query, key, value), attn_mask, dropout_p, is_causal, scale, seed, name)


def positions(x: Operand, name: str = "") -> Function:
    """The number of each step in its sequence, from 0, as int32."""
    return _core.modern.positions(as_operand(x), _core.axis.operand_sequence(), name or "")
