"""The edges of a graph: what is fed, stored or computed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from cntk import _arrays, _core
from cntk._dictionary import Dictionary
from cntk._types import (
    DTYPES,
    EXACT_TYPES,
    UNKNOWN_SHAPE,
    Array,
    FreeDimension,
    Shape,
    ShapeLike,
    as_contiguous,
    as_dtype,
    as_shape,
    as_tuple,
    converted,
    is_sparse,
    type_code,
)
from cntk._wrapper import Wrapper, wraps
from cntk.axis import Axis, library_dynamic_axes
from cntk.core import NDArrayView
from cntk.default_options import default_override_or, get_default_override
from cntk.device import DeviceDescriptor, use_default_device
from cntk.tensor import ArrayMixin, TensorOpsMixin

if TYPE_CHECKING:
    from cntk.ops.functions import Function

_native = _core.variable
_INPUT, _OUTPUT, _PARAMETER, _CONSTANT, _PLACEHOLDER = range(5)


class Record(dict[str, Any]):
    """A dictionary whose entries are also attributes, which cannot be set.

    >>> r = C.variables.Record(x=1)
    >>> r.updated_with(y=2).y
    2
    """

    def __init__(self, **args_dict: Any) -> None:
        super().__init__(args_dict)

    def __getattr__(self, key: str) -> Any:
        if key not in self:
            raise AttributeError(f"The record has no attribute '{key}'.")
        return self[key]

    def __setattr__(self, key: str, value: Any) -> NoReturn:
        raise AttributeError("A record is immutable. Use updated_with.")

    def updated_with(self, **kwargs: Any) -> Self:
        """A copy with further or other entries."""
        return type(self)(**{**self, **kwargs})


class TensorType(Record):
    """What `Tensor[...]` and its kin give: the arguments of `input_variable`, as far as they are known."""

    def __call__(self) -> NoReturn:
        raise TypeError(f"{self} is a type, and makes no variable. Use input_variable(**type).")

    def __str__(self) -> str:
        axes = self.get("dynamic_axes", ())
        kind = "SparseTensor" if self.get("is_sparse") else "Tensor" if axes else "ParameterTensor"
        shape = self.get("shape", UNKNOWN_SHAPE)
        dtype = [f"np.{self.dtype.__name__}"] if self.get("dtype") not in (None, np.float32) else []
        text = "tensor" if shape == UNKNOWN_SHAPE else f"{kind}[{','.join([*dtype, *map(str, shape)])}]"
        for axis in reversed(axes):
            if axis == Axis.default_dynamic_axis() or axis in Axis.unknown_dynamic_axes():
                text = f"Sequence[{text}]"
            elif axis.is_sequence_axis:
                text = f"SequenceOver[{axis.name}][{text}]"
        return text


class VariableMixin:
    """What every variable tells of itself."""

    _Type = TensorType

    @property
    def shape(self) -> Shape:
        """The shape of one sample. -1 is still to be inferred, and -3 is free."""
        return _native.shape(self)

    @property
    def dtype(self) -> Any:
        """NumPy's type for its elements, or None while that is unknown."""
        return DTYPES[_native.data_type(self)]

    @property
    def dynamic_axes(self) -> tuple[Axis, ...]:
        """None, the batch axis, or that and a sequence axis."""
        return tuple(reversed(_native.dynamic_axes(self)))

    @property
    def name(self) -> str:
        """The name that it was given, if any."""
        return _native.name(self)

    @property
    def uid(self) -> str:
        """The name under which files know it."""
        return _native.uid(self)

    @property
    def is_input(self) -> bool:
        """Whether it is fed."""
        return _native.kind(self) == _INPUT

    @property
    def is_output(self) -> bool:
        """Whether it is computed."""
        return _native.kind(self) == _OUTPUT

    @property
    def is_parameter(self) -> bool:
        """Whether it is stored, and learned."""
        return _native.kind(self) == _PARAMETER

    @property
    def is_constant(self) -> bool:
        """Whether it is stored, and not learned."""
        return _native.kind(self) == _CONSTANT

    @property
    def is_placeholder(self) -> bool:
        """Whether it is still to be replaced."""
        return _native.kind(self) == _PLACEHOLDER

    @property
    def is_sparse(self) -> bool:
        """Whether its values are sparse."""
        return _native.is_sparse(self)

    @property
    def needs_gradient(self) -> bool:
        """Whether a gradient can be asked for."""
        return _native.needs_gradient(self)

    @property
    def owner(self) -> "Function":
        """The node that computes an output."""
        if not self.is_output:
            raise RuntimeError(f"{self} has no owner, since it is not an output.")
        return _native.owner(self)

    @property
    def _type(self) -> TensorType:
        keys = ("shape", "dtype", "needs_gradient", "is_sparse", "dynamic_axes")
        return TensorType(**{key: getattr(self, key) for key in keys})


