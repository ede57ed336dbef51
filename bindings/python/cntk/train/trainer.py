"""Trainer."""

import os
from collections.abc import Mapping
from typing import Any

from cntk import _core
from cntk._dictionary import Dictionary
from cntk._types import Path, as_list
from cntk.device import DeviceDescriptor, use_default_device
from cntk.eval import Evaluator
from cntk.internal.feeding import as_arguments, as_numpy, as_variable
from cntk.internal.sanitize import sanitize_function
from cntk.io import MinibatchData
from cntk.learners import Learner
from cntk.ops import Function, combine

__all__ = ["Trainer"]

_native = _core.trainer
_SAMPLES = 1


def loss_and_metric(criterion: Any) -> tuple[Function, Function | None]:
    """The parts of a criterion: a loss, a pair with a metric, or a Function with those two outputs."""
    parts = as_list(criterion)
    if len(parts) == 1 and isinstance(parts[0], Function) and len(parts[0].outputs) > 1:
        parts = [combine([output]) for output in parts[0].outputs]
    if len(parts) not in (1, 2):
        raise ValueError(f"A criterion is a loss and perhaps a metric, but this one has {len(parts)} parts.")
    return sanitize_function(parts[0]), None if parts[1:] in ([], [None]) else sanitize_function(parts[1])


class Trainer(Evaluator):
    """Lowers a loss, summed over the minibatch, by handing its gradients to learners.

    `criterion` is the loss, or a pair of it and a metric. The model may be None.

    >>> x, y = C.input_variable(1), C.input_variable(1)
    >>> model = C.layers.Dense(1, init=0)(x)
    >>> trainer = C.Trainer(model, C.squared_error(model, y), C.sgd(model.parameters, 0.1))
    >>> for _ in range(100):
    ...     _ = trainer.train_minibatch({x: [[1], [-1]], y: [[3], [-1]]})
    >>> model.eval([[2]]).round(2)
    array([[5.]], dtype=float32)
    """

    def __init__(self, model: Any, criterion: Any, parameter_learners: Any, progress_writers: Any = None) -> None:
        self._model = None if model is None else sanitize_function(model)
        self._loss, metric = loss_and_metric(criterion)
        self._learners = as_list(parameter_learners)
        self._keep(metric, [each for each in (self._loss, metric, self._model) if each is not None], progress_writers)
        self._handle = _native.new_trainer(self._model, self._loss, metric, self._learners, self._writers)
        # Its learners are in use whenever it is.
        self._lock = self._learners[0]._lock
        for learner in self._learners:
            learner._lock = self._lock

    @property
    def model(self) -> Function | None:
        """What it was given as the model."""
        return self._model

    @property
    def loss_function(self) -> Function:
        """The loss."""
        return self._loss

    @property
    def parameter_learners(self) -> tuple[Learner, ...]:
        """Its learners."""
        return tuple(self._learners)

    @property
    def previous_minibatch_loss_average(self) -> float:
        """The last minibatch's loss per sample, before its update."""
        return _native.loss(self)

    @property
    def previous_minibatch_evaluation_average(self) -> float:
        """The last minibatch's metric per sample, before its update."""
        return _native.metric(self)

    @property
    def previous_minibatch_sample_count(self) -> int:
        """The last minibatch's samples: steps if the loss has a sequence axis, and otherwise sequences."""
        return _native.samples(self)

    @property
    def total_number_of_samples_seen(self) -> int:
        """What the first learner has seen."""
        return _native.units_seen(self, _SAMPLES)

    def total_number_of_units_seen(self, unit: int = _SAMPLES) -> int:
        """The same, in a DataUnit."""
        return _native.units_seen(self, int(unit))

    def train_minibatch(
        self,
        arguments: Any,
        outputs: Any = None,
        device: DeviceDescriptor | None = None,
        is_sweep_end: bool | None = None,
    ) -> Any:
        """Runs forward and backward on data such as `Function.eval` takes, and updates the parameters.

        It returns False if the minibatch is empty or every learner has ended. With `outputs`, a dictionary of their
        values follows in a tuple. A MinibatchData tells of the end of a sweep itself.
        """
        device = device or use_default_device()
        given = as_arguments(arguments, lambda: self._arguments, device)
        if is_sweep_end is None:
            parts = arguments.values() if isinstance(arguments, Mapping) else [arguments]
            is_sweep_end = any(isinstance(part, MinibatchData) and part.sweep_end for part in parts)
        keys = as_list(outputs)
        with self._lock:
            updated, results = _native.train(
                self, given, bool(is_sweep_end), [as_variable(key) for key in keys], device
            )
        return (updated, dict(zip(keys, map(as_numpy, results, keys), strict=True))) if keys else updated

    def test_minibatch(
        self, arguments: Any, device: DeviceDescriptor | None = None, distributed: bool = False
    ) -> float:
        """The metric's mean per sample, in inference mode."""
        return super().test_minibatch(arguments, device, distributed)

    def summarize_training_progress(self) -> None:
        """Has the writers report all the training since the last summary."""
        with self._lock:
            _native.summarize_training(self)

    def save_checkpoint(self, filename: Path, external_state: Mapping[str, Any] = {}) -> None:
        """Writes the model to `filename`, and the learners' state and your own to `filename.ckp`."""
        with self._lock:
            _native.save(self, os.fspath(filename), Dictionary(external_state))

    def restore_from_checkpoint(self, filename: Path) -> dict[str, Any]:
        """Goes back to a checkpoint of a trainer that was built the same way, and returns your own state."""
        with self._lock:
            return dict(_native.restore(self, os.fspath(filename)))
