"""Progress as text. Scripts parse it, so it is CNTK's to the letter."""

import math
import pathlib
import time
from typing import Any

from cntk._types import Path
from cntk.logging._writers import *
from cntk.logging._writers import NEVER, Counts, ProgressWriter, Sums, mean
from cntk.ops import Function

__all__ = [
    "ProgressBar",
    "ProgressPrinter",
    "TensorBoardProgressWriter",
    "TrainingSummaryProgressCallback",
    "log_number_of_parameters",
]

_TABLE_HEADING = (
    " average      since    average      since      examples",
    "    loss       last     metric       last              ",
    " " + "-" * 54,
)
_HEARTBEAT_SECONDS = 60


def log_number_of_parameters(model: Function, trace_level: int = 0) -> None:
    """Prints how many numbers are learned and, above level 0, each parameter's shape.

    >>> C.logging.log_number_of_parameters(C.layers.Dense(5)(C.input_variable(3)))
    Training 20 parameters in 2 parameter tensors.
    """
    shapes = [parameter.shape for parameter in model.parameters]
    are_known = all(size >= 0 for shape in shapes for size in shape)
    count = sum(map(math.prod, shapes)) if are_known else "so far unspecified number of"
    print(f"Training {count} parameters in {len(shapes)} parameter tensors.")
    if trace_level > 0:
        print("", *(f"\t{shape}" for shape in shapes), sep="\n")


