"""Types for the parameters of a `@Function`, as in `Sequence[SparseTensor[1000]]` or `Tensor[np.float64, 3, 4]`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cntk._types import UNKNOWN_SHAPE, as_dtype, as_shape
from cntk.axis import Axis
from cntk.ops._tracing import Signature
from cntk.variables import TensorType

__all__ = [
    "ParameterTensor",
    "Sequence",
    "SequenceOver",
    "SequenceOverMeta",
    "Signature",
    "SparseTensor",
    "Tensor",
    "tensor",
]


def _tensor_type(subscript: Any, is_sparse: bool, dynamic_axes: list[Axis]) -> TensorType:
    items = subscript if isinstance(subscript, tuple) else (subscript,)
    has_dtype = bool(items) and isinstance(items[0], type | np.dtype)
    sizes = items[has_dtype:]
    shape = as_shape(sizes[0] if len(sizes) == 1 else sizes)
    dtype = {"dtype": as_dtype(items[0])} if has_dtype else {}
    return TensorType(shape=shape, **dtype, is_sparse=is_sparse, dynamic_axes=dynamic_axes)


def _sequence_type(step: Any, axis: Axis) -> TensorType:
    sample = step if isinstance(step, TensorType) else Tensor[()] if step is float else Tensor[step]  # type: ignore[misc]
    return sample.updated_with(dynamic_axes=(Axis.default_batch_axis(), axis))


class Tensor:
    """`Tensor[shape]` is a batch of dense samples."""

    def __class_getitem__(cls, subscript: Any) -> TensorType:
        return _tensor_type(subscript, False, [Axis.default_batch_axis()])


class SparseTensor:
    """`SparseTensor[shape]` is a batch of sparse samples."""

    def __class_getitem__(cls, subscript: Any) -> TensorType:
        return _tensor_type(subscript, True, [Axis.default_batch_axis()])


class ParameterTensor:
    """`ParameterTensor[shape]` has no batch axis."""

    def __class_getitem__(cls, subscript: Any) -> TensorType:
        return _tensor_type(subscript, False, [])


class Sequence:
    """`Sequence[Tensor[shape]]` is a batch of sequences on the default axis."""

    def __class_getitem__(cls, step: Any) -> TensorType:
        return _sequence_type(step, Axis.default_dynamic_axis())


class _Subscripted:
    def __init__(self, make: Callable[[Any], TensorType]) -> None:
        self._make = make

    def __getitem__(self, step: Any) -> TensorType:
        return self._make(step)


class SequenceOverMeta(type):
    """The class of `SequenceOver`."""

    def __getitem__(self, axis: Axis) -> _Subscripted:  # noqa: N804
        return _Subscripted(lambda step: _sequence_type(step, axis))


class SequenceOver(metaclass=SequenceOverMeta):
    """`SequenceOver[axis][Tensor[shape]]` is a batch of sequences on an axis of their own."""


#: A batch of samples whose shape is unknown.
tensor = _tensor_type(UNKNOWN_SHAPE, False, [Axis.default_batch_axis()])
