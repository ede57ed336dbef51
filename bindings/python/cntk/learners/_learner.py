"""The classes of learners."""

import contextlib
import functools
import math
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from cntk import _arrays, _core
from cntk._dictionary import Dictionary
from cntk._types import as_contiguous, as_int, as_tuple
from cntk._wrapper import Wrapper, wraps
from cntk.core import NDArrayView
from cntk.learners._schedules import IGNORE, Schedule, learning_parameter_schedule
from cntk.variables import Parameter

__all__ = ["Learner", "UserLearner"]

_native = _core.learner


def as_parameters(parameters: Iterable[Any]) -> list[Parameter]:
    """What a learner is to update, as a list."""
    listed: list[Any] = list(as_tuple(parameters))
    if others := [each for each in listed if not isinstance(each, Parameter)]:
        raise TypeError(f"A learner updates parameters, and {others[0]!r} is none.")
    return listed


@wraps("Learner")
class Learner(Wrapper):
    """Updates some parameters from their gradients. `sgd`, `adam` and their kin make one."""

    _MINIBATCH_SIZE: str = _native.MINIBATCH_SIZE_KEY
    ignored_minibatch_size = IGNORE
    is_minibatch_size_explicitly_specified = False

    @functools.cached_property
    def _lock(self) -> threading.RLock:
        """The library's learners serve one thread at a time."""
        return threading.RLock()

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """What it updates."""
        return tuple(_native.parameters(self))

    @property
    def minibatch_size(self) -> int:
        """The minibatch size that it was given. IGNORE makes it work on mean gradients."""
        return _native.minibatch_size(self)

    @minibatch_size.setter
    def minibatch_size(self, size: int) -> None:
        with self._lock:
            _native.set_minibatch_size(self, as_int(size))

    @property
    def _learning_rate_schedule(self) -> Schedule:
        with self._lock:
            return _native.schedule(self)

    def is_compatible_mode(self) -> bool:
        """Whether it works on mean gradients, as other libraries do, and not on sums."""
        return _native.is_compatible_mode(self)

    def learning_rate(self) -> float:
        """The schedule's present value."""
        with self._lock:
            return _native.rate(self)

    def set_recipe(
        self,
        max_grad_norm: float | None = None,
        accumulate: int = 1,
        warmup_steps: int = 0,
        cosine_steps: int = 0,
        final_rate_share: float = 0.0,
        average_decay: float = 0.0,
    ) -> None:
        """Steadies training. What this keeps is part of the learner's checkpoints.

        A step takes `accumulate` minibatches, and scales the mean gradient of all parameters down to `max_grad_norm`.
        The rate rises from 0 over `warmup_steps`, and then falls along a cosine to `final_rate_share` of itself at step
        `cosine_steps`. With an `average_decay`, an average of the parameters follows them: see `averaged`.
        """
        norm = math.inf if max_grad_norm is None else max_grad_norm
        steps = map(as_int, (accumulate, warmup_steps, cosine_steps))
        with self._lock:
            _native.set_recipe(self, norm, *steps, final_rate_share, average_decay)

    @contextlib.contextmanager
    def averaged(self) -> Iterator[None]:
        """Within `with learner.averaged():` the parameters hold their moving averages, for a test or a save."""
        with self._lock:
            _native.swap_averages(self)
        try:
            yield
        finally:
            with self._lock:
                _native.swap_averages(self)

    def reset_learning_rate(self, learning_rate: Any) -> None:
        """Follows a new schedule, which starts now. A plain number keeps the old minibatch size."""
        size = None if isinstance(learning_rate, Schedule) else self._learning_rate_schedule.minibatch_size
        with self._lock:
            _native.reset_rate(self, learning_parameter_schedule(learning_rate, size))

    def update(
        self, gradient_values: Mapping[Parameter, Any], training_sample_count: int, is_sweep_end: bool = False
    ) -> bool:
        """Updates once, from gradients that are sums over so many samples. False means that learning has ended."""
        views = {parameter: _gradient_view(parameter, gradient) for parameter, gradient in gradient_values.items()}
        with self._lock:
            return _native.update(self, views, as_int(training_sample_count), bool(is_sweep_end))

    def reset_smoothed_gradients(self) -> None:
        """Forgets the rule's state, such as momentum."""
        with self._lock:
            _native.reset(self)

    def set_need_to_update_master_parameter(self) -> None:
        """Makes the next update take its float copies of float16 parameters afresh."""
        _native.refresh_masters(self)

    def total_number_of_samples_seen(self) -> int:
        """What the updates so far add up to."""
        return _native.samples_seen(self)

    def total_number_of_minibatches_seen(self) -> int:
        """The number of updates so far."""
        return _native.minibatches_seen(self)

    def total_number_of_sweeps_seen(self) -> int:
        """The number of updates so far that ended a sweep."""
        return _native.sweeps_seen(self)

    def create_checkpoint(self) -> Any:
        """The counts, the rate's schedule and the rule's state, as a Dictionary."""
        with self._lock:
            return _native.checkpoint(self)

    def restore_from_checkpoint(self, checkpoint: Any) -> None:
        """Goes back to a checkpoint of a learner of the same kind."""
        with self._lock:
            _native.restore(self, Dictionary(checkpoint))

    def add_progress_writers(self, progress_writers: Iterable[Any]) -> None:
        """Adds writers to tell of changes in the rate. A Trainer adds its own."""
        writers = list(progress_writers)
        with self._lock:
            _native.add_writers(self, writers)
        vars(self).setdefault("_writers", []).extend(writers)


