"""Arrays and minibatches with methods where `cntk.core` has properties. `cntk_py` shows them under these names.

A UserFunction that declines NumPy gets this kind of Value.
"""

from typing import TYPE_CHECKING, Any

from cntk import _core
from cntk._types import AUTO_SEED, Array, ShapeLike, as_shape, type_code
from cntk._wrapper import Wrapper
from cntk.device import DeviceDescriptor, use_default_device
from cntk.tensor import ArrayMixin

if TYPE_CHECKING:
    from cntk import core
    from cntk.variables import Variable


class NDShape(tuple[int, ...]):
    """A tuple of sizes, with the methods of C++'s shape."""

    def dimensions(self) -> tuple[int, ...]:
        """The plain tuple."""
        return tuple(self)

    def rank(self) -> int:
        """The number of axes."""
        return len(self)

    @staticmethod
    def unknown() -> "NDShape":
        """The shape whose very rank is not known yet."""
        return NDShape((-2,))


class NDArrayView(Wrapper, ArrayMixin):
    """An array on a device, dense or sparse."""

    def shape(self) -> NDShape:
        """The sizes of its axes."""
        return NDShape(_core.view.shape(self))

    def device(self) -> DeviceDescriptor:
        """Where it lives."""
        return _core.view.device(self)

    def get_data_type(self) -> int:
        """The code of its elements' type."""
        return _core.view.data_type(self)

    def get_storage_format(self) -> int:
        """The code of its format."""
        return _core.view.storage_format(self)

    def is_sparse(self) -> bool:
        """Whether it stores only its non-zeros."""
        return self.get_storage_format() != 0

    def is_read_only(self) -> bool:
        """Whether it refuses changes."""
        return _core.view.is_read_only(self)

    def is_slice_view(self) -> bool:
        """Whether it shows only part of its storage."""
        return _core.view.is_slice_view(self)

    def alias(self, read_only: bool = False) -> "core.NDArrayView":
        """Another view of the same storage."""
        return _core.view.alias(self, bool(read_only))

    def as_shape(self, new_shape: ShapeLike) -> "core.NDArrayView":
        """The same storage under another shape of equal size."""
        return _core.view.as_shape(self, as_shape(new_shape))

    def slice_view(self, start_offset: ShapeLike, extent: ShapeLike, read_only: bool = True) -> "core.NDArrayView":
        """A contiguous part of the same storage. Leading axes that `extent` leaves out are dropped."""
        return _core.view.slice_view(self, as_shape(start_offset)[::-1], as_shape(extent)[::-1], bool(read_only))

    def deep_clone(self, device: DeviceDescriptor | bool | None = None, read_only: bool = False) -> "core.NDArrayView":
        """A copy with storage of its own."""
        if not isinstance(device, DeviceDescriptor):
            device, read_only = _core.view.device(self), read_only or bool(device)
        return _core.view.clone(self, device, bool(read_only))

    def set_value(self, value: float) -> None:
        """Fills it."""
        _core.view.fill(self, float(value))

    def copy_from(self, source: "NDArrayView") -> None:
        """Copies the elements of a view of this shape and type."""
        _core.view.copy_from(self, source)

    def change_device(self, device: DeviceDescriptor) -> None:
        """Moves the elements."""
        _core.view.change_device(self, device)

    def to_ndarray(self) -> Array:
        """A dense copy."""
        return _core.view.to_numpy(self)

    @staticmethod
    def random_uniform_float(
        shape: ShapeLike, low: float, high: float, seed: int = AUTO_SEED, device: DeviceDescriptor | None = None
    ) -> "core.NDArrayView":
        """Evenly spread float32 numbers."""
        place = device or use_default_device()
        return _core.view.random_uniform(type_code("float"), as_shape(shape), low, high, seed, place)

    @staticmethod
    def random_uniform_double(
        shape: ShapeLike, low: float, high: float, seed: int = AUTO_SEED, device: DeviceDescriptor | None = None
    ) -> "core.NDArrayView":
        """Evenly spread float64 numbers."""
        place = device or use_default_device()
        return _core.view.random_uniform(type_code("double"), as_shape(shape), low, high, seed, place)

    def as_string(self) -> str:
        """The same as `repr`."""
        return _core.view.text(self)

    __repr__ = as_string

    def _view(self) -> "core.NDArrayView":
        return self.alias()


class Value(Wrapper, ArrayMixin):
    """A minibatch: an array shaped (sequences, steps, sample...), and perhaps a mask."""

    def __init__(self, data: NDArrayView) -> None:
        self._handle = _core.value.from_view(data)._handle

    def _view(self) -> "core.NDArrayView":
        return _core.value.data(self)

    def data(self) -> NDArrayView:
        """The array, padding included."""
        return with_methods(NDArrayView, self._view())

    def mask(self) -> Array | None:
        """For each step: 2 where a sequence begins, 1 where it goes on, and 0 for padding. None if all are whole."""
        return _core.value.mask(self)

    def shape(self) -> NDShape:
        """That of the array."""
        return NDShape(self._view().shape)

    def device(self) -> DeviceDescriptor:
        """Where it lives."""
        return self._view().device

    def get_data_type(self) -> int:
        """The code of its elements' type."""
        return self._view().get_data_type()

    def get_storage_format(self) -> int:
        """The code of its format."""
        return self._view().get_storage_format()

    def is_sparse(self) -> bool:
        """Whether it stores only its non-zeros."""
        return self._view().is_sparse

    def is_read_only(self) -> bool:
        """Whether it refuses changes."""
        return self._view().is_read_only

    def is_valid(self) -> bool:
        """False after `erase`."""
        return _core.value.is_valid(self)

    def masked_count(self) -> int:
        """The number of padded steps."""
        return _core.value.masked_count(self)

    def alias(self, read_only: bool = False) -> "core.Value":
        """Another Value over the same data and mask."""
        return _core.value.alias(self, bool(read_only))

    def deep_clone(self, read_only: bool = False) -> "core.Value":
        """A copy of data and mask."""
        return _core.value.clone(self.alias(), bool(read_only))

    def copy_from(self, source: "Value") -> None:
        """Copies the data and the mask of a Value of this shape."""
        _core.value.copy_from(self, source)

    def erase(self) -> None:
        """Lets go of data and mask."""
        _core.value.erase(self)

    def unpack_variable_value(self, variable: "Variable", *_options: Any) -> list["core.NDArrayView"]:
        """A view of each sequence, without padding."""
        return _core.value.unpack(self, variable)

    @staticmethod
    def create(*args: Any, **kwargs: Any) -> "core.Value":
        """See `cntk.Value.create`."""
        from cntk import core

        return core.Value.create(*args, **kwargs)

    def as_string(self) -> str:
        """The same as `repr`."""
        return _core.value.text(self)

    __repr__ = as_string


def with_methods(cls: type[NDArrayView | Value], wrapper: Wrapper) -> Any:
    """The same array or minibatch, as one of this module's classes."""
    plain = object.__new__(cls)
    plain._handle = wrapper._handle
    return plain
