"""Matrix products, and the recurrent stack that is made of them."""

from cntk import _core
from cntk._types import Operand, as_int
from cntk.internal.operands import as_operands
from cntk.ops.functions import Function

__all__ = [
    "TIMES_NO_INFERRED_INPUT_RANK",
    "TIMES_REDUCE_SEQUENCE_AXIS_WITHOUT_INFERRED_INPUT_RANK",
    "optimized_rnnstack",
    "times",
    "times_transpose",
]

_ops = _core.ops


TIMES_NO_INFERRED_INPUT_RANK = -1
TIMES_REDUCE_SEQUENCE_AXIS_WITHOUT_INFERRED_INPUT_RANK = -2


def times(
    left: Operand,
    right: Operand,
    output_rank: int = 1,
    infer_input_rank_to_map: int = TIMES_NO_INFERRED_INPUT_RANK,
    name: str = "",
) -> Function:
    """The matrix product. It contracts all of `right`'s axes but the last `output_rank` with the last axes of `left`.

    With a sparse `left` it looks up an embedding.

    >>> C.times([1, 2], [[1, 0, 1], [0, 1, 1]]).eval()
    array([1., 2., 3.], dtype=float32)
    """
    a, b = as_operands(left, right)
    return _ops.times(b, a, output_rank, infer_input_rank_to_map, name or "")


def times_transpose(left: Operand, right: Operand, name: str = "") -> Function:
    """`times` with `right`, a matrix or a vector, transposed.

    >>> C.times_transpose([1, 2], [3, 4]).eval()
    array([11.], dtype=float32)
    """
    a, b = as_operands(left, right)
    return _ops.transpose_times(b, a, name or "")


def optimized_rnnstack(
    operand: Operand,
    weights: Operand,
    hidden_size: int,
    num_layers: int,
    bidirectional: bool = False,
    recurrent_op: str = "lstm",
    name: str = "",
) -> Function:
    """Stacked layers of `lstm`, `gru`, `rnnTanh` or `rnnReLU` cells, with all their weights in one parameter.

    >>> weights = C.parameter((C.InferredDimension, C.InferredDimension), init=C.glorot_uniform())
    >>> C.optimized_rnnstack(C.sequence.input_variable(3), weights, 8, 2, bidirectional=True).shape
    (16,)
    """
    sizes = as_int(hidden_size), as_int(num_layers)
    return _ops.optimized_rnnstack(
        *as_operands(operand, weights), *sizes, bool(bidirectional), recurrent_op, name or ""
    )
