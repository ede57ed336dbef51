"""The loop around a Trainer."""

import enum
import numbers
import os
from collections.abc import Callable, Mapping
from typing import Any

from cntk import _core
from cntk._types import SIZE_MAX, Path, as_int
from cntk._wrapper import Wrapper, wraps
from cntk.device import DeviceDescriptor, use_default_device
from cntk.internal.feeding import as_variable
from cntk.io._sources import Source
from cntk.learners._schedules import stages_of
from cntk.ops import Function
from cntk.train.trainer import Trainer

__all__ = [
    "CheckpointConfig",
    "CrossValidationConfig",
    "DataUnit",
    "TestConfig",
    "TrainingSession",
    "minibatch_size_schedule",
    "training_session",
]


class DataUnit(enum.IntEnum):
    """What a frequency counts, as in `(1, DataUnit.sweep)`. A number alone counts samples."""

    sweep = 0
    sample = 1
    minibatch = 2


_ONLY_AT_THE_END = SIZE_MAX - 1
Frequency = int | tuple[int, DataUnit] | None


@wraps("SizeSchedule")
class SizeSchedule(Wrapper):
    """A minibatch size for each stage of training. Indexing gives the one after so many samples."""

    def __getitem__(self, count: int) -> int:
        return _core.size_schedule.at(self, as_int(count))


def minibatch_size_schedule(schedule: Any, epoch_size: int = 1) -> SizeSchedule:
    """A schedule from a size, or from a list with one for every `epoch_size` samples.

    >>> C.minibatch_size_schedule([32, 64], epoch_size=1000)[1000]
    64
    """
    if isinstance(schedule, SizeSchedule):
        return schedule
    if not isinstance(schedule, numbers.Real):
        return _core.size_schedule.staged(stages_of(schedule, as_int), as_int(epoch_size), 0)
    if epoch_size != 1:
        raise ValueError("A schedule of one size has no use for epoch_size.")
    return _core.size_schedule.constant(as_int(schedule), 0)


def _period(frequency: Frequency, default: int) -> tuple[int, int]:
    count, unit = frequency if isinstance(frequency, tuple) else (frequency, DataUnit.sample)
    return default if count is None else as_int(count), DataUnit(unit).value


class Feed:
    """A source, the sizes of its minibatches, and the stream that feeds each input."""

    def __init__(self, source: Any, sizes: Any, streams: Mapping[Any, Any] | None) -> None:
        if not isinstance(source, Source | None):
            raise ValueError(f"A MinibatchSource is needed, not a {type(source).__name__}.")
        self.source, self.sizes, self.streams = source, minibatch_size_schedule(sizes), dict(streams or {})

    def fields(self) -> tuple[Any, ...]:
        """What the extension takes."""
        return self.source, self.sizes, [(as_variable(key), stream._fields()) for key, stream in self.streams.items()]


def _measuring_feed(source: Any, sizes: Any, streams: Any, criterion: Function | None) -> Feed:
    if source is None or isinstance(source, Source):
        return Feed(source, sizes, streams)
    if criterion is None:
        raise ValueError("Data in arrays needs the criterion, whose arguments they feed.")
    from cntk.train._criteria import feed_for

    source, streams = feed_for(criterion, source, None, streams, one_sweep=True)
    return Feed(source, sizes, streams)


class CheckpointConfig:
    """When and where a session saves checkpoints: every so often, and at the end.

    With `restore`, training goes on from the last one. With `preserve_all`, each gets a number after the name.
    """

    def __init__(
        self, filename: Path | None, frequency: Frequency = None, restore: bool = True, preserve_all: bool = False
    ) -> None:
        if filename is None and frequency:
            raise ValueError("Checkpoints with a frequency need a filename.")
        period = _period(frequency, SIZE_MAX if filename else 0)
        self._fields = os.fspath(filename or ""), *period, bool(restore), bool(preserve_all)


class CrossValidationConfig:
    """When and on what a session measures the metric: every so often, and at the end.

    `callback(index, mean metric, samples, minibatches)` hears of it, and returns whether training is to go on.
    The data may be a tuple of arrays, for the arguments of `criterion`.
    """

    def __init__(
        self,
        minibatch_source: Any = None,
        frequency: Frequency = None,
        minibatch_size: Any = 32,
        callback: Callable[[int, float, int, int], Any] | None = None,
        max_samples: int | None = None,
        model_inputs_to_streams: Mapping[Any, Any] | None = None,
        criterion: Function | None = None,
        source: Any = None,
        mb_size: Any = None,
    ) -> None:
        data = minibatch_source if source is None else source
        if data is None and callback is None and frequency:
            raise ValueError("Cross-validation with a frequency needs a source or a callback.")
        self.callback = callback
        self._feed = _measuring_feed(
            data, minibatch_size if mb_size is None else mb_size, model_inputs_to_streams, criterion
        )
        self._period = _period(frequency, 0 if data is None and callback is None else _ONLY_AT_THE_END)
        self._max_samples = SIZE_MAX if max_samples is None else as_int(max_samples)


