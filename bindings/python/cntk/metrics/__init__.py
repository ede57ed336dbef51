"""Metrics, which have no gradient."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cntk import _core
from cntk._types import (
    AUTO_SEED,
    UNKNOWN_SHAPE,
    AxisLike,
    Operand,
    ShapeLike,
    as_dtype,
    as_int,
    as_list,
    as_shape,
    as_tuple,
    type_code,
)
from cntk.axis import Axis, library_axes, library_axis
from cntk.internal.operands import as_operand, as_operands, flattened, is_node, only_keywords
from cntk.ops.functions import Function
from cntk.variables import Constant, Variable

__all__ = ["classification_error", "edit_distance_error", "ndcg_at_1"]

_ops = _core.ops


def classification_error(
    output_vector: Operand, target_vector: Operand, axis: AxisLike = -1, topN: int = 1, name: str = ""
) -> Function:
    """1 unless the target's class is among the `topN` that score highest.

    >>> C.classification_error([0.1, 0.9], [1, 0]).eval()
    array([1.], dtype=float32)
    """
    return _ops.classification_error(*as_operands(output_vector, target_vector), topN, library_axis(axis), name or "")


def edit_distance_error(
    input_a: Operand,
    input_b: Operand,
    subPen: float = 1,
    delPen: float = 1,
    insPen: float = 1,
    squashInputs: bool = False,
    tokensToIgnore: Sequence[int] = [],
    name: str = "",
) -> Function:
    """The edits that turn one sequence's tokens into the other's, per token, times the number of steps."""
    options = subPen, delPen, insPen, bool(squashInputs), as_shape(tokensToIgnore)
    return _ops.edit_distance_error(*as_operands(input_a, input_b), *options, name or "")


def ndcg_at_1(output: Operand, gain: Operand, group: Operand, name: str = "") -> Function:
    """The mean gain of each group's best-scored sample, relative to its first."""
    return _ops.ndcg_at_1(*as_operands(output, gain, group), name or "")
