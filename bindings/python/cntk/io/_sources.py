"""Sources of minibatches: the built-in one, and the bases of your own."""

import copy
import dataclasses
import math
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cntk import _core
from cntk._arrays import NDShape
from cntk._dictionary import Dictionary, SizeTWrapper
from cntk._types import DTYPES, SIZE_MAX, as_int, as_list, is_sparse
from cntk._wrapper import Wrapper
from cntk.core import NDArrayView
from cntk.device import DeviceDescriptor, cpu, use_default_device
from cntk.io._streams import MinibatchData, StreamInformation
from cntk.logging._trace import TraceLevel, get_trace_level
from cntk.variables import Record

__all__ = [
    "DEFAULT_RANDOMIZATION_WINDOW_IN_CHUNKS",
    "FULL_DATA_SWEEP",
    "INFINITELY_REPEAT",
    "MinibatchSource",
    "UserDeserializer",
    "UserMinibatchSource",
]

INFINITELY_REPEAT = SIZE_MAX
FULL_DATA_SWEEP = SIZE_MAX - 1
DEFAULT_RANDOMIZATION_WINDOW_IN_CHUNKS = 128

_native = _core.reader
Minibatch = dict[Any, MinibatchData]


class _OptionalFlag:
    """A setting that the library chooses unless it is set."""

    def __init__(self, value: bool | None = None) -> None:
        self._value = value

    def set(self, value: bool) -> None:
        self._value = bool(value)

    def get(self) -> bool | None:
        return self._value

    def is_initialized(self) -> bool:
        return self._value is not None

    def reset(self) -> None:
        self._value = None


@dataclasses.dataclass(init=False)
class MinibatchSourceConfig:
    """What the built-in source reads, and in which order."""

    max_samples: int = INFINITELY_REPEAT
    max_sweeps: int = INFINITELY_REPEAT
    randomization_window_in_chunks: int = DEFAULT_RANDOMIZATION_WINDOW_IN_CHUNKS
    randomization_window_in_samples: int = 0
    randomization_seed: int = 0
    trace_level: int = 1
    truncation_length: int = 0
    is_frame_mode_enabled: bool = False
    is_multithreaded: _OptionalFlag = _OptionalFlag()  # noqa: RUF009
    max_errors: int = 0

    def __init__(self, deserializers: Sequence[Dictionary], randomize: bool = True) -> None:
        self.deserializers = list(deserializers)
        self.trace_level, self.is_multithreaded = get_trace_level(), _OptionalFlag()
        if not randomize:
            self.randomization_window_in_chunks = 0


class _Described:
    """Has streams."""

    def stream_infos(self) -> Sequence[StreamInformation]:
        """Its streams."""
        raise NotImplementedError(f"{type(self).__name__} must define stream_infos.")

    def _stream_fields(self) -> list[tuple[Any, ...]]:
        return [stream._fields() for stream in self.stream_infos()]


class Source(_Described):
    """What all sources share. The private methods are how a TrainingSession reads."""

    def stream_info(self, name: str) -> StreamInformation:
        """The stream of that name."""
        for stream in self.stream_infos():
            if stream.m_name == name:
                return stream
        raise RuntimeError(f"The source has no stream {name!r}. It has {list(self.stream_infos())}.")

    def __getitem__(self, name: str) -> StreamInformation:
        return self.stream_info(name)

    def __getattr__(self, name: str) -> Any:
        # Not a property, since subclasses assign to it.
        if name == "streams":
            return Record(**{stream.m_name: stream for stream in self.stream_infos()})
        return object.__getattribute__(self, name)

    def is_infinite(self) -> bool:
        """Whether the data never runs out."""
        return False

    def get_checkpoint_state(self) -> dict[str, Any]:
        """Its position: numbers, strings, arrays, and lists and dictionaries of those."""
        return {}

    def _share(self, samples: int, workers: int, rank: int, device: DeviceDescriptor) -> Minibatch:
        raise NotImplementedError

    def _next_for_session(self, *request: Any) -> list[tuple[Any, ...]]:
        parts = (self._share(*request) or {}).items()
        return [
            (stream.m_id, part.data, part.num_sequences, part.num_samples, part.sweep_end) for stream, part in parts
        ]

    def _state_for_session(self) -> Dictionary:
        return Dictionary(self.get_checkpoint_state())

    def _restore_for_session(self, state: Dictionary) -> None:
        self.restore_from_checkpoint(dict(state))

    def _is_infinite_for_session(self) -> bool:
        return bool(self.is_infinite())


