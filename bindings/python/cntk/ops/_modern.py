"""Operators that CNTK lacks, under the names that PyTorch has for them."""

from cntk import _core
from cntk._types import AxisLike, Operand
from cntk.axis import library_axis
from cntk.internal.operands import as_operand, as_operands, flattened
from cntk.ops.functions import Function

__all__ = ["cumsum", "einsum", "erf", "gelu", "gradient", "layer_norm", "matmul", "rms_norm", "silu"]

_modern = _core.modern


def erf(x: Operand, name: str = "") -> Function:
    """Gauss's error function."""
    return _modern.erf(*as_operands(x), name or "")


def gelu(x: Operand, approximate: str = "none", name: str = "") -> Function:
    """x times the normal distribution's cumulative probability at x. GPT-2 has `approximate="tanh"`.

    >>> C.gelu([0, 1]).eval().round(3)
    array([0.   , 0.841], dtype=float32)
    """
    if approximate not in ("none", "tanh"):
        raise ValueError(f"gelu's approximate must be 'none' or 'tanh', not {approximate!r}.")
    return (_modern.gelu if approximate == "none" else _modern.tanh_gelu)(*as_operands(x), name or "")


def silu(x: Operand, name: str = "") -> Function:
    """x times its sigmoid."""
    return _modern.silu(*as_operands(x), name or "")


def cumsum(x: Operand, axis: AxisLike = -1, name: str = "") -> Function:
    """The sum of each element and those before it, along a static axis or the sequence axis.

    >>> C.cumsum([1, 2, 3]).eval()
    array([1., 3., 6.], dtype=float32)
    """
    return _modern.cumsum(*as_operands(x), library_axis(axis), name or "")


def layer_norm(x: Operand, axis: "AxisLike | None" = -1, eps: float = 1e-5, name: str = "") -> Function:
    """(x - mean) / sqrt(variance + eps) along an axis or, with None, over the whole sample.

    >>> C.layer_norm([[1, 5]]).eval().round(3)
    array([[-1.,  1.]], dtype=float32)
    """
    return _modern.layer_norm(*as_operands(x), library_axis(axis), eps, name or "")


def rms_norm(x: Operand, axis: "AxisLike | None" = -1, eps: float = 1e-5, name: str = "") -> Function:
    """x / sqrt(mean of the squares + eps), likewise."""
    return _modern.rms_norm(*as_operands(x), library_axis(axis), eps, name or "")


def einsum(equation: str, *operands: Operand, name: str = "") -> Function:
    """Einstein's notation, as in NumPy. The letters name static axes.

    >>> C.einsum("ij,j->i", [[1, 2], [3, 4]], [1, 10]).eval()
    array([21., 43.], dtype=float32)
    """
    given = flattened(operands) if "," in equation else operands
    return _modern.einsum(equation, as_operands(*given), name or "")


def matmul(a: Operand, b: Operand, name: str = "") -> Function:
    """The products of the matrices in the last two axes. The other axes broadcast."""
    return einsum("...mk,...kn->...mn", a, b, name=name)


def gradient(y: Operand, x: Operand, name: str = "") -> Function:
    """The gradient, with respect to x, of the sum of all of y. It is part of the graph, and has a gradient too.

    >>> x = C.input_variable(1)
    >>> C.gradient(C.gradient(x * x * x, x), x).eval([[2]])
    array([[12.]], dtype=float32)
    """
    return _modern.gradient(as_operand(y), as_operand(x), name or "")
