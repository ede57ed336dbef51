"""Arrays and minibatches as the library holds them. Most programs pass NumPy's and SciPy's arrays instead."""

import math
import numbers
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cntk import _arrays, _core
from cntk._types import (
    DTYPES,
    Array,
    Shape,
    ShapeLike,
    as_contiguous,
    as_dtype,
    as_shape,
    is_library_type,
    is_sparse,
    type_code,
)
from cntk._wrapper import wraps
from cntk.device import DeviceDescriptor, cpu, use_default_device

if TYPE_CHECKING:
    from cntk.ops.functions import Function, UserFunction
    from cntk.variables import Variable

__all__ = ["NDArrayView", "Value", "asarray", "asvalue", "user_function"]


@wraps("NDArrayView")
class NDArrayView(_arrays.NDArrayView):
    """An array on a device, dense or sparse. The constructor makes one of zeros.

    >>> C.NDArrayView.from_data(np.eye(2, dtype=np.float32)).asarray()
    array([[1., 0.],
           [0., 1.]], dtype=float32)
    """

    def __init__(self, shape: ShapeLike, data_type: Any, device: DeviceDescriptor | None = None) -> None:
        self._handle = _core.view.zeros(type_code(data_type), as_shape(shape), device or use_default_device())._handle

    @staticmethod
    def from_dense(
        np_array: Array, device: DeviceDescriptor | None = None, read_only: bool = False, borrow: bool = False
    ) -> "NDArrayView":
        """A copy of a NumPy array. With `borrow`, a view on the CPU shares the array's memory, and keeps it alive."""
        from cntk.internal.feeding import contiguous

        if not isinstance(np_array, np.ndarray):
            raise TypeError(f"from_dense takes a NumPy array, not a {type(np_array).__name__}.")
        array = contiguous(np_array if is_library_type(np_array.dtype) else np_array.astype(np.float32))
        device = device or use_default_device()
        view = _core.view.borrow(array, bool(read_only) or not array.flags.writeable)
        return view if borrow and device == cpu() else view.deep_clone(device, read_only)

    @staticmethod
    def from_csr(
        csr_array: Any,
        device: DeviceDescriptor | None = None,
        read_only: bool = False,
        borrow: bool = False,
        shape: ShapeLike | None = None,
    ) -> "NDArrayView":
        """A sparse copy of one of SciPy's matrices. `shape` may split its rows over several axes."""
        if not is_sparse(csr_array):
            raise TypeError(f"from_csr takes a sparse matrix of SciPy, not a {type(csr_array).__name__}.")
        matrix = csr_array.tocsr()
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        sizes = matrix.shape if shape is None else as_shape(shape)
        if sizes[-1:] != matrix.shape[-1:] or math.prod(sizes) != math.prod(matrix.shape):
            raise ValueError(f"A sparse matrix of the shape {matrix.shape} cannot take the shape {sizes}.")
        if max(matrix.nnz, *matrix.shape) >= 2**31:
            raise ValueError("A sparse matrix must have fewer than 2**31 rows, columns and non-zeros.")
        starts, columns = (as_contiguous(part, np.int32) for part in (matrix.indptr, matrix.indices))
        values = as_contiguous(matrix.data, None if is_library_type(matrix.dtype) else np.float32)
        return _core.view.from_rows(sizes, starts, columns, values, device or use_default_device(), bool(read_only))

    @staticmethod
    def from_data(
        data: Any, device: DeviceDescriptor | None = None, read_only: bool = False, borrow: bool = False
    ) -> "NDArrayView":
        """`from_dense` or `from_csr`, as the data needs. It also takes DLPack's arrays."""
        if isinstance(data, _arrays.NDArrayView):
            return data if isinstance(data, NDArrayView) else data.alias()
        if is_sparse(data):
            return NDArrayView.from_csr(data, device, read_only)
        if isinstance(data, np.number):
            data = np.asarray(data)
        elif not isinstance(data, np.ndarray) and hasattr(data, "__dlpack__"):
            data = np.from_dlpack(data)
        return NDArrayView.from_dense(data, device, read_only, borrow)

    @property
    def shape(self) -> Shape:  # type: ignore[override]
        """The sizes of its axes."""
        return _core.view.shape(self)

    @property
    def dtype(self) -> Any:
        """NumPy's type for its elements."""
        return DTYPES[self.get_data_type()]

    @property
    def device(self) -> DeviceDescriptor:  # type: ignore[override]
        """Where it lives."""
        return super().device()

    @property
    def is_sparse(self) -> bool:  # type: ignore[override]
        """Whether it stores only its non-zeros."""
        return super().is_sparse()

    @property
    def is_read_only(self) -> bool:  # type: ignore[override]
        """Whether it refuses changes."""
        return super().is_read_only()