class TestConfig:
    """On what a session measures the metric after training."""

    __test__ = False  # For pytest, which would collect it.

    def __init__(
        self,
        minibatch_source: Any = None,
        minibatch_size: Any = 32,
        model_inputs_to_streams: Mapping[Any, Any] | None = None,
        criterion: Function | None = None,
        source: Any = None,
        mb_size: Any = None,
    ) -> None:
        data = minibatch_source if source is None else source
        self._feed = _measuring_feed(
            data, minibatch_size if mb_size is None else mb_size, model_inputs_to_streams, criterion
        )


class TrainingSession(Wrapper):
    """Feeds a Trainer from a source, with summaries, checkpoints, cross-validation and a final test.

    `training_session` makes one. A subclass may override the `on_...` methods and `get_minibatch_size`.
    """

    def __init__(
        self,
        trainer: Trainer,
        mb_source: Any,
        mb_size: Any,
        model_inputs_to_streams: Mapping[Any, Any],
        max_samples: int | None,
        progress_frequency: Frequency,
        checkpoint_config: CheckpointConfig | None,
        cv_config: CrossValidationConfig | None,
        test_config: TestConfig | None,
    ) -> None:
        if not isinstance(trainer, Trainer) or mb_source is None or not model_inputs_to_streams:
            raise ValueError("A session needs a Trainer, a source, and the stream that feeds each input.")
        self._trainer, self._feed = trainer, Feed(mb_source, mb_size, model_inputs_to_streams)
        self._validation, self._test = cv_config or CrossValidationConfig(), test_config or TestConfig()
        self._is_endless = max_samples is None and mb_source.is_infinite()
        self._handle = _core.session.new_handle(
            self,
            trainer,
            self._feed.fields(),
            SIZE_MAX if max_samples is None else as_int(max_samples),
            _period(progress_frequency, SIZE_MAX),
            (checkpoint_config or CheckpointConfig(None))._fields,
            self._validation._feed.fields(),
            self._validation._period,
            self._validation._max_samples,
            self._test._feed.fields(),
        )

    def train(self, device: DeviceDescriptor | None = None) -> None:
        """Trains until the data, `max_samples` or the learners end, or a callback says so. Then runs the test."""
        may_stop = self._validation.callback is not None or type(self) is not TrainingSession
        if self._is_endless and not may_stop:
            raise ValueError("Training would never end, since its source repeats. Set max_samples or max_sweeps.")
        with self._trainer._lock:
            _core.session.train(self, device or use_default_device())

    def restore_from_checkpoint(self, filename: Path) -> None:
        """Restores the trainer and the source's position."""
        with self._trainer._lock:
            _core.session.restore(self, os.fspath(filename))

    def get_minibatch_size(self) -> int:
        """The size of the next minibatch."""
        return _core.session.scheduled_size(self)

    def on_minibatch_start(self) -> None:
        """Comes before each minibatch."""

    def on_minibatch_end(self) -> bool | None:
        """Follows each minibatch. False stops training."""
        return True

    def on_checkpoint_start(self, index: int) -> None:
        """Comes before each checkpoint."""

    def on_checkpoint_end(self, index: int) -> None:
        """Follows each checkpoint."""

    def on_cross_validation_start(self, index: int) -> None:
        """Comes before each validation."""

    def on_cross_validation_end(
        self, index: int, average_error: float, num_samples: int, num_minibatches: int
    ) -> bool | None:
        """Follows each validation, and calls its callback. False stops training."""
        callback = self._validation.callback
        return callback is None or callback(index, average_error, num_samples, num_minibatches)

    def _after_minibatch(self) -> bool:
        return _goes_on(self.on_minibatch_end())

    def _after_cross_validation(self, *figures: Any) -> bool:
        return _goes_on(self.on_cross_validation_end(*figures))


def _goes_on(answer: object) -> bool:
    return answer is None or bool(answer)


def training_session(
    trainer: Trainer,
    mb_source: Any,
    mb_size: Any,
    model_inputs_to_streams: Mapping[Any, Any],
    progress_frequency: Frequency = None,
    max_samples: int | None = None,
    checkpoint_config: CheckpointConfig | None = None,
    cv_config: CrossValidationConfig | None = None,
    test_config: TestConfig | None = None,
) -> TrainingSession:
    """A session. Call its `train`. Ctrl-C stops it after the present minibatch.

    >>> x = C.input_variable(1)
    >>> loss = C.squared_error(C.layers.Dense(1)(x), x)
    >>> trainer = C.Trainer(None, loss, C.sgd(loss.parameters, 0.1))
    >>> source = C.io.MinibatchSourceFromData({"x": np.ones((10, 1), dtype=np.float32)})
    >>> C.training_session(trainer, source, 5, {x: source.streams["x"]}, max_samples=100).train()
    >>> trainer.total_number_of_samples_seen
    100
    """
    return TrainingSession(
        trainer,
        mb_source,
        mb_size,
        model_inputs_to_streams,
        max_samples,
        progress_frequency,
        checkpoint_config,
        cv_config,
        test_config,
    )