class MinibatchSource(Source, Wrapper):
    r"""Shuffles the sequences of one or more files, and delivers them a minibatch at a time.

    The first deserializer gives the order, and the others add their streams by sequence id. It repeats for ever, unless
    `max_sweeps` or `max_samples` ends it.

    >>> _ = pathlib.Path("train.ctf").write_text("|x 1 2 |y 0:1\n|x 3 4 |y 2:1\n")
    >>> streams = C.io.StreamDefs(x=C.io.StreamDef("x", 2), y=C.io.StreamDef("y", 3, is_sparse=True))
    >>> source = C.io.MinibatchSource(C.io.CTFDeserializer("train.ctf", streams), randomize=False)
    >>> x = C.input_variable(2)
    >>> (x * 10).eval(source.next_minibatch(2, {x: source.streams.x})).tolist()
    [[10.0, 20.0], [30.0, 40.0]]
    """

    def __init__(
        self,
        deserializers: Any,
        max_samples: int = INFINITELY_REPEAT,
        max_sweeps: int = INFINITELY_REPEAT,
        randomization_window_in_chunks: int = DEFAULT_RANDOMIZATION_WINDOW_IN_CHUNKS,
        randomization_window_in_samples: int = 0,
        randomization_seed: int = 0,
        trace_level: TraceLevel | int = TraceLevel.Warning,
        multithreaded_deserializer: bool | None = None,
        frame_mode: bool = False,
        truncation_length: int = 0,
        randomize: bool = True,
        max_errors: int = 0,
    ) -> None:
        listed = as_list(deserializers)
        self._in_python = [each for each in listed if isinstance(each, UserDeserializer)]
        config = MinibatchSourceConfig(
            [Dictionary(each) for each in listed if not isinstance(each, UserDeserializer)], randomize
        )
        config.max_samples, config.max_sweeps = as_int(max_samples), as_int(max_sweeps)
        if randomize:
            config.randomization_window_in_samples = as_int(randomization_window_in_samples)
            config.randomization_window_in_chunks = (
                0 if randomization_window_in_samples else as_int(randomization_window_in_chunks)
            )
        config.randomization_seed, config.max_errors = as_int(randomization_seed), as_int(max_errors)
        config.trace_level = TraceLevel(trace_level).value
        if multithreaded_deserializer is not None:
            config.is_multithreaded.set(multithreaded_deserializer)
        config.is_frame_mode_enabled, config.truncation_length = bool(frame_mode), as_int(truncation_length)
        self._lock = threading.RLock()
        self._handle = _native.new_handle(config, self._in_python)
        self._streams = {fields[1]: StreamInformation._from_fields(fields) for fields in _native.streams(self)}

    @property
    def streams(self) -> Record:
        """Its streams by name, as in `source.streams.features`."""
        return Record(**{stream.m_name: stream for stream in self.stream_infos()})

    def stream_infos(self) -> list[StreamInformation]:
        """Its streams."""
        return [self._streams[number] for number in sorted(self._streams)]

    def next_minibatch(
        self,
        minibatch_size_in_samples: int,
        input_map: Mapping[Any, StreamInformation] | None = None,
        device: DeviceDescriptor | None = None,
        num_data_partitions: int | None = None,
        partition_index: int | None = None,
    ) -> Minibatch:
        """The next whole sequences that fit in so many samples, and at least one. Empty once the data has run out.

        The keys are the streams, or those of `input_map`. With partitions, it gives one worker's share.
        """
        share = as_int(num_data_partitions or 1), as_int(partition_index or 0)
        minibatch = self._share(as_int(minibatch_size_in_samples), *share, device or use_default_device())
        return {key: minibatch[stream] for key, stream in input_map.items()} if minibatch and input_map else minibatch

    def _share(self, samples: int, workers: int, rank: int, device: DeviceDescriptor) -> Minibatch:
        with self._lock:
            parts = _native.next(self, samples, workers, rank, device)
        return {
            self._streams[number]: MinibatchData(*fields) for number, *fields in sorted(parts, key=lambda part: part[0])
        }

    def is_infinite(self) -> bool:
        """Whether the data never runs out."""
        return _native.is_infinite(self)

    def _state_for_session(self) -> Dictionary:
        with self._lock:
            return _native.state(self)

    def get_checkpoint_state(self) -> dict[str, Any]:
        """Its position."""
        return dict(self._state_for_session())

    def restore_from_checkpoint(self, checkpoint: Mapping[str, Any]) -> None:
        """Goes to a position that a source with the same files and settings gave."""
        with self._lock:
            _native.restore(self, Dictionary(_with_unsigned_counts(dict(checkpoint))))

    @property
    def current_position(self) -> dict[str, Any]:
        """The same as its checkpoint state. It can be assigned."""
        return self.get_checkpoint_state()

    @current_position.setter
    def current_position(self, position: Mapping[str, Any]) -> None:
        self.restore_from_checkpoint(position)


