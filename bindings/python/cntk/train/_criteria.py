"""What `Function.train` and `Function.test` do."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from cntk.device import use_default_device
from cntk.eval import Evaluator
from cntk.io import FULL_DATA_SWEEP, INFINITELY_REPEAT, MinibatchSourceFromData
from cntk.io._sources import Source
from cntk.logging._writers import NEVER, Counts, ProgressBar, ProgressWriter, Sums, mean
from cntk.ops import Function
from cntk.train.trainer import Trainer, loss_and_metric
from cntk.train.training_session import CheckpointConfig, CrossValidationConfig, TestConfig, training_session
from cntk.variables import Record

_STANDARD_ERROR = 2


class Length(NamedTuple):
    """How long training lasts, and how often it is summarised."""

    max_epochs: int | None
    epoch_size: int | None
    max_samples: int | None
    progress_frequency: Any


class _Collector(ProgressWriter):
    def __init__(self, freq: int) -> None:
        super().__init__(freq, 0, NEVER, 0)
        self.results: dict[str, Any] = {"updates": [], "epoch_summaries": []}

    def on_write_training_update(
        self, samples: Counts, updates: Counts, aggregate_loss: Sums, aggregate_metric: Sums
    ) -> None:
        means = mean(aggregate_loss, samples), mean(aggregate_metric, samples)
        self.results["updates"].append(Record(loss=means[0], metric=means[1], samples=samples[1] - samples[0]))

    def on_write_training_summary(
        self,
        samples: int,
        updates: int,
        summaries: int,
        aggregate_loss: float,
        aggregate_metric: float,
        elapsed_milliseconds: int,
    ) -> None:
        means = mean(aggregate_loss, samples), mean(aggregate_metric, samples)
        self.results["epoch_summaries"].append(Record(loss=means[0], metric=means[1], samples=samples))

    def on_write_test_summary(
        self, samples: int, updates: int, summaries: int, aggregate_metric: float, elapsed_milliseconds: int
    ) -> None:
        self.results["test_summary"] = Record(metric=mean(aggregate_metric, samples), samples=samples)


def feed_for(
    criterion: Function, data: Any, streams: Any, inputs_to_streams: Mapping[Any, Any] | None, one_sweep: bool = False
) -> tuple[Source, Mapping[Any, Any]]:
    """A source, and the stream for each argument, from a source or from arrays in the arguments' order."""
    if isinstance(data, Source):
        if (streams is None) == (inputs_to_streams is None):
            raise ValueError("A source needs either streams or model_inputs_to_streams.")
        return data, criterion.argument_map(*streams) if inputs_to_streams is None else inputs_to_streams
    arrays = criterion.argument_map(*(data if isinstance(data, tuple) else (data,)))
    columns = {argument.uid: (array, argument._type) for argument, array in arrays.items()}
    source = MinibatchSourceFromData(columns, FULL_DATA_SWEEP if one_sweep else INFINITELY_REPEAT)
    return source, {argument: source[argument.uid] for argument in arrays}


def train(
    criterion: Function,
    feed: tuple[Source, Mapping[Any, Any]],
    sizes: Any,
    learners: list[Any],
    callbacks: list[Any],
    length: Length,
) -> Record:
    """See `Function.train`."""
    source, streams = feed
    if length.max_epochs is not None and length.max_samples is not None:
        raise ValueError("train takes max_epochs or max_samples, but not both.")
    epoch_size = length.epoch_size or (source._sweep if isinstance(source, MinibatchSourceFromData) else None)
    max_samples = length.max_samples
    if max_samples is None and epoch_size is not None:
        max_samples = int(epoch_size * (length.max_epochs or 1))
    elif max_samples is None and (length.max_epochs is not None or source.is_infinite()):
        raise ValueError("train needs to know when to stop: give it epoch_size or max_samples.")

    kinds = CheckpointConfig, CrossValidationConfig, TestConfig
    configs: list[list[Any]] = [[each for each in callbacks if isinstance(each, kind)] for kind in kinds]
    writers = [each for each in callbacks if isinstance(each, ProgressWriter)]
    if max(map(len, configs)) > 1 or sum(map(len, configs)) + len(writers) != len(callbacks):
        raise ValueError("The callbacks are progress writers, and at most one config of each kind.")
    collector = _Collector(getattr(writers[0], "freq", NEVER) if writers else NEVER if length.progress_frequency else 1)
    if not writers and os.isatty(_STANDARD_ERROR):
        writers = [ProgressBar(epoch_size or 0)]
    trainer = Trainer(None, criterion, learners, [*writers, collector])
    frequency = length.progress_frequency or epoch_size
    training_session(
        trainer, source, sizes, streams, frequency, max_samples, *(each[0] if each else None for each in configs)
    ).train()
    if not configs[-1]:
        collector.results.pop("test_summary", None)
    return Record(**collector.results)


def test(criterion: Function, feed: tuple[Source, Mapping[Any, Any]], size: int, writers: list[Any]) -> Record:
    """See `Function.test`."""
    source, streams = feed
    loss, metric = loss_and_metric(criterion)
    collector = _Collector(NEVER)
    evaluator = Evaluator(loss if metric is None else metric, [*writers, collector])
    while minibatch := source._share(size, 1, 0, use_default_device()):
        evaluator.test_minibatch({argument: minibatch[stream] for argument, stream in streams.items()})
        if any(part.sweep_end for part in minibatch.values()):
            break
    evaluator.summarize_test_progress()
    return collector.results["test_summary"]
