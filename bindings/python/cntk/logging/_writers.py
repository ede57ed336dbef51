"""The base of progress writers, and the small ones."""

import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from cntk import _core
from cntk._types import Path, as_int
from cntk._wrapper import Wrapper
from cntk.core import NDArrayView
from cntk.device import cpu
from cntk.ops import Function

__all__ = ["ProgressBar", "TensorBoardProgressWriter", "TrainingSummaryProgressCallback"]

Counts = tuple[int, int]
Sums = tuple[float, float]
NEVER = sys.maxsize


def mean(total: Any, samples: Any) -> float:
    """A sum over its samples, or 0 if there are none. Either may be a pair, of which the difference counts."""
    total, samples = (each[1] - each[0] if isinstance(each, tuple) else each for each in (total, samples))
    return total / samples if samples > 0 else 0.0


class ProgressWriter(Wrapper):
    """The base of what hears how training and testing go. A subclass overrides the methods that it cares about.

    For training, tests and synchronisations, it hears of every `..._freq`-th update and of the `..._first` ones. A
    frequency of 0 doubles the interval each time. Each pair holds a count or a sum before and after the interval.
    """

    def __init__(
        self,
        freq: int = 1,
        first: int = 0,
        test_freq: int = 1,
        test_first: int = 0,
        distributed_freq: int = NEVER,
        distributed_first: int = 0,
    ) -> None:
        periods = freq, first, test_freq, test_first, distributed_freq, distributed_first
        self._handle = _core.progress.in_python(self, *map(as_int, periods))

    def on_write_training_update(
        self, samples: Counts, updates: Counts, aggregate_loss: Sums, aggregate_metric: Sums
    ) -> None:
        """Hears of an interval of training."""

    def on_training_update_end(self) -> None:
        """Follows every training update, reported or not."""

    def on_write_test_update(self, samples: Counts, updates: Counts, aggregate_metric: Sums) -> None:
        """Hears of an interval of testing."""

    def on_write_distributed_sync_update(self, samples: Counts, updates: Counts, aggregate_metric: Sums) -> None:
        """Hears of an interval of synchronisations between workers."""

    def on_write_training_summary(
        self,
        samples: int,
        updates: int,
        summaries: int,
        aggregate_loss: float,
        aggregate_metric: float,
        elapsed_milliseconds: int,
    ) -> None:
        """Hears of all the training since the last summary."""

    def on_write_test_summary(
        self, samples: int, updates: int, summaries: int, aggregate_metric: float, elapsed_milliseconds: int
    ) -> None:
        """Hears of all the testing since the last summary."""

    def write(self, key: str, value: float) -> None:
        """Hears of a named number, as when a learner's rate changes."""

    def total_training_updates(self) -> int:
        """The number of training updates ever counted."""
        return _core.progress.training_updates(self)

    def total_test_updates(self) -> int:
        """The number of tests ever counted."""
        return _core.progress.test_updates(self)

    def __disown__(self) -> None:
        """Subclasses that were written for CNTK call this. A trainer keeps its writers anyway."""


class ProgressBar(ProgressWriter):
    """Prints a line for each summary, on standard error. In between, a terminal shows a bar with the time left.

    If `epoch_size` is 0, each epoch is taken to be as long as the last.
    """

    def __init__(self, epoch_size: int = 0) -> None:
        self._handle = _core.progress.bar(as_int(epoch_size))


class TrainingSummaryProgressCallback(ProgressWriter):
    """Calls `callback(index, mean loss, samples, minibatches)` at each summary of training."""

    def __init__(self, epoch_size: int, callback: Callable[[int, float, int, int], Any]) -> None:
        super().__init__(epoch_size, 0, epoch_size, 0)
        self._callback = callback

    def on_write_training_summary(
        self,
        samples: int,
        updates: int,
        summaries: int,
        aggregate_loss: float,
        aggregate_metric: float,
        elapsed_milliseconds: int,
    ) -> None:
        """Calls back."""
        self._callback(summaries - 1, mean(aggregate_loss, samples), samples, updates)

    def on_write_test_update(self, *args: Any, **kwargs: Any) -> None:
        """Does nothing."""

    def write(self, *args: Any, **kwargs: Any) -> None:
        """Does nothing."""


class _EventFile(Wrapper):
    def __init__(self, folder: str, model: Function | None) -> None:
        self._handle = _core.progress.open_events(folder, model)


class TensorBoardProgressWriter(ProgressWriter):
    """Records the loss and the metric of every `freq` updates and of each summary, and the model's graph.

    >>> writer = C.logging.TensorBoardProgressWriter(freq=10, log_dir="log")
    >>> writer.write_value("weights/mean", 0.25, step=1)
    >>> writer.close()
    """

    def __init__(
        self, freq: int | None = None, log_dir: Path = ".", rank: int | None = None, model: Function | None = None
    ) -> None:
        super().__init__(NEVER if freq is None else freq, 0, NEVER, 0)
        # One worker's curves are enough.
        self._file = _EventFile(os.fspath(log_dir), model) if not rank else None
        self.closed = False

    def _open_file(self) -> _EventFile | None:
        if self.closed:
            raise RuntimeError("The TensorBoardProgressWriter is closed.")
        return self._file

    def write_value(self, name: str, value: float, step: int) -> None:
        """Adds a point to a curve."""
        if file := self._open_file():
            _core.progress.write_value(file, str(name), float(value), int(step))

    def write_image(self, name: str, data: Any, step: int) -> None:
        """Adds pictures (count, channels, height, width), with levels from 0 to 255, or a dictionary of such."""
        if file := self._open_file():
            for pictures in data.values() if isinstance(data, Mapping) else [data]:
                _core.progress.write_image(
                    file, str(name), NDArrayView.from_dense(np.array(pictures, np.float32, order="C"), cpu()), int(step)
                )

    def flush(self) -> None:
        """Hands what is written so far to the system."""
        if (file := self._open_file()) and not _core.progress.flush(file):
            raise OSError("TensorBoard's file could not be written.")

    def close(self) -> None:
        """Ends the file."""
        self.flush()
        self._file, self.closed = None, True

    def on_write_training_update(
        self, samples: Counts, updates: Counts, aggregate_loss: Sums, aggregate_metric: Sums
    ) -> None:
        """Records the interval's means."""
        self.write_value("minibatch/avg_loss", mean(aggregate_loss, samples), self.total_training_updates())
        self.write_value("minibatch/avg_metric", mean(aggregate_metric, samples), self.total_training_updates())

    def on_write_training_summary(
        self,
        samples: int,
        updates: int,
        summaries: int,
        aggregate_loss: float,
        aggregate_metric: float,
        elapsed_milliseconds: int,
    ) -> None:
        """Records the epoch's means."""
        self.write_value("summary/avg_loss", mean(aggregate_loss, samples), summaries)
        self.write_value("summary/avg_metric", mean(aggregate_metric, samples), summaries)
        self.flush()

    def on_write_test_summary(
        self, samples: int, updates: int, summaries: int, aggregate_metric: float, elapsed_milliseconds: int
    ) -> None:
        """Records the test's mean, against the training updates if there are any."""
        if trained := self.total_training_updates():
            self.write_value("minibatch/test_avg_metric", mean(aggregate_metric, samples), trained)
        else:
            self.write_value("summary/test_avg_metric", mean(aggregate_metric, samples), summaries)
        self.flush()