class ProgressPrinter(ProgressWriter):
    """Prints the loss and the metric of every `freq` minibatches and of the `first` ones, and each summary.

    With a `freq` of 0 it prints a table, at doubling intervals. Give it to a Trainer, or call `update` yourself.

    >>> printer = C.logging.ProgressPrinter(freq=1)
    >>> printer.update(loss=0.5, minibatch_size=32, metric=0.25)
     Minibatch[   1-   1]: loss = 0.500000 * 32, metric = 25.00% * 32;
    """

    def __init__(
        self,
        freq: int | None = None,
        first: int = 0,
        tag: str = "",
        log_to_file: Path | None = None,
        rank: int | None = None,
        gen_heartbeat: bool = False,
        num_epochs: int | None = None,
        test_freq: int | None = None,
        test_first: int = 0,
        metric_is_pct: bool = True,
        distributed_freq: int | None = None,
        distributed_first: int = 0,
    ) -> None:
        self.freq, self.test_freq, sync_freq = (
            NEVER if each is None else each for each in (freq, test_freq, distributed_freq)
        )
        super().__init__(self.freq, first, self.test_freq, test_first, sync_freq, distributed_first)
        self.first, self.tag, self.num_epochs, self.metric_is_pct = (
            first,
            f"[{tag}] " if tag else "",
            num_epochs,
            metric_is_pct,
        )
        self.gen_heartbeat, self._last_heartbeat = gen_heartbeat, -math.inf
        self.epochs = self.total_updates = self.updates_since_start = self.samples_since_start = (
            self.samples_since_last
        ) = 0
        self.loss_since_start = self.metric_since_start = self.loss_since_last = self.metric_since_last = 0.0
        self.epoch_start_time = time.time()
        self.logfilename = None if log_to_file is None else f"{log_to_file}{'' if rank is None else f'rank{rank}'}"
        if self.logfilename:
            self._begin_file(self.logfilename)
        if freq == 0:
            self.log("\n".join(_TABLE_HEADING))

    def _begin_file(self, path: str) -> None:
        print(f"Redirecting log to file {path}")
        pathlib.Path(path).write_text(f"{path}\n", encoding="utf-8")
        epochs = 300 if self.num_epochs is None else self.num_epochs
        self.log(f"CNTKCommandTrainInfo: train : {epochs}")
        self.log(f"CNTKCommandTrainInfo: CNTKNoMoreCommands_Total : {epochs}")
        self.log("CNTKCommandTrainBegin: train")

    def log(self, message: str) -> None:
        """Prints a line, or adds it to the file."""
        if self.logfilename is None:
            print(message)
        else:
            with pathlib.Path(self.logfilename).open("a", encoding="utf-8") as file:
                print(message, file=file)

    def end_progress_print(self, msg: str = "") -> None:
        """Prints the line that ends a log, and the message after it in a file."""
        self.log("CNTKCommandTrainEnd: train")
        if msg and self.logfilename:
            self.log(msg)

    # ---- The lines ----

    def _metric_text(self, total: Any, samples: Any, count: int) -> str:
        average = mean(total, samples)
        return f"metric = {f'{100 * average:.2f}%' if self.metric_is_pct else f'{average:f}'} * {count}"

    def _figures(self, samples: Any, loss: Any, metric: Any) -> str:
        count = samples[1] - samples[0] if isinstance(samples, tuple) else samples
        of_loss = [] if loss is None else [f"loss = {mean(loss, samples):f} * {count}"]
        return ", ".join(of_loss + ([] if metric is None else [self._metric_text(metric, samples, count)]))

    def _log_interval(
        self, label: str, freq: int, samples: Counts, updates: Counts, loss: Sums | None, metric: Sums | None
    ) -> None:
        if freq:
            self.log(f" {label}Minibatch[{updates[0] + 1:4d}-{updates[1]:4d}]: {self._figures(samples, loss, metric)};")
            return
        cells = (
            " " * 19 if sums is None else f"{mean(sums[1], samples[1]):8.3g}   {mean(sums, samples):8.3g}"
            for sums in (loss, metric)
        )
        self.log(f" {'   '.join(cells)}    {samples[1]:10d}")

    def write(self, key: str, value: float) -> None:
        """Prints a named number."""
        self.log(f"{key}: {value}")

    def on_write_training_update(
        self, samples: Counts, updates: Counts, aggregate_loss: Sums, aggregate_metric: Sums | None
    ) -> None:
        """Prints an interval of training."""
        self._log_interval("", self.freq, samples, updates, aggregate_loss, aggregate_metric)

    def on_write_test_update(self, samples: Counts, updates: Counts, aggregate_metric: Sums) -> None:
        """Prints an interval of testing."""
        self._log_interval("Evaluation ", self.test_freq, samples, updates, None, aggregate_metric)

    def on_write_distributed_sync_update(self, samples: Counts, updates: Counts, aggregate_metric: Sums) -> None:
        """Prints an interval of synchronisations."""
        syncs, count = updates[1] - updates[0], samples[1] - samples[0]
        self.log(f"Distributed training: #Syncs elapsed = {syncs}, #Samples elapsed = {count}")

    def on_training_update_end(self) -> None:
        """With `gen_heartbeat`, shows once a minute that training goes on."""
        if self.gen_heartbeat and time.monotonic() - self._last_heartbeat > _HEARTBEAT_SECONDS:
            self._last_heartbeat = time.monotonic()
            print("PROGRESS: 0.00%")

    def on_write_training_summary(
        self,
        samples: int,
        updates: int,
        summaries: int,
        aggregate_loss: float,
        aggregate_metric: float | None,
        elapsed_milliseconds: float,
    ) -> None:
        """Prints an epoch, unless it prints a table."""
        if self.freq:
            seconds, of_all = elapsed_milliseconds / 1000, f" of {self.num_epochs}" if self.num_epochs else ""
            figures = self._figures(samples, aggregate_loss, aggregate_metric)
            speed = f"{seconds:.3f}s ({mean(samples, seconds):5.1f} samples/s)"
            self.log(f"Finished Epoch[{summaries}{of_all}]: {self.tag}{figures} {speed};")

    def on_write_test_summary(
        self, samples: int, updates: int, summaries: int, aggregate_metric: float, elapsed_milliseconds: int
    ) -> None:
        """Prints a test."""
        figures = self._figures(samples, None, aggregate_metric)
        self.log(f"Finished Evaluation [{summaries}]: Minibatch[1-{updates}]: {figures};")

    # ---- For a program that reports each minibatch itself ----

    def update(self, loss: float, minibatch_size: int, metric: float | None = None) -> None:
        """Counts a minibatch, from its mean loss and metric."""
        self.total_updates += 1
        self.updates_since_start += 1
        self.samples_since_start += minibatch_size
        self.samples_since_last += minibatch_size
        self.loss_since_start += loss * minibatch_size
        self.loss_since_last += loss * minibatch_size
        self.metric_since_start += (metric or 0) * minibatch_size
        self.metric_since_last += (metric or 0) * minibatch_size
        self.on_training_update_end()
        count = self.updates_since_start
        is_due = count % self.freq == 0 if self.freq else (count + 1) & count == 0
        if is_due or count <= self.first:
            self._log_since_last(metric is not None)

    def _log_since_last(self, with_metric: bool) -> None:
        count = self.updates_since_start
        earlier = count - 1 if count <= self.first else max(count - self.freq, self.first)
        samples = self.samples_since_start - self.samples_since_last, self.samples_since_start
        loss = self.loss_since_start - self.loss_since_last, self.loss_since_start
        metric = self.metric_since_start - self.metric_since_last, self.metric_since_start
        self.on_write_training_update(samples, (earlier, count), loss, metric if with_metric else None)
        self.reset_last()

    def update_with_trainer(self, trainer: Any, with_metric: bool = False) -> None:
        """Counts a trainer's last minibatch."""
        if samples := trainer.previous_minibatch_sample_count:
            metric = trainer.previous_minibatch_evaluation_average if with_metric else None
            self.update(trainer.previous_minibatch_loss_average, samples, metric)

    def epoch_summary(self, with_metric: bool = False) -> tuple[float, float, int] | None:
        """Prints an epoch and starts the next, unless it prints a table. It returns what `reset_start` does."""
        self.epochs += 1
        milliseconds, self.epoch_start_time = 1000 * (time.time() - self.epoch_start_time), time.time()
        sums = self.loss_since_start, self.metric_since_start if with_metric else None
        self.on_write_training_summary(
            self.samples_since_start, self.updates_since_start, self.epochs, *sums, milliseconds
        )
        return self.reset_start() if self.freq else None

    def avg_loss_since_start(self) -> float:
        """The epoch's mean loss."""
        return mean(self.loss_since_start, self.samples_since_start)

    def avg_metric_since_start(self) -> float:
        """The epoch's mean metric."""
        return mean(self.metric_since_start, self.samples_since_start)

    def avg_loss_since_last(self) -> float:
        """The mean loss since the last line."""
        return mean(self.loss_since_last, self.samples_since_last)

    def avg_metric_since_last(self) -> float:
        """The mean metric since the last line."""
        return mean(self.metric_since_last, self.samples_since_last)

    def reset_start(self) -> tuple[float, float, int]:
        """Returns the epoch's mean loss, mean metric and samples, and forgets them."""
        figures = self.avg_loss_since_start(), self.avg_metric_since_start(), self.samples_since_start
        self.loss_since_start = self.metric_since_start = self.samples_since_start = self.updates_since_start = 0
        return figures

    def reset_last(self) -> tuple[float, float, int]:
        """The same since the last line."""
        figures = self.avg_loss_since_last(), self.avg_metric_since_last(), self.samples_since_last
        self.loss_since_last = self.metric_since_last = self.samples_since_last = 0
        return figures
