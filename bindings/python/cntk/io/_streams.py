"""What a source offers, and what it delivers."""

from typing import Any

from cntk import _arrays
from cntk._types import Array, Shape, ShapeLike, as_shape, type_code
from cntk.core import NDArrayView, Value
from cntk.tensor import ArrayMixin
from cntk.variables import Record

__all__ = ["MinibatchData", "StreamConfiguration", "StreamDef", "StreamDefs", "StreamInformation"]

_FORMATS = {"dense": 0, "sparse": 1}

#: Names the streams of a file: `StreamDefs(features=StreamDef(...), labels=StreamDef(...))`.
StreamDefs = Record


def StreamDef(
    field: str | None = None,
    shape: ShapeLike | None = None,
    is_sparse: bool = False,
    transforms: list[Any] | None = None,
    context: tuple[int, int] | None = None,
    scp: str | None = None,
    mlf: str | list[str] | None = None,
    broadcast: bool | None = None,
    defines_mb_size: bool = False,
    max_sequence_length: int = 65535,
) -> Record:
    """Declares one stream of a file: what the file calls it, and its size.

    `transforms` is for images; `context`, `scp`, `mlf`, `broadcast` and `max_sequence_length` are for speech.

    >>> C.io.StreamDef("x", shape=784).dim
    784
    """
    optional = {
        "dim": shape,
        "transforms": transforms,
        "context": context,
        "scp": scp,
        "mlf": mlf,
        "broadcast": broadcast,
    }
    return Record(
        stream_alias=field,
        is_sparse=is_sparse or mlf is not None,
        **{key: value for key, value in optional.items() if value is not None},
        defines_mb_size=bool(defines_mb_size),
        max_sequence_length=max_sequence_length,
    )


class StreamConfiguration:
    """One stream of a text or binary file, as C++ declares it."""

    def __init__(
        self, name: str, dim: int, is_sparse: bool = False, stream_alias: str = "", defines_mb_size: bool = False
    ) -> None:
        self.m_stream_name, self.m_dim, self.m_is_sparse = name, dim, is_sparse
        self.m_stream_alias, self.m_defines_mb_size = stream_alias, defines_mb_size

    m_stream_name = m_stream_alias = ""
    m_dim = 0
    m_is_sparse = m_defines_mb_size = False


class StreamInformation:
    """Describes one of a source's streams. The storage format is "dense" or "sparse"."""

    m_name = ""
    m_id = m_storage_format = m_element_type = 0
    m_sample_layout = _arrays.NDShape()
    m_defines_mb_size = m_is_binary = False

    def __init__(
        self,
        name: str,
        stream_id: int,
        storage_format: str,
        dtype: Any,
        shape: ShapeLike,
        defines_mb_size: bool = False,
    ) -> None:
        if storage_format not in _FORMATS:
            raise ValueError(f"The stream '{name}' must be 'dense' or 'sparse', not {storage_format!r}.")
        self.m_name, self.m_id, self.m_defines_mb_size = name, stream_id, bool(defines_mb_size)
        self.m_storage_format, self.m_element_type = _FORMATS[storage_format], type_code(dtype)
        self.m_sample_layout = _arrays.NDShape(as_shape(shape))

    @staticmethod
    def _from_fields(fields: tuple[Any, ...]) -> "StreamInformation":
        name, number, storage, code, shape, defines_size, is_binary = fields
        stream = StreamInformation(name, number, "sparse" if storage else "dense", code, shape, defines_size)
        stream.m_is_binary = is_binary
        return stream

    def _fields(self) -> tuple[Any, ...]:
        layout = self.m_storage_format, self.m_element_type, self.sample_shape
        return self.m_name, self.m_id, *layout, self.m_defines_mb_size, self.m_is_binary

    @property
    def name(self) -> str:
        """What the program calls it."""
        return self.m_name

    @property
    def sample_shape(self) -> Shape:
        """The shape of one sample."""
        return tuple(self.m_sample_layout)

    @property
    def storage_format(self) -> str:
        """Whether it is "dense" or "sparse"."""
        return "sparse" if self.m_storage_format else "dense"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StreamInformation) and self._fields()[:5] == other._fields()[:5]

    def __hash__(self) -> int:
        return self.m_id

    def __repr__(self) -> str:
        return f"{self.m_name}([{' x '.join(map(str, self.sample_shape))}])"


class MinibatchData(ArrayMixin):
    """One stream's part of a minibatch. It can be fed as it is."""

    number_of_sequences = number_of_samples = 0
    sweep_end = False

    def __init__(self, value: _arrays.Value, num_sequences: int, num_samples: int, sweep_end: bool) -> None:
        self._value = value if isinstance(value, Value) else value.alias()
        self.number_of_sequences, self.number_of_samples, self.sweep_end = (
            int(num_sequences),
            int(num_samples),
            bool(sweep_end),
        )

    @property
    def data(self) -> Value:
        """The samples."""
        return self._value

    @property
    def num_sequences(self) -> int:
        """How many sequences they make."""
        return self.number_of_sequences

    @property
    def num_samples(self) -> int:
        """How many there are, without padding."""
        return self.number_of_samples

    @property
    def end_of_sweep(self) -> bool:
        """Whether it completes a pass over the data."""
        return self.sweep_end

    @property
    def shape(self) -> Shape:
        """(sequences, steps, sample...)."""
        return self._value.shape

    @property
    def mask(self) -> Array | None:
        """See `Value.mask`."""
        return self._value.mask

    @property
    def is_sparse(self) -> bool:
        """Whether it stores only its non-zeros."""
        return self._value.is_sparse

    def as_sequences(self, variable: Any = None) -> list[Any]:
        """See `Value.as_sequences`."""
        return self._value.as_sequences(variable)

    def _view(self) -> NDArrayView:
        return self._value.data

    def __len__(self) -> int:
        return self.number_of_sequences

    def __repr__(self) -> str:
        return f"MinibatchData(data={self._value}, samples={self.num_samples}, seqs={self.num_sequences})"
