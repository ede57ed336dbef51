"""A source for data that is in memory already."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cntk._types import is_sparse
from cntk.axis import Axis
from cntk.core import Value
from cntk.device import DeviceDescriptor
from cntk.io._sources import FULL_DATA_SWEEP, INFINITELY_REPEAT, Minibatch, UserMinibatchSource
from cntk.io._streams import MinibatchData, StreamInformation
from cntk.ops import input_variable
from cntk.variables import TensorType

__all__ = ["MinibatchSourceFromData"]


class _Column:
    """One stream: an array of samples, or a list of sequences."""

    def __init__(self, name: str, number: int, given: Any) -> None:
        data, kind = given if isinstance(given, tuple) else (given, None)
        if isinstance(data, Value):
            data = data.asarray() if data.mask is None else data.as_sequences()
        self.data = data.tocsr() if is_sparse(data) else data
        self.variable = input_variable(**{**(kind or self._type_of(name)), "name": name})
        if self.variable.has_sequence_axis():
            self.lengths = np.array([np.shape(sequence)[0] for sequence in self.data])
        else:
            self.data = self.data if is_sparse(data) else np.asarray(data, self.variable.dtype)
            self.lengths = np.ones(self.data.shape[0], int)
        storage = "sparse" if self.variable.is_sparse else "dense"
        self.stream = StreamInformation(name, number, storage, self.variable.dtype, self.variable.shape)

    def _type_of(self, name: str) -> TensorType:
        if isinstance(self.data, list):
            raise TypeError(f"The stream '{name}' is a list, so give it with its type: (data, Sequence[Tensor[...]]).")
        dtype = self.data.dtype if self.data.dtype.kind == "f" else np.float32
        return TensorType(
            shape=self.data.shape[1:],
            dtype=dtype,
            is_sparse=is_sparse(self.data),
            dynamic_axes=[Axis.default_batch_axis()],
        )

    def part(self, rows: slice, ends_sweep: bool, device: DeviceDescriptor | None) -> MinibatchData:
        data = self.data[rows]
        data = np.ascontiguousarray(data) if isinstance(data, np.ndarray) else data
        lengths = self.lengths[rows]
        return MinibatchData(Value.create(self.variable, data, device=device), len(lengths), lengths.sum(), ends_sweep)


class MinibatchSourceFromData(UserMinibatchSource):
    """Delivers arrays in their order, without shuffling. A minibatch never runs on into the next sweep.

    Each stream is an array or a CSR matrix of samples, or a pair of a list of sequences and its type.

    >>> source = C.io.MinibatchSourceFromData({"x": np.arange(6, dtype=np.float32).reshape(3, 2)})
    >>> source.next_minibatch(2)[source.streams["x"]].asarray().tolist()
    [[0.0, 1.0], [2.0, 3.0]]
    """

    def __init__(self, data_streams: Mapping[str, Any], max_samples: int = INFINITELY_REPEAT) -> None:
        self._columns = [_Column(name, number, given) for number, (name, given) in enumerate(data_streams.items())]
        counts = {column.stream.name: len(column.lengths) for column in self._columns}
        if len(set(counts.values())) != 1 or 0 in counts.values():
            raise ValueError(f"The streams must have equally many sequences, and at least one, but have {counts}.")
        # For each stream, the samples before each sequence.
        self._starts = np.cumsum([np.r_[0, column.lengths] for column in self._columns], axis=1)
        self._sweep = int(self._starts[:, -1].max())
        self._limit = self._sweep if max_samples == FULL_DATA_SWEEP else max_samples
        self._cursor = self._delivered = 0

    def stream_infos(self) -> list[StreamInformation]:
        """Its streams."""
        return [column.stream for column in self._columns]

    def next_minibatch(
        self, num_samples: int, number_of_workers: int = 1, worker_rank: int = 0, device: DeviceDescriptor | None = None
    ) -> Minibatch:
        """The next whole sequences that fit in so many samples, and at least one. Workers take them in turn."""
        if self._delivered >= self._limit:
            return {}
        begin, room = self._cursor, min(num_samples, self._limit - self._delivered, self._sweep)
        end = max(
            begin + 1, min(int(np.searchsorted(starts, starts[begin] + room, "right")) - 1 for starts in self._starts)
        )
        self._delivered += int((self._starts[:, end] - self._starts[:, begin]).max())
        self._cursor = end % (self._starts.shape[1] - 1)
        rows = slice(begin + worker_rank, end, number_of_workers)
        if rows.start >= end:
            return {}
        ends_sweep = self._cursor == 0 or self._delivered >= self._limit
        return {column.stream: column.part(rows, ends_sweep, device) for column in self._columns}

    def get_checkpoint_state(self) -> dict[str, Any]:
        """Its position."""
        return {"cursor": self._cursor, "total_num_samples": self._delivered}

    def restore_from_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Goes to a position."""
        self._cursor, self._delivered = checkpoint["cursor"], checkpoint["total_num_samples"]
