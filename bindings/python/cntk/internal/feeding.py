"""From the forms in which programs give data to what the library takes, and back."""

import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from cntk import _arrays, _core
from cntk._types import DTYPES, Array, converted, is_sparse
from cntk.core import NDArrayView, Value
from cntk.device import DeviceDescriptor
from cntk.variables import Variable

#: What the extension takes for one variable. It borrows an array.
Argument = Array | _arrays.Value

_PACKAGE = __name__.partition(".")[0]


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """A warning at the line that called the package."""
    level, frame = 2, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == _PACKAGE:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def as_variable(node: Any) -> Variable:
    """A Variable, or a Function's only output."""
    if isinstance(node, Variable):
        return node
    if not isinstance(getattr(node, "_handle", None), _core.handles.Function):
        raise TypeError(f"A Variable or a Function is needed, not a {type(node).__name__}.")
    return _core.function.output(node)


def contiguous(array: Array) -> Array:
    """The array, or a copy if the library cannot read it where it is."""
    flags = array.flags
    if flags.c_contiguous and flags.aligned:
        return array
    warn("The data is not C-contiguous, so it is copied. np.ascontiguousarray avoids that.", RuntimeWarning)
    return array.copy()


def _converted(data: Any, variable: Variable) -> Any:
    """A dense or sparse array of the variable's type."""
    dtype = DTYPES[_core.variable.data_type(variable)]
    is_array = isinstance(data, np.ndarray) or is_sparse(data)
    if not is_array:
        is_array = hasattr(data, "__dlpack__")
        data = np.from_dlpack(data) if is_array else np.asarray(data)
    if data.dtype != dtype:
        if data.dtype.kind not in "biuf":
            raise ValueError(f"The data for {variable} must be numbers of one shape, not an array of {data.dtype}.")
        if is_array and data.dtype.kind == "f":
            warn(f"The data for {variable} is converted from {data.dtype} to {np.dtype(dtype)}, which takes time.")
        data = converted(data, dtype)
    return contiguous(data) if isinstance(data, np.ndarray) else data


def _sparse_view(matrix: Any, variable: Variable, device: DeviceDescriptor) -> NDArrayView:
    """A sample with several axes takes several of the matrix's rows."""
    sample = variable.shape
    if len(sample) < 2 or min(sample) < 0 or not variable.dynamic_axes:
        return NDArrayView.from_csr(matrix, device)
    count = matrix.shape[0] // int(np.prod(sample[:-1]))
    return NDArrayView.from_csr(matrix, device, shape=(count, *sample))


def _from_sequences(
    variable: Variable, sequences: Sequence[Any], starts: Sequence[bool] | None, device: DeviceDescriptor
) -> Value:
    views = []
    for sequence in sequences:
        if not isinstance(sequence, _arrays.NDArrayView):
            sequence = _converted(sequence, variable)
            if not isinstance(sequence, np.ndarray):
                sequence = _sparse_view(sequence, variable, device)
        views.append(sequence)
    flags = [] if starts is None else list(map(bool, starts))
    return _core.value.from_sequences(variable.shape, views, flags, device, False)


def as_argument(variable: Variable, data: Any, starts: Sequence[bool] | None, device: DeviceDescriptor) -> Argument:
    """One variable's minibatch. An array is the whole of it, and a list has an entry for each sequence."""
    if type(data) is np.ndarray and starts is None:
        return _converted(data, variable)
    data = getattr(data, "_value", data)  # That of a MinibatchData.
    if isinstance(data, _arrays.Value | _arrays.NDArrayView):
        if starts is not None:
            raise ValueError("seq_starts cannot be given with a Value, whose mask tells where sequences begin.")
        return data if isinstance(data, _arrays.Value) else _arrays.Value(data)
    if isinstance(data, list | tuple) and variable.dynamic_axes and not (data and np.isscalar(data[0])):
        return _from_sequences(variable, data, starts, device)
    array = _converted(data, variable)
    if starts is not None:
        return _from_sequences(variable, [array] if is_sparse(array) else list(array), starts, device)
    return Value(_sparse_view(array, variable, device)) if is_sparse(array) else array


def _named(name: str, candidates: Sequence[Variable]) -> Variable:
    found = [variable for variable in candidates if variable.name == name]
    if len(found) != 1:
        names = ", ".join(repr(variable.name) for variable in candidates)
        raise ValueError(f"{len(found)} inputs are named {name!r}, where one is needed. The names are {names}.")
    return found[0]


def as_arguments(
    given: Any, inputs: Callable[[], Sequence[Variable]], device: DeviceDescriptor
) -> dict[Variable, Argument]:
    """A minibatch in any form that `Function.eval` takes. `inputs` lists the variables that need one."""
    starts = None
    if isinstance(given, tuple):
        if len(given) != 2:
            raise ValueError(f"A tuple of arguments must be (data, seq_starts), but it has {len(given)} items.")
        given, starts = given
    if type(given) is not dict and not isinstance(given, Mapping):
        if given is None or (isinstance(given, list) and not given):
            given = {}
        elif len(variables := inputs()) == 1:
            return {variables[0]: as_argument(variables[0], given, starts, device)}
        else:
            raise ValueError(
                f"There are {len(variables)} inputs, so the data must be a dictionary with one entry each."
            )
    arguments = {}
    for key, data in given.items():
        variable = _named(key, inputs()) if isinstance(key, str) else as_variable(key)
        if isinstance(data, tuple) and len(data) == 2 and _are_flags(data[1]):
            arguments[variable] = as_argument(variable, data[0], data[1], device)
        else:
            arguments[variable] = as_argument(variable, data, starts, device)
    return arguments


def _are_flags(flags: object) -> bool:
    return flags is None or (isinstance(flags, list) and all(isinstance(flag, bool | np.bool_) for flag in flags))


def as_numpy(val: Any, var: Any) -> Any:
    """A result as an array or, if its variable has a sequence axis, as a list of arrays."""
    if not isinstance(val, _arrays.Value):
        return val
    variable = as_variable(var)
    return val.alias().as_sequences(variable) if variable.has_sequence_axis() else val.asarray()
