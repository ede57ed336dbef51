"""Values that change as training goes on."""

import enum
import numbers
from typing import Any, Self

from cntk import _core
from cntk._types import as_int
from cntk._wrapper import Wrapper, wraps
from cntk.internal.feeding import warn

__all__ = [
    "IGNORE",
    "UnitType",
    "learning_parameter_schedule",
    "learning_parameter_schedule_per_sample",
    "learning_rate_schedule",
    "momentum_as_time_constant_schedule",
    "momentum_schedule",
    "momentum_schedule_per_sample",
    "training_parameter_schedule",
]

#: As a minibatch size: the values apply to a minibatch of any size as they are, and learners work on mean gradients.
IGNORE = 0


class UnitType(enum.Enum):
    """What a rate is meant for."""

    sample = "sample"
    minibatch = "minibatch"


@wraps("Schedule")
class Schedule(Wrapper):
    """A number for each stage of training. Indexing gives the one after so many samples, or sweeps."""

    is_minibatch_size_explicitly_specified = False

    def __init__(self, values: Any, minibatch_size: int = IGNORE, epoch_size: int | None = None) -> None:
        if isinstance(values, numbers.Real):
            made = _core.schedule.constant(float(values), as_int(minibatch_size))
        else:
            made = _core.schedule.staged(stages_of(values, float), as_int(epoch_size or 0), as_int(minibatch_size))
        self._handle = made._handle

    @property
    def minibatch_size(self) -> int:
        """The number of samples that the values are meant for, or IGNORE."""
        return _core.schedule.minibatch_size(self)

    @minibatch_size.setter
    def minibatch_size(self, size: int) -> None:
        self._handle = self._for_size(size)._handle

    def _for_size(self, size: int) -> Self:
        return _core.schedule.with_minibatch_size(self, as_int(size))

    def is_sweep_based(self) -> bool:
        """Whether its epochs are sweeps of the data."""
        return _core.schedule.is_sweep_based(self)

    def __getitem__(self, count: int) -> float:
        return _core.schedule.at(self, as_int(count))


def stages_of(values: Any, kind: Any) -> list[tuple[int, Any]]:
    """Pairs of a number of epochs and a value, from a list of those or of a value for each epoch."""
    if isinstance(values, str | dict) or not hasattr(values, "__len__"):
        raise ValueError(f"A schedule is a number or a list, not {values!r}.")
    return [(as_int(each[0]), kind(each[1])) if isinstance(each, tuple | list) else (1, kind(each)) for each in values]


def learning_parameter_schedule(
    schedule: Any, minibatch_size: int | None = None, epoch_size: int | None = None
) -> Schedule:
    """A schedule from a number, a list with one for each epoch, or a list of (epochs, number). The last holds for ever.

    An epoch is `epoch_size` samples, or by default a sweep. The values are meant for `minibatch_size` samples, and are
    rescaled for others; by default they apply to any minibatch as they are.

    >>> rates = C.learning_parameter_schedule([(2, 0.1), (1, 0.01)], epoch_size=100)
    >>> rates[199], rates[200]
    (0.1, 0.01)
    """
    if isinstance(schedule, Schedule):
        return schedule
    if isinstance(schedule, numbers.Real) and epoch_size is not None:
        warn("A schedule of one number has no use for epoch_size.", RuntimeWarning)
    made = Schedule(schedule, minibatch_size or IGNORE, epoch_size)
    made.is_minibatch_size_explicitly_specified = minibatch_size is not None
    return made


def learning_parameter_schedule_per_sample(schedule: Any, epoch_size: int | None = None) -> Schedule:
    """The same, with values that are meant for one sample."""
    return learning_parameter_schedule(schedule, 1, epoch_size)


def training_parameter_schedule(
    schedule: Any, unit: UnitType = UnitType.minibatch, epoch_size: int | None = None
) -> Schedule:
    """The same, with a unit in place of a minibatch size."""
    return learning_parameter_schedule(schedule, 1 if UnitType(unit) is UnitType.sample else IGNORE, epoch_size)


def learning_rate_schedule(lr: Any, unit: UnitType, epoch_size: int | None = None) -> Schedule:
    """A schedule of rates for each sample, or for each minibatch.

    >>> C.learning_rate_schedule(0.01, C.UnitType.sample).minibatch_size
    1
    """
    return training_parameter_schedule(lr, unit, epoch_size)


def momentum_schedule(momentum: Any, epoch_size: int | None = None, minibatch_size: int | None = None) -> Schedule:
    """A schedule of momenta. One that is meant for R samples becomes momentum ** (n / R) for a minibatch of n.

    >>> C.momentum_schedule(0.9)[0]
    0.9
    """
    return learning_parameter_schedule(momentum, minibatch_size, epoch_size)


def momentum_schedule_per_sample(momentum: Any, epoch_size: int | None = None) -> Schedule:
    """The same, with values that are meant for one sample."""
    return momentum_schedule(momentum, epoch_size, 1)


def momentum_as_time_constant_schedule(momentum: Any, epoch_size: int | None = None) -> Schedule:
    """A schedule of the momenta under which a gradient decays to 1/e in so many samples."""
    convert = _core.schedule.momentum_from_time_constant
    if isinstance(momentum, Schedule):
        return momentum
    values = (
        convert(float(momentum))
        if isinstance(momentum, numbers.Real)
        else stages_of(momentum, lambda each: convert(float(each)))
    )
    return momentum_schedule_per_sample(values, epoch_size)
