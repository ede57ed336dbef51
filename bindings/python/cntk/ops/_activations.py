"""Activations, and dropout."""

from cntk import _core
from cntk._types import AUTO_SEED, AxisLike, Operand
from cntk.axis import library_axis
from cntk.internal.operands import as_operand, as_operands
from cntk.ops._leaves import placeholder
from cntk.ops.functions import Function

__all__ = [
    "dropout",
    "elu",
    "hard_sigmoid",
    "hardmax",
    "leaky_relu",
    "log_softmax",
    "param_relu",
    "relu",
    "selu",
    "sigmoid",
    "softmax",
    "softplus",
    "softsign",
    "straight_through_impl",
    "tanh",
]

_ops = _core.ops


def relu(x: Operand, name: str = "") -> Function:
    """max(x, 0).

    >>> C.relu([-1, 2]).eval()
    array([0., 2.], dtype=float32)
    """
    return _ops.relu(as_operand(x), name or "")


def sigmoid(x: Operand, name: str = "") -> Function:
    """1 / (1 + exp(-x)).

    >>> C.sigmoid([0]).eval()
    array([0.5], dtype=float32)
    """
    return _ops.sigmoid(as_operand(x), name or "")


def tanh(x: Operand, name: str = "") -> Function:
    """The hyperbolic tangent.

    >>> C.tanh([0, 100]).eval()
    array([0., 1.], dtype=float32)
    """
    return _ops.tanh(as_operand(x), name or "")


def straight_through_impl(x: Operand, name: str = "") -> Function:
    """1 above 0, and otherwise -1. The gradient passes where x is between -1 and 1."""
    return _ops.straight_through(as_operand(x), name or "")


def hardmax(x: Operand, name: str = "") -> Function:
    """1 at the sample's first largest element, and 0 elsewhere."""
    return _ops.hardmax(as_operand(x), name or "")


def elu(x: Operand, alpha: float = 1.0, name: str = "") -> Function:
    """alpha * (exp(x) - 1) below 0, and otherwise x."""
    return _ops.plain_elu(as_operand(x), name or "") if alpha == 1 else _ops.elu(as_operand(x), alpha, name or "")


def selu(x: Operand, scale: float = 1.0507009873554805, alpha: float = 1.6732632423543772, name: str = "") -> Function:
    """scale * elu(x, alpha)."""
    return _ops.selu(as_operand(x), scale, alpha, name or "")


def leaky_relu(x: Operand, alpha: float = 0.01, name: str = "") -> Function:
    """alpha * x below 0, and otherwise x.

    >>> C.leaky_relu([-1, 2], 0.5).eval()
    array([-0.5,  2. ], dtype=float32)
    """
    return _ops.leaky_relu(as_operand(x), alpha, name or "")


def param_relu(alpha: Operand, x: Operand, name: str = "") -> Function:
    """The same, with a slope that can be learned."""
    return _ops.param_relu(*as_operands(alpha, x), name or "")


def softplus(x: Operand, steepness: float = 1, name: str = "") -> Function:
    """log(1 + exp(steepness * x)) / steepness."""
    if steepness == 1:
        return _ops.softplus(as_operand(x), name or "")
    outer, factor, divisor = as_operands(x, steepness, steepness)
    inner = placeholder(name=outer.name)
    return _ops.as_block(softplus(factor * inner) / divisor, [(inner, outer)], "softplus", name or "")


def softsign(x: Operand, steepness: float = 1, name: str = "") -> Function:
    """x / (1 + abs(x)). As in CNTK, `steepness` has no effect."""
    return _ops.softsign(as_operand(x), name or "")


def hard_sigmoid(x: Operand, alpha: float, beta: float, name: str = "") -> Function:
    """alpha * x + beta, kept between 0 and 1."""
    return _ops.hard_sigmoid(as_operand(x), alpha, beta, name or "")


def softmax(x: Operand, axis: "AxisLike | None" = None, name: str = "") -> Function:
    """exp(x) over its sum: along one axis, or over the whole sample.

    >>> C.softmax([0, 0]).eval()
    array([0.5, 0.5], dtype=float32)
    """
    if axis is None:
        return _ops.softmax(as_operand(x), name or "")
    return _ops.softmax_along(as_operand(x), library_axis(axis), name or "")


def log_softmax(x: Operand, axis: "AxisLike | None" = None, name: str = "") -> Function:
    """The logarithm of `softmax`. Unlike that, it works along the last axis by default."""
    return _ops.log_softmax(as_operand(x), library_axis(-1 if axis is None else axis), name or "")


def dropout(x: Operand, dropout_rate: float = 0.0, seed: int = AUTO_SEED, name: str = "") -> Function:
    """In training, zeroes elements at random, and scales up the others to keep the mean. Otherwise it does nothing.

    >>> C.dropout([1, 2], 0.5).eval()
    array([1., 2.], dtype=float32)
    """
    return _ops.dropout(as_operand(x), dropout_rate, seed, name or "")