def _with_unsigned_counts(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _with_unsigned_counts(value) for key, value in state.items()}
    if isinstance(state, list):
        return [_with_unsigned_counts(item) for item in state]
    return SizeTWrapper(state) if type(state) is int and state >= 0 else state


class UserMinibatchSource(Source):
    """The base of a source that makes its own minibatches. It defines `stream_infos` and `next_minibatch`.

    For checkpoints and cross-validation, it also defines `get_checkpoint_state` and `restore_from_checkpoint`.
    """

    def __init__(self) -> None:
        """There is nothing to set up."""

    def next_minibatch(
        self, num_samples: int, number_of_workers: int, worker_rank: int, device: DeviceDescriptor | None = None
    ) -> Minibatch:
        """Returns a MinibatchData for each stream, or nothing once the data has run out."""
        raise NotImplementedError(f"{type(self).__name__} must define next_minibatch.")

    def restore_from_checkpoint(self, state: dict[str, Any]) -> None:
        """Goes to a position that `get_checkpoint_state` gave."""
        if state:
            raise NotImplementedError(f"{type(self).__name__} must define restore_from_checkpoint.")

    def _share(self, samples: int, workers: int, rank: int, device: DeviceDescriptor) -> Minibatch:
        return self.next_minibatch(samples, workers, rank, device)


class UserDeserializer(_Described):
    """The base of a kind of data that a MinibatchSource is to shuffle, batch and share between workers.

    The source reads each chunk once as it is made, to learn the sizes. After that it reads ahead on another thread.

    >>> class Counting(C.io.UserDeserializer):
    ...     def stream_infos(self):
    ...         return [C.io.StreamInformation("x", 0, "dense", np.float32, (1,))]
    ...
    ...     def num_chunks(self):
    ...         return 2
    ...
    ...     def get_chunk(self, chunk_id):
    ...         return {"x": np.full((3, 1), chunk_id, dtype=np.float32)}
    >>> source = C.io.MinibatchSource([Counting()], randomize=False)
    >>> source.next_minibatch(4)[source.streams.x].asarray().ravel()
    array([0., 0., 0., 1.], dtype=float32)
    """

    def __init__(self) -> None:
        """There is nothing to set up."""

    def num_chunks(self) -> int:
        """Returns the number of chunks."""
        raise NotImplementedError(f"{type(self).__name__} must define num_chunks.")

    def get_chunk(self, chunk_id: int) -> Mapping[str, Any]:
        """Returns, by stream name, an array or a CSR matrix of samples, or a list with one for each sequence."""
        raise NotImplementedError(f"{type(self).__name__} must define get_chunk.")

    def _stream_fields(self) -> list[tuple[Any, ...]]:
        # The library's sparse streams are vectors.
        flat = copy.deepcopy(list(self.stream_infos()))
        for stream in flat:
            if stream.storage_format == "sparse":
                stream.m_sample_layout = NDShape((math.prod(stream.sample_shape),))
        return [stream._fields() for stream in flat]

    def _chunk_count(self) -> int:
        return as_int(self.num_chunks())

    def _columns(self, chunk_id: int) -> list[tuple[NDArrayView, list[int]]]:
        chunk, streams = self.get_chunk(chunk_id), self.stream_infos()
        if missing := [stream.name for stream in streams if stream.name not in chunk]:
            raise ValueError(f"{type(self).__name__}: chunk {chunk_id} lacks the streams {missing}.")
        columns = [_column(stream, chunk[stream.name]) for stream in streams]
        if len(counts := {len(lengths) for _, lengths in columns}) > 1:
            raise ValueError(f"{type(self).__name__}: the streams of chunk {chunk_id} have {sorted(counts)} sequences.")
        return columns


def _column(stream: StreamInformation, data: Any) -> tuple[NDArrayView, list[int]]:
    """A stream's samples end to end, and the lengths of its sequences."""
    dtype, size = DTYPES[stream.m_element_type], math.prod(stream.sample_shape)
    pieces = data if isinstance(data, list) else [data]
    if stream.storage_format == "sparse":
        import scipy.sparse

        matrices = [scipy.sparse.csr_matrix(piece, dtype=dtype).reshape(-1, size) for piece in pieces]
        view = NDArrayView.from_csr(
            scipy.sparse.vstack(matrices or [scipy.sparse.csr_matrix((0, size), dtype=dtype)]), cpu()
        )
    else:
        matrices = [
            np.asarray(piece.toarray() if is_sparse(piece) else piece, dtype).reshape(-1, size) for piece in pieces
        ]
        view = NDArrayView.from_dense(np.concatenate(matrices or [np.empty((0, size), dtype)]), cpu(), borrow=True)
    return view, [matrix.shape[0] for matrix in matrices] if pieces is data else [1] * view.shape[0]
