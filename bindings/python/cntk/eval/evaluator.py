"""Evaluator."""

import functools
import threading
from typing import Any

from cntk import _core
from cntk._types import as_list
from cntk._wrapper import Wrapper
from cntk.device import DeviceDescriptor, use_default_device
from cntk.internal.feeding import as_arguments
from cntk.internal.sanitize import sanitize_function
from cntk.ops import Function
from cntk.variables import Variable

__all__ = ["Evaluator"]


class Evaluator(Wrapper):
    """Measures a metric on minibatches, and tells progress writers of it.

    >>> x, y = C.input_variable(2), C.input_variable(2)
    >>> C.Evaluator(C.classification_error(x, y)).test_minibatch({x: [[9, 1], [9, 1]], y: [[1, 0], [0, 1]]})
    0.5
    """

    def __init__(self, eval_function: Function | Variable, progress_writers: Any = None) -> None:
        metric = sanitize_function(eval_function)
        self._keep(metric, [metric], progress_writers)
        self._handle = _core.trainer.new_evaluator(metric, self._writers)

    def _keep(self, metric: Function | None, graphs: list[Function], progress_writers: Any) -> None:
        self._metric, self._graphs, self._writers = metric, graphs, as_list(progress_writers)
        # The library's object serves one thread at a time.
        self._lock = threading.RLock()

    @functools.cached_property
    def _arguments(self) -> tuple[Variable, ...]:
        return tuple(dict.fromkeys(argument for graph in self._graphs for argument in graph.arguments))

    @property
    def evaluation_function(self) -> Function | None:
        """The metric."""
        return self._metric

    def test_minibatch(
        self, arguments: Any, device: DeviceDescriptor | None = None, distributed: bool = False
    ) -> float:
        """The metric's mean per sample, in inference mode. If `distributed`, it is over all the workers' samples."""
        device = device or use_default_device()
        given = as_arguments(arguments, lambda: self._arguments, device)
        with self._lock:
            return _core.trainer.test(self, given, device, bool(distributed))

    def summarize_test_progress(self) -> None:
        """Has the writers report all the tests since the last summary."""
        with self._lock:
            _core.trainer.summarize_tests(self)

    def print_node_timing(self) -> None:
        """Prints the kernels' times since `debugging.set_node_timing`."""
        self._graphs[0].print_node_timing()