@wraps("Value")
class Value(_arrays.Value):
    """A minibatch: an array shaped (sequences, steps, sample...), with a mask if the lengths differ.

    Make one ahead with `create` or `one_hot` to feed the same data many times.

    >>> words = C.Value.one_hot([[1, 2], [0]], num_classes=3)
    >>> words.shape, words.mask.tolist()
    ((2, 2, 3), [[2, 1], [2, 0]])
    """

    ONE_HOT_SKIP: int = _core.value.ONE_HOT_SKIP

    def __init__(
        self, batch: Any, seq_starts: Sequence[bool] | None = None, device: DeviceDescriptor | None = None
    ) -> None:
        view = NDArrayView.from_data(batch, device)
        if seq_starts is None:
            super().__init__(view)
        else:
            sequences = [
                view.slice_view((i,) + (0,) * len(view.shape[1:]), view.shape[1:]) for i in range(view.shape[0])
            ]
            starts = list(map(bool, seq_starts))
            self._handle = _core.value.from_sequences(view.shape[2:], sequences, starts, view.device, False)._handle

    @staticmethod
    def create(
        var: "Variable | Function",
        data: Any,
        seq_starts: Sequence[bool] | None = None,
        device: DeviceDescriptor | None = None,
        read_only: bool = False,
    ) -> "Value":
        """A copy of `data`, in any form that `Function.eval` takes, for the variable `var`."""
        from cntk.internal.feeding import as_argument, as_variable

        device = device or use_default_device()
        argument = as_argument(as_variable(var), data, seq_starts, device)
        if isinstance(argument, np.ndarray):
            return Value(NDArrayView.from_dense(argument, device, read_only))
        return argument.alias(read_only)

    @staticmethod
    def one_hot(
        batch: Any, num_classes: ShapeLike, dtype: Any = None, device: DeviceDescriptor | None = None
    ) -> "Value":
        """Sparse one-hot vectors, from a list of indices or a list of sequences of them.

        `ONE_HOT_SKIP` stands for the zero vector.
        """
        sample = as_shape(num_classes)
        rows = batch.tolist() if isinstance(batch, np.ndarray) else batch
        if not isinstance(rows, list | tuple) or not rows:
            raise ValueError("one_hot takes a list of indices, or a list of sequences of them.")
        has_steps = isinstance(rows[0], list | tuple | np.ndarray)
        sequences = [list(row) for row in rows] if has_steps else [list(rows)]
        for kind in {type(index) for sequence in sequences for index in sequence}:
            if not issubclass(kind, numbers.Integral):
                raise ValueError(f"one_hot takes integers as indices, not a {kind.__name__}.")
        if any(sequence and min(sequence) < 0 for sequence in sequences):
            raise ValueError("one_hot takes no negative indices. Value.ONE_HOT_SKIP stands for the zero vector.")
        value = _core.value.one_hot(type_code(as_dtype(dtype)), sample, sequences, device or use_default_device())
        return value if has_steps else Value(value.data.as_shape(value.shape[1:]))

    def as_sequences(self, variable: "Variable | Function | None" = None) -> list[Any]:
        """A list with each sequence as an array, without padding. Sparse data needs its `variable`."""
        data, mask = self.data, self.mask
        lengths = None if mask is None else np.count_nonzero(mask.reshape(len(self), -1), axis=1).tolist()
        if not data.is_sparse:
            padded = data.to_ndarray()
            return list(padded) if lengths is None else [rows[:n] for rows, n in zip(padded, lengths, strict=True)]
        if variable is None:
            raise ValueError("as_sequences needs the variable that a sparse Value belongs to.")
        count, *padded_shape = data.shape
        extents = [padded_shape] * count if lengths is None else [[n, *padded_shape[1:]] for n in lengths]
        return [data.slice_view([i] + [0] * len(extent), extent).asarray() for i, extent in enumerate(extents)]

    def __len__(self) -> int:
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    @property
    def data(self) -> NDArrayView:  # type: ignore[override]
        """The array, padding included."""
        return self._view()

    @property
    def mask(self) -> Array | None:  # type: ignore[override]
        """For each step: 2 where a sequence begins, 1 where it goes on, and 0 for padding. None if all are whole."""
        return super().mask()

    @property
    def shape(self) -> Shape:  # type: ignore[override]
        """That of the array."""
        return self.data.shape

    @property
    def dtype(self) -> Any:
        """NumPy's type for its elements."""
        return self.data.dtype

    @property
    def device(self) -> DeviceDescriptor:  # type: ignore[override]
        """Where it lives."""
        return super().device()

    @property
    def is_sparse(self) -> bool:  # type: ignore[override]
        """Whether it stores only its non-zeros."""
        return super().is_sparse()

    @property
    def is_read_only(self) -> bool:  # type: ignore[override]
        """Whether it refuses changes."""
        return super().is_read_only()

    @property
    def is_valid(self) -> bool:  # type: ignore[override]
        """False after `erase`. Otherwise a Value stays valid for as long as it is held."""
        return super().is_valid()


def asarray(value: Any, dtype: Any = None) -> Any:
    """A Value, view, parameter or constant as one of NumPy's arrays or, if it is sparse, of SciPy's."""
    array = value.asarray() if hasattr(value, "asarray") else value if is_sparse(value) else np.asarray(value)
    return array if dtype is None else array.astype(dtype)


def asvalue(variable: "Variable | Function", data_array: Any) -> Value:
    """The same as `Value.create`."""
    return Value.create(variable, data_array)


def user_function(user_func: "UserFunction") -> "Function":
    """The graph that ends in a UserFunction."""
    return _core.ops.as_composite(user_func._ready(), "")
