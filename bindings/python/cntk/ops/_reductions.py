"""Reductions. An axis that is named stays with size 1, unless `keepdims` is false. Padding never counts."""

from typing import Any

from cntk import _core
from cntk._types import AxisLike, Operand, as_int
from cntk.axis import Axis, library_axes, library_axis
from cntk.internal.operands import as_operand
from cntk.ops.functions import Function

__all__ = [
    "argmax",
    "argmin",
    "reduce_l1",
    "reduce_l2",
    "reduce_log_sum_exp",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_prod",
    "reduce_sum",
    "reduce_sum_square",
    "top_k",
]

_ops = _core.ops


def _reduced(operator: Any, x: Operand, axis: Any, keepdims: bool, name: str) -> Function:
    axes = library_axes(axis)
    # These two drop their axes themselves.
    is_whole = axes in ([Axis.all_static_axes()], [Axis.all_axes()])
    return operator(as_operand(x), axes, bool(keepdims) or is_whole, name or "")


def reduce_sum(x: Operand, axis: Any = None, keepdims: bool = True, name: str = "") -> Function:
    """The sum along one axis, several, or by default the whole sample.

    >>> C.reduce_sum([[1, 2], [3, 4]], axis=0).eval()
    array([[4., 6.]], dtype=float32)
    """
    return _reduced(_ops.reduce_sum, x, axis, keepdims, name)


def reduce_mean(x: Operand, axis: Any = None, keepdims: bool = True, name: str = "") -> Function:
    """The mean. `Axis.all_axes()` takes in the whole minibatch.

    >>> C.reduce_mean([[1, 2], [3, 4]]).eval()
    array(2.5, dtype=float32)
    """
    return _reduced(_ops.reduce_mean, x, axis, keepdims, name)


def reduce_max(x: Operand, axis: Any = None, keepdims: bool = True, name: str = "") -> Function:
    """The largest element.

    >>> C.reduce_max([[1, 2], [3, 4]], axis=1, keepdims=False).eval()
    array([2., 4.], dtype=float32)
    """
    return _reduced(_ops.reduce_max, x, axis, keepdims, name)


def reduce_min(x: Operand, axis: Any = None, keepdims: bool = True, name: str = "") -> Function:
    """The smallest element."""
    return _reduced(_ops.reduce_min, x, axis, keepdims, name)


def reduce_prod(x: Operand, axis: Any = None, keepdims: bool = True, name: str = "") -> Function:
    """The product."""
    return _reduced(_ops.reduce_prod, x, axis, keepdims, name)


def reduce_log_sum_exp(x: Operand, axis: Any = None, keepdims: bool = True, name: str = "") -> Function:
    """The logarithm of the sum of the exponentials."""
    return _reduced(_ops.reduce_log_sum_exp, x, axis, keepdims, name)


def reduce_l1(x: Operand, axis: Any = None, keepdims: bool = True, name: str = "") -> Function:
    """The sum of the magnitudes."""
    return _reduced(_ops.reduce_l1, x, axis, keepdims, name)


def reduce_l2(x: Operand, axis: Any = None, keepdims: bool = True, name: str = "") -> Function:
    """The Euclidean length."""
    return _reduced(_ops.reduce_l2, x, axis, keepdims, name)


def reduce_sum_square(x: Operand, axis: Any = None, keepdims: bool = True, name: str = "") -> Function:
    """The sum of the squares."""
    return _reduced(_ops.reduce_sum_square, x, axis, keepdims, name)


def argmax(x: Operand, axis: "AxisLike | None" = None, name: str = "") -> Function:
    """The index of the first largest element.

    >>> C.argmax([[1, 9], [7, 4]], axis=1).eval()
    array([[1.],
           [0.]], dtype=float32)
    """
    return _ops.argmax(as_operand(x), library_axis(axis), name or "")


def argmin(x: Operand, axis: "AxisLike | None" = None, name: str = "") -> Function:
    """The index of the first smallest element."""
    return _ops.argmin(as_operand(x), library_axis(axis), name or "")


def top_k(x: Operand, k: int, axis: AxisLike = -1, name: str = "") -> Function:
    """Two outputs: the k largest elements along an axis, falling, and their indices."""
    return _ops.top_k(as_operand(x), as_int(k), library_axis(axis), name or "")
