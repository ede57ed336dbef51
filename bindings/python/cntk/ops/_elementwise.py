"""Operators that work on each element alone. Operands broadcast as in NumPy."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from cntk import _core
from cntk._types import (
    Operand,
    type_code,
)
from cntk.internal.operands import as_operand, as_operands, flattened, only_keywords
from cntk.ops.functions import Function

__all__ = [
    "abs",
    "acos",
    "asin",
    "asinh",
    "associative_multi_arg",
    "atan",
    "atanh",
    "cast",
    "ceil",
    "clip",
    "cos",
    "cosh",
    "element_and",
    "element_divide",
    "element_max",
    "element_min",
    "element_not",
    "element_or",
    "element_select",
    "element_times",
    "element_xor",
    "equal",
    "exp",
    "floor",
    "greater",
    "greater_equal",
    "less",
    "less_equal",
    "log",
    "log_add_exp",
    "mean",
    "minus",
    "negate",
    "not_equal",
    "ones_like",
    "plus",
    "pow",
    "reciprocal",
    "round",
    "sin",
    "sinh",
    "sqrt",
    "square",
    "sum",
    "tan",
    "zeros_like",
]

_ops = _core.ops


def associative_multi_arg(f: Callable[..., Function]) -> Callable[..., Function]:
    """Lets an associative operator of two operands take any number. It joins them as a balanced tree."""

    def tree(operands: Sequence[Any], name: str = "") -> Any:
        half = len(operands) // 2
        return f(tree(operands[:half]), tree(operands[half:]), name=name) if half else operands[0]

    @functools.wraps(f)
    def operator(*operands: Any, **keywords: Any) -> Function:
        if len(operands) <= 2 or isinstance(operands[-1], str):
            return f(*operands, **keywords)
        return tree(operands, **keywords)

    return operator


@associative_multi_arg
def plus(left: Operand, right: Operand, name: str = "") -> Function:
    """The sum of two or more operands.

    >>> C.plus([1, 2], [10, 20], 100).eval()
    array([111., 122.], dtype=float32)
    """
    return _ops.plus(*as_operands(left, right), name or "")


def minus(left: Operand, right: Operand, name: str = "") -> Function:
    """The difference."""
    return _ops.minus(*as_operands(left, right), name or "")


@associative_multi_arg
def element_times(left: Operand, right: Operand, name: str = "") -> Function:
    """The product of two or more operands.

    >>> C.element_times([[1], [2]], [10, 20]).eval()
    array([[10., 20.],
           [20., 40.]], dtype=float32)
    """
    return _ops.element_times(*as_operands(left, right), name or "")


def element_divide(left: Operand, right: Operand, name: str = "") -> Function:
    """The quotient, and 0 where `right` is 0."""
    return _ops.element_divide(*as_operands(left, right), name or "")


@associative_multi_arg
def element_max(left: Operand, right: Operand, name: str = "") -> Function:
    """The largest of two or more operands."""
    return _ops.element_max(*as_operands(left, right), name or "")


@associative_multi_arg
def element_min(left: Operand, right: Operand, name: str = "") -> Function:
    """The smallest of two or more operands."""
    return _ops.element_min(*as_operands(left, right), name or "")


@associative_multi_arg
def log_add_exp(left: Operand, right: Operand, name: str = "") -> Function:
    """The logarithm of the sum of the exponentials of two or more operands, without overflow."""
    return _ops.log_add_exp(*as_operands(left, right), name or "")


def pow(base: Operand, exponent: Operand, name: str = "") -> Function:
    """The power: 1 where the exponent is 0, and otherwise 0 where the base is."""
    return _ops.pow(*as_operands(base, exponent), name or "")


def equal(left: Operand, right: Operand, name: str = "") -> Function:
    """1 where left == right, and 0 elsewhere."""
    return _ops.equal(*as_operands(left, right), name or "")


def not_equal(left: Operand, right: Operand, name: str = "") -> Function:
    """1 where left != right, and 0 elsewhere."""
    return _ops.not_equal(*as_operands(left, right), name or "")


def less(left: Operand, right: Operand, name: str = "") -> Function:
    """1 where left < right, and 0 elsewhere."""
    return _ops.less(*as_operands(left, right), name or "")


def less_equal(left: Operand, right: Operand, name: str = "") -> Function:
    """1 where left <= right, and 0 elsewhere."""
    return _ops.less_equal(*as_operands(left, right), name or "")


def greater(left: Operand, right: Operand, name: str = "") -> Function:
    """1 where left > right, and 0 elsewhere.

    >>> C.greater([1, 2, 3], 2).eval()
    array([0., 0., 1.], dtype=float32)
    """
    return _ops.greater(*as_operands(left, right), name or "")


def greater_equal(left: Operand, right: Operand, name: str = "") -> Function:
    """1 where left >= right, and 0 elsewhere."""
    return _ops.greater_equal(*as_operands(left, right), name or "")


def element_and(x: Operand, y: Operand, name: str = "") -> Function:
    """1 where both are positive, and 0 elsewhere."""
    return _ops.element_and(*as_operands(x, y), name or "")


def element_or(x: Operand, y: Operand, name: str = "") -> Function:
    """1 where either is positive, and 0 elsewhere."""
    return _ops.element_or(*as_operands(x, y), name or "")


def element_xor(x: Operand, y: Operand, name: str = "") -> Function:
    """1 where exactly one is positive, and 0 elsewhere."""
    return _ops.element_xor(*as_operands(x, y), name or "")


def element_not(x: Operand, name: str = "") -> Function:
    """0 where x is positive, and 1 elsewhere."""
    return _ops.element_not(as_operand(x), name or "")


def negate(x: Operand, name: str = "") -> Function:
    """-x."""
    return _ops.negate(as_operand(x), name or "")


def abs(x: Operand, name: str = "") -> Function:
    """The magnitude."""
    return _ops.abs(as_operand(x), name or "")


def square(x: Operand, name: str = "") -> Function:
    """x * x."""
    return _ops.square(as_operand(x), name or "")


def sqrt(x: Operand, name: str = "") -> Function:
    """The square root, and 0 below 0."""
    return _ops.sqrt(as_operand(x), name or "")


def exp(x: Operand, name: str = "") -> Function:
    """The exponential."""
    return _ops.exp(as_operand(x), name or "")


def log(x: Operand, name: str = "") -> Function:
    """The natural logarithm, and -85.1 below 1e-37."""
    return _ops.log(as_operand(x), name or "")


def reciprocal(x: Operand, name: str = "") -> Function:
    """1 / x, and 0 at 0."""
    return _ops.reciprocal(as_operand(x), name or "")


def sin(x: Operand, name: str = "") -> Function:
    """The sine."""
    return _ops.sin(as_operand(x), name or "")


def cos(x: Operand, name: str = "") -> Function:
    """The cosine."""
    return _ops.cos(as_operand(x), name or "")


def tan(x: Operand, name: str = "") -> Function:
    """The tangent."""
    return _ops.tan(as_operand(x), name or "")


def asin(x: Operand, name: str = "") -> Function:
    """The inverse sine."""
    return _ops.asin(as_operand(x), name or "")


def acos(x: Operand, name: str = "") -> Function:
    """The inverse cosine."""
    return _ops.acos(as_operand(x), name or "")


def atan(x: Operand, name: str = "") -> Function:
    """The inverse tangent."""
    return _ops.atan(as_operand(x), name or "")


def sinh(x: Operand, name: str = "") -> Function:
    """The hyperbolic sine."""
    return _ops.sinh(as_operand(x), name or "")


def cosh(x: Operand, name: str = "") -> Function:
    """The hyperbolic cosine."""
    return _ops.cosh(as_operand(x), name or "")


def asinh(x: Operand, name: str = "") -> Function:
    """The inverse hyperbolic sine."""
    return _ops.asinh(as_operand(x), name or "")


def atanh(x: Operand, name: str = "") -> Function:
    """The inverse hyperbolic tangent."""
    return _ops.atanh(as_operand(x), name or "")


def zeros_like(x: Operand, name: str = "") -> Function:
    """Zeros, in the shape and on the dynamic axes of x."""
    return _ops.zeros_like(as_operand(x), name or "")


def ones_like(x: Operand, name: str = "") -> Function:
    """Ones, in the shape and on the dynamic axes of x."""
    return _ops.ones_like(as_operand(x), name or "")


def floor(arg: Operand, name: str = "") -> Function:
    """Rounds down."""
    return _ops.floor(as_operand(arg), name or "")


def ceil(arg: Operand, name: str = "") -> Function:
    """Rounds up."""
    return _ops.ceil(as_operand(arg), name or "")


def round(arg: Operand, name: str = "") -> Function:
    """Rounds to nearest, and halves up: -2.5 becomes -2."""
    return _ops.round(as_operand(arg), name or "")


def clip(x: Operand, min_value: Operand, max_value: Operand, name: str = "") -> Function:
    """x, kept between two bounds.

    >>> C.clip([-5, 0.5, 5], 0, 1).eval()
    array([0. , 0.5, 1. ], dtype=float32)
    """
    return _ops.clip(*as_operands(x, min_value, max_value), name or "")


def element_select(flag: Operand, value_if_true: Operand, value_if_false: Operand, name: str = "") -> Function:
    """The first value where the flag is not 0, and the second elsewhere.

    >>> C.element_select([1, 0], [10, 20], [30, 40]).eval()
    array([10., 40.], dtype=float32)
    """
    return _ops.element_select(*as_operands(flag, value_if_true, value_if_false), name or "")


def sum(*operands: Any, **kw_name: str) -> Function:
    """The sum of the operands."""
    return _ops.sum(as_operands(*flattened(operands)), *only_keywords("sum", kw_name, name=""))


def mean(*operands: Any, **kw_name: str) -> Function:
    """The mean of the operands."""
    return _ops.mean(as_operands(*flattened(operands)), *only_keywords("mean", kw_name, name=""))


def cast(node_input: Operand, dtype: Any, name: str = "") -> Function:
    """The operand as float32, float64 or float16; as int32, int64 or uint8, without its fraction; or as bool."""
    return _ops.cast(*as_operands(node_input), type_code(dtype), name or "")