@wraps("Variable")
class Variable(VariableMixin, TensorOpsMixin, Wrapper):
    """An edge of the graph. Make one with `input_variable`, `parameter`, `constant` or `placeholder`."""

    def __init__(
        self,
        shape: ShapeLike | None = None,
        dtype: Any = None,
        needs_gradient: bool = False,
        is_sparse: bool = False,
        dynamic_axes: Sequence[Axis] = Axis.default_input_variable_dynamic_axes(),
        name: str = "",
    ) -> None:
        given, axes = as_tuple(() if shape is None else shape), library_dynamic_axes(dynamic_axes)
        sizes = as_shape(FreeDimension if isinstance(size, str) else size for size in given)
        made = _native.input(sizes, bool(is_sparse), type_code(as_dtype(dtype)), bool(needs_gradient), name or "", axes)
        if any(names := [size if isinstance(size, str) else "" for size in reversed(given)]):
            made = _native.with_dimension_names(made, names)
        self._handle = made._handle

    @property
    def dimension_names(self) -> tuple[str, ...]:
        """The name of each axis of an input, or "". Free dimensions of one name have one size."""
        return tuple(reversed(_native.dimension_names(self))) or ("",) * len(self.shape)

    def as_parameter(self) -> "Parameter":
        """Itself, if it is a parameter."""
        if not isinstance(self, Parameter):
            raise TypeError(f"{self} is not a parameter.")
        return self

    def as_constant(self) -> "Constant":
        """Itself, if it is a constant."""
        if not isinstance(self, Constant):
            raise TypeError(f"{self} is not a constant.")
        return self

    def get_data_type(self) -> int:
        """The code of its elements' type."""
        return _native.data_type(self)

    def has_batch_axis(self) -> bool:
        """Whether it has a value for each sample."""
        return _native.has_batch_axis(self)

    def has_sequence_axis(self) -> bool:
        """Whether it has a value for each step."""
        return _native.has_sequence_axis(self)

    def as_string(self) -> str:
        """The same as `repr`."""
        return _native.text(self)

    __repr__ = as_string

    def __eq__(self, other: object) -> bool:
        return _native.identity(self) == _native.identity(other) if isinstance(other, Variable) else NotImplemented

    def __hash__(self) -> int:
        return _native.identity(self)

    __iter__ = None

    def __copy__(self) -> Self:
        return self


class _Stored(Variable, ArrayMixin):
    @property
    def value(self) -> Array:
        """A copy of its numbers. Assigning to it changes them."""
        return self.asarray()

    @value.setter
    def value(self, numbers: Any) -> None:
        self.set_value(numbers)

    def set_value(self, value: Any) -> None:
        """Copies numbers in: an array of its shape, or one number for all."""
        if isinstance(value, _arrays.Value):
            value = value._view()
        if not isinstance(value, _arrays.NDArrayView):
            numbers = np.asarray(value.toarray() if is_sparse(value) else value)
            if numbers.dtype != self.dtype:
                numbers = converted(numbers, self.dtype or np.float32)
            if numbers.ndim == 0 and min(self.shape, default=0) >= 0:
                numbers = np.broadcast_to(numbers, self.shape)
            value = _core.view.borrow(as_contiguous(numbers), True)
        _native.set_value(self, value)

    def _view(self) -> NDArrayView:
        if min(self.shape, default=0) < 0:
            raise ValueError(f"{self} has no value until its shape is inferred.")
        return _native.value(self)

    get_value = _view

    def current_value_time_stamp(self) -> int:
        """Rises with each change of its numbers."""
        return _native.time_stamp(self)


def _stored_view(numbers: Any, dtype: Any, device: DeviceDescriptor) -> NDArrayView:
    if isinstance(numbers, _arrays.NDArrayView):
        return numbers.alias()
    if is_sparse(numbers):
        return NDArrayView.from_csr(numbers.astype(dtype), device)
    array = np.asarray(numbers)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"A parameter or constant is made of numbers, not of {numbers!r}.")
    if dtype in EXACT_TYPES:
        return _core.view.clone(_core.view.borrow(as_contiguous(converted(array, dtype)), True), device, False)
    return NDArrayView.from_dense(as_contiguous(array, dtype), device)


@wraps("Parameter")
class Parameter(_Stored):
    """A stored value that learners change. `init` is a number, an initializer, or an array that gives the shape.

    >>> w = C.Parameter((2, 3), init=C.glorot_uniform(), name="w")
    >>> w.value = np.ones((2, 3))
    >>> float(w.value.sum())
    6.0
    """

    def __init__(
        self,
        shape: ShapeLike | None = None,
        init: Any = None,
        dtype: Any = default_override_or(np.float32),
        device: DeviceDescriptor | None = None,
        name: str = "",
    ) -> None:
        given = get_default_override(Parameter, dtype=dtype)
        # The code 0 leaves the type to be inferred.
        dtype, device = given if isinstance(given, int) else as_dtype(given), device or use_default_device()
        if init is None or np.isscalar(init):
            init = _core.initializer.constant(float(init or 0))  # type: ignore[arg-type]
        if isinstance(init, Dictionary):
            made = _native.parameter(
                as_shape(() if shape is None else shape), type_code(dtype), init, device, name or ""
            )
        else:
            made = _native.parameter_of(_stored_view(init, dtype, device), name or "")
        self._handle = made._handle


@wraps("Constant")
class Constant(_Stored):
    """A stored value that has no gradient: an array, or one number in a shape.

    >>> C.Constant(1, shape=2).value
    array([1., 1.], dtype=float32)
    """

    def __init__(
        self,
        value: Any = None,
        shape: ShapeLike | None = None,
        dtype: Any = default_override_or(np.float32),
        device: DeviceDescriptor | None = None,
        name: str = "",
    ) -> None:
        dtype, device = as_dtype(get_default_override(Constant, dtype=dtype)), device or use_default_device()
        if value is None or np.isscalar(value):
            sizes = as_shape(() if shape is None else shape)
            made = _native.constant(sizes, type_code(dtype), float(value or 0), device, name or "")  # type: ignore[arg-type]
        else:
            made = _native.constant_of(_stored_view(value, dtype, device), name or "")
        self._handle = made._handle
