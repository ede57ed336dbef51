"""Operators that shift and scale their operand."""

from collections.abc import Sequence

from cntk import _core
from cntk._types import Operand
from cntk.internal.feeding import warn
from cntk.internal.operands import as_operand, as_operands
from cntk.ops.functions import Function
from cntk.variables import Constant

__all__ = [
    "batch_normalization",
    "image_scaler",
    "local_response_normalization",
    "mean_variance_normalization",
    "per_dim_mean_variance_normalize",
]

_ops = _core.ops


def batch_normalization(
    operand: Operand,
    scale: Operand,
    bias: Operand,
    running_mean: Operand,
    running_inv_std: Operand,
    spatial: bool,
    normalization_time_constant: float = 5000,
    blend_time_constant: float = 0,
    epsilon: float = 0.00001,
    use_cudnn_engine: bool = False,
    disable_regularization: bool = False,
    name: str = "",
    running_count: "Operand | None" = None,
) -> Function:
    """Normalizes by the minibatch's statistics in training, and otherwise by the running ones.

    Despite its name, `running_inv_std` holds the variance. `layers.BatchNormalization` makes the operands for you.
    """
    if running_count is None:
        warn("Without a running_count, batch_normalization makes one, which other uses of the statistics do not share.")
    count = Constant(0) if running_count is None else running_count
    operands = as_operands(operand, scale, bias, running_mean, running_inv_std, count)
    options = (
        normalization_time_constant,
        blend_time_constant,
        epsilon,
        bool(use_cudnn_engine),
        bool(disable_regularization),
    )
    return _ops.batch_normalization(*operands, bool(spatial), *options, name or "")


def local_response_normalization(
    operand: Operand, depth_radius: int, bias: float, alpha: float, beta: float, name: str = ""
) -> Function:
    """x / (bias + alpha * m) ** beta, where m is the mean square of the channels up to `depth_radius` away."""
    return _ops.local_response_normalization(as_operand(operand), depth_radius, bias, alpha, beta, name or "")


def mean_variance_normalization(
    operand: Operand,
    epsilon: float = 0.00001,
    use_stats_across_channels: bool = False,
    do_variance_scaling: bool = True,
    name: str = "",
) -> Function:
    """(x - mean) / (deviation + epsilon), with the statistics of each channel of a sample, or of all its channels."""
    flags = bool(use_stats_across_channels), bool(do_variance_scaling)
    return _ops.mean_variance_normalization(*as_operands(operand), epsilon, *flags, name or "")


def per_dim_mean_variance_normalize(operand: Operand, mean: Operand, inv_stddev: Operand, name: str = "") -> Function:
    """(x - mean) * inv_stddev."""
    return _ops.per_dim_mean_variance_normalize(*as_operands(operand, mean, inv_stddev), name or "")


def image_scaler(x: Operand, scalar: float, biases: Sequence[float], name: str = "") -> Function:
    """scalar * x, plus a bias for each channel."""
    return _ops.image_scaler(as_operand(x), scalar, list(map(float, biases)), name or "")
