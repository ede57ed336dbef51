"""Operators that draw afresh at every evaluation."""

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
from cntk.default_options import default_override_or, get_default_override
from cntk.internal.operands import as_operand, as_operands, flattened, is_node, only_keywords
from cntk.ops.functions import Function
from cntk.variables import Constant, Variable

__all__ = ["bernoulli", "bernoulli_like", "gumbel", "gumbel_like", "normal", "normal_like", "uniform", "uniform_like"]

_ops = _core.ops


auto_select = AUTO_SEED


def _drawn(operator: Any, shape: ShapeLike, dtype: Any, *arguments: Any) -> Function:
    return operator(as_shape(shape), type_code(as_dtype(get_default_override(None, dtype=dtype))), *arguments)


def uniform(
    shape: ShapeLike,
    dtype: Any = default_override_or(np.float32),
    low: float = 0.0,
    high: float = 1.0,
    seed: int = AUTO_SEED,
    name: str = "",
) -> Function:
    """Evenly spread between two bounds.

    >>> C.random.uniform((2, 3)).eval().shape
    (2, 3)
    """
    return _drawn(_ops.uniform, shape, dtype, low, high, seed, name or "")


def uniform_like(x: Operand, low: float = 0.0, high: float = 1.0, seed: int = AUTO_SEED, name: str = "") -> Function:
    """The same, in the shape and on the dynamic axes of x."""
    return _ops.uniform_like(as_operand(x), low, high, seed, name or "")


def normal(
    shape: ShapeLike,
    dtype: Any = default_override_or(np.float32),
    mean: float = 0.0,
    scale: float = 1.0,
    seed: int = AUTO_SEED,
    name: str = "",
) -> Function:
    """Gaussian, with `scale` as the deviation."""
    return _drawn(_ops.normal, shape, dtype, mean, scale, seed, name or "")


def normal_like(x: Operand, mean: float = 0.0, scale: float = 1.0, seed: int = AUTO_SEED, name: str = "") -> Function:
    """The same, in the shape and on the dynamic axes of x."""
    return _ops.normal_like(as_operand(x), mean, scale, seed, name or "")


def gumbel(
    shape: ShapeLike,
    dtype: Any = default_override_or(np.float32),
    loc: float = 0.0,
    scale: float = 1.0,
    seed: int = AUTO_SEED,
    name: str = "",
) -> Function:
    """loc - scale * log(-log(u)), for a uniform u."""
    return _drawn(_ops.gumbel, shape, dtype, loc, scale, seed, name or "")


def gumbel_like(x: Operand, loc: float = 0.0, scale: float = 1.0, seed: int = AUTO_SEED, name: str = "") -> Function:
    """The same, in the shape and on the dynamic axes of x."""
    return _ops.gumbel_like(as_operand(x), loc, scale, seed, name or "")


def bernoulli(
    shape: ShapeLike,
    dtype: Any = default_override_or(np.float32),
    mean: float = 0.5,
    seed: int = AUTO_SEED,
    name: str = "",
) -> Function:
    """1 with the probability `mean`, and otherwise 0."""
    return _drawn(_ops.bernoulli, shape, dtype, mean, seed, name or "")


def bernoulli_like(x: Operand, mean: float = 0.5, seed: int = AUTO_SEED, name: str = "") -> Function:
    """The same, in the shape and on the dynamic axes of x."""
    return _ops.bernoulli_like(as_operand(x), mean, seed, name or "")