def _gradient_view(parameter: Parameter, gradient: Any) -> _arrays.NDArrayView:
    if isinstance(gradient, _arrays.Value | _arrays.NDArrayView):
        return gradient._view()
    dense = gradient.toarray() if hasattr(gradient, "toarray") else gradient
    return NDArrayView.from_dense(
        as_contiguous(dense, parameter.dtype).reshape(parameter.shape), parameter._view().device
    )


class UserLearner(Learner):
    """The base of a rule of your own, which defines `update`. For checkpoints, also define the two methods for them.

    >>> class Descent(C.UserLearner):
    ...     def update(self, gradient_values, training_sample_count, sweep_end):
    ...         for parameter, gradient in gradient_values.items():
    ...             parameter.value -= self.learning_rate() / training_sample_count * gradient
    ...         return True
    >>> learner = Descent([C.parameter(2)], C.learning_parameter_schedule(0.1))
    """

    def __init__(self, parameters: Iterable[Parameter], lr_schedule: Any, as_numpy: bool = True) -> None:
        self._handle = _native.in_python(self, as_parameters(parameters), learning_parameter_schedule(lr_schedule))
        self.as_numpy = as_numpy

    def update(self, gradient_values: Mapping[Parameter, Any], training_sample_count: int, sweep_end: bool) -> bool:  # type: ignore[override]
        """Changes each parameter's `value`. The gradients are sums over the samples. False ends training."""
        raise NotImplementedError(f"{type(self).__name__} must define update.")

    def reset_smoothed_gradients(self) -> None:
        """Forgets the rule's state. The base class has none."""

    def create_checkpoint(self) -> Any:
        """The rule's state, as a dictionary. The counts are stored anyway."""
        return Dictionary()

    def restore_from_checkpoint(self, checkpoint: Any) -> None:
        """Takes back what `create_checkpoint` gave."""

    def _update(self, views: dict[Parameter, NDArrayView], samples: int, sweep_end: bool) -> bool:
        gradients = {
            parameter: views[parameter].asarray() if self.as_numpy else views[parameter]
            for parameter in self.parameters
        }
        goes_on: bool | None = self.update(gradients, samples, sweep_end)
        return goes_on is None or bool(goes_on)

    def _checkpoint(self) -> Dictionary:
        return Dictionary(self.create_checkpoint())
