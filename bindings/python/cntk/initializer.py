"""How parameters get their first values. A seed gives the same numbers as in CNTK.

Several scale by a parameter's fans. Its last `filter_rank` axes are a filter's; of the others, the last `output_rank`
are outputs, or the first if that is negative. Layers set both.
"""

from cntk import _core
from cntk._dictionary import Dictionary
from cntk._types import AUTO_SEED

__all__ = [
    "DefaultParamInitScale",
    "SentinelValueForAutoSelectRandomSeed",
    "SentinelValueForInferParamInitRank",
    "bilinear",
    "glorot_normal",
    "glorot_uniform",
    "he_normal",
    "he_uniform",
    "initializer_with_rank",
    "normal",
    "truncated_normal",
    "uniform",
    "xavier",
]

DefaultParamInitScale = 1
SentinelValueForAutoSelectRandomSeed = AUTO_SEED
SentinelValueForInferParamInitRank = _ANY_RANK = 2**31 - 1


def _seed(seed: int | None) -> int:
    return AUTO_SEED if seed is None else seed


def uniform(scale: float, seed: int | None = None) -> Dictionary:
    """Uniform between -scale and scale."""
    return _core.initializer.uniform(scale, _seed(seed))


def truncated_normal(stdev: float, seed: int | None = None) -> Dictionary:
    """Normal, and redrawn beyond twice the deviation."""
    return _core.initializer.truncated_normal(stdev, _seed(seed))


def normal(
    scale: float, output_rank: int = _ANY_RANK, filter_rank: int = _ANY_RANK, seed: int | None = None
) -> Dictionary:
    """Normal with the deviation `scale`."""
    return _core.initializer.normal(scale, output_rank, filter_rank, _seed(seed))


def xavier(
    scale: float = 1, output_rank: int = _ANY_RANK, filter_rank: int = _ANY_RANK, seed: int | None = None
) -> Dictionary:
    """Uniform with the variance 1 / fan-in."""
    return _core.initializer.xavier(scale, output_rank, filter_rank, _seed(seed))


def glorot_uniform(
    scale: float = 1, output_rank: int = _ANY_RANK, filter_rank: int = _ANY_RANK, seed: int | None = None
) -> Dictionary:
    """Uniform with the variance 2 / (fan-in + fan-out).

    >>> w = C.parameter((100, 50), init=C.glorot_uniform(seed=1))
    >>> bool(abs(w.value).max() < 0.2)
    True
    """
    return _core.initializer.glorot_uniform(scale, output_rank, filter_rank, _seed(seed))


def glorot_normal(
    scale: float = 1, output_rank: int = _ANY_RANK, filter_rank: int = _ANY_RANK, seed: int | None = None
) -> Dictionary:
    """Normal with the variance 2 / (fan-in + fan-out)."""
    return _core.initializer.glorot_normal(scale, output_rank, filter_rank, _seed(seed))


def he_uniform(
    scale: float = 1, output_rank: int = _ANY_RANK, filter_rank: int = _ANY_RANK, seed: int | None = None
) -> Dictionary:
    """Uniform with the variance 2 / fan-in."""
    return _core.initializer.he_uniform(scale, output_rank, filter_rank, _seed(seed))


def he_normal(
    scale: float = 1, output_rank: int = _ANY_RANK, filter_rank: int = _ANY_RANK, seed: int | None = None
) -> Dictionary:
    """Normal with the variance 2 / fan-in."""
    return _core.initializer.he_normal(scale, output_rank, filter_rank, _seed(seed))


def bilinear(kernel_width: int, kernel_height: int) -> Dictionary:
    """The kernel with which a transposed convolution interpolates each channel."""
    return _core.initializer.bilinear(kernel_width, kernel_height)


def initializer_with_rank(
    initializer: Dictionary, output_rank: int | None = None, filter_rank: int | None = None
) -> Dictionary:
    """The initializer, with these ranks wherever it left them open."""
    ranks = (_ANY_RANK if rank is None else rank for rank in (output_rank, filter_rank))
    return _core.initializer.with_rank(initializer, *ranks)
