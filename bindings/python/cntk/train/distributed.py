"""Training on many processes, which `mpirun` starts. Each runs the same program on its share of the data."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any

from cntk import _core
from cntk._dictionary import Dictionary
from cntk._types import as_int
from cntk._wrapper import Wrapper, wraps
from cntk.core import NDArrayView
from cntk.learners import Learner

__all__ = [
    "Communicator",
    "DistributedLearner",
    "WorkerDescriptor",
    "block_momentum_distributed_learner",
    "data_parallel_distributed_learner",
    "mpi_communicator",
]

_native = _core.distributed


class WorkerDescriptor:
    """One process of a job."""

    m_global_rank = 0
    m_host_id = ""

    def __init__(self, rank: int = 0, host: str = "") -> None:
        self.m_global_rank, self.m_host_id = rank, host

    @property
    def global_rank(self) -> int:
        """Its number, from 0."""
        return self.m_global_rank

    @property
    def host_id(self) -> str:
        """The machine that it runs on."""
        return self.m_host_id

    def is_main(self) -> bool:
        """Whether it is the one that writes checkpoints."""
        return self.m_global_rank == 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, WorkerDescriptor) and self.global_rank == other.global_rank

    def __hash__(self) -> int:
        return self.global_rank


@wraps("Communicator")
class Communicator(Wrapper):
    """Exchanges data between workers. All of them must make the same calls in the same order."""

    def workers(self) -> list[WorkerDescriptor]:
        """Everyone, by rank."""
        return [WorkerDescriptor(*fields) for fields in sorted(_native.workers(self))]

    def current_worker(self) -> WorkerDescriptor:
        """This process."""
        return WorkerDescriptor(*_native.current(self))

    def is_main(self) -> bool:
        """Whether this process writes checkpoints."""
        return self.current_worker().is_main()

    def barrier(self) -> None:
        """Waits for everyone to arrive."""
        _native.barrier(self)

    def _ranks(self, workers: Iterable[WorkerDescriptor] | None) -> set[int]:
        return {worker.global_rank for worker in (self.workers() if workers is None else workers)}

    def aggregate(self, values: Iterable[Any], send_to: Iterable[WorkerDescriptor] | None = None) -> list[NDArrayView]:
        """Sums each array with its counterparts."""
        return _native.aggregate(self, [NDArrayView.from_data(value) for value in values], self._ranks(send_to))

    def concatenate(
        self, values: Iterable[Any], send_to: Iterable[WorkerDescriptor] | None = None
    ) -> list[NDArrayView]:
        """Joins each array with its counterparts, in the order of rank."""
        return _native.concatenate(self, [NDArrayView.from_data(value) for value in values], self._ranks(send_to))

    def gather(
        self, mine: Mapping[str, Any], send_to: Iterable[WorkerDescriptor] | None = None
    ) -> list[dict[str, Any]]:
        """Collects a dictionary from each worker, in the order of rank."""
        return [dict(each) for each in _native.gather(self, Dictionary(mine), self._ranks(send_to))]

    @staticmethod
    def rank() -> int:
        """This process's number, from 0."""
        return _world().current_worker().global_rank

    @staticmethod
    def num_workers() -> int:
        """The number of processes."""
        return len(_world().workers())

    @staticmethod
    def finalize() -> None:
        """Ends this process's part in the job. Call it before exiting."""
        _native.finalize()


def mpi_communicator() -> Communicator:
    """A communicator among all the processes."""
    return _native.mpi()


_world = functools.cache(mpi_communicator)


class DistributedLearner(Learner):
    """Wraps a learner, and keeps its parameters in step with those of the other workers."""

    def __init__(self, made: Learner, local: Learner) -> None:
        self._handle, self._local, self._lock = made._handle, local, local._lock

    @property
    def total_number_of_samples_seen(self) -> int:  # type: ignore[override]
        """What all the workers have seen together."""
        return super().total_number_of_samples_seen()

    def communicator(self) -> Communicator:
        """What it exchanges data through."""
        return _native.communicator_of(self)

    def set_as_metric_aggregator(self) -> None:
        """Of several learners in one Trainer, marks the one whose loss and metric are reported."""
        _native.set_as_metric_aggregator(self)


def data_parallel_distributed_learner(
    learner: Learner,
    distributed_after: int = 0,
    num_quantization_bits: int = 32,
    use_async_buffered_parameter_update: bool = False,
) -> DistributedLearner:
    """Sums the workers' gradients at each step, after a warm-up in samples. Below 32 bits, they are quantized."""
    options = as_int(distributed_after), as_int(num_quantization_bits), bool(use_async_buffered_parameter_update)
    return DistributedLearner(_native.data_parallel(learner, *options), learner)


def block_momentum_distributed_learner(
    learner: Learner,
    block_size: int,
    block_momentum_as_time_constant: float | None = None,
    use_nestrov_momentum: bool = True,
    reset_sgd_momentum_after_aggregation: bool = True,
    block_learning_rate: float = 1.0,
    distributed_after: int = 0,
) -> DistributedLearner:
    """Lets each worker train alone on its share of `block_size` samples, and then merges them with momentum."""
    sizes = as_int(distributed_after), as_int(block_size), block_momentum_as_time_constant
    flags = bool(use_nestrov_momentum), bool(reset_sgd_momentum_after_aggregation)
    return DistributedLearner(_native.block_momentum(learner, *sizes, *flags, block_learning_rate), learner)
