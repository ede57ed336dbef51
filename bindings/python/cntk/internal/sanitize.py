"""The conversions of arguments, under the names by which programs have come to import them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cntk._types import ShapeLike, as_dtype, as_shape, as_tuple as _as_tuple, type_code
from cntk.axis import (
    library_axes as sanitize_axis_list,
    library_axis as sanitize_axis,
    library_dynamic_axes as sanitize_dynamic_axes,
)
from cntk.core import NDArrayView, Value
from cntk.device import DeviceDescriptor, use_default_device
from cntk.internal.feeding import as_arguments
from cntk.internal.operands import as_operand as sanitize_input
from cntk.variables import Variable

__all__ = [
    "_as_tuple",
    "sanitize_axis",
    "sanitize_axis_list",
    "sanitize_batch",
    "sanitize_dtype_cntk",
    "sanitize_dtype_numpy",
    "sanitize_dynamic_axes",
    "sanitize_function",
    "sanitize_input",
    "sanitize_permutation",
    "sanitize_precision",
    "sanitize_shape",
    "sanitize_value",
    "sanitize_var_map",
]

sanitize_dtype_cntk = type_code
sanitize_dtype_numpy = sanitize_precision = as_dtype
sanitize_shape = as_shape


def sanitize_batch(
    var: Variable, batch: Any, seq_starts: Sequence[bool] | None = None, device: DeviceDescriptor | None = None
) -> Value:
    """The same as `Value.create`."""
    return Value.create(var, batch, seq_starts, device)


def sanitize_var_map(
    op_arguments: Sequence[Variable], arguments: Any, precision: Any = None, device: DeviceDescriptor | None = None
) -> dict[Variable, Value]:
    """A Value for each input, from any form that `Function.eval` takes. The variables give the precision."""
    given = as_arguments(arguments, lambda: op_arguments, device or use_default_device())
    return {variable: Value.create(variable, data, device=device) for variable, data in given.items()}


def sanitize_value(shape: ShapeLike | None, value: Any, dtype: Any, device: DeviceDescriptor | None) -> NDArrayView:
    """A view of an array, or of one number in a shape."""
    numbers = np.asarray(0 if value is None else value, as_dtype(dtype))
    if numbers.ndim == 0 and shape is not None:
        numbers = np.full(as_shape(shape), numbers)
    return NDArrayView.from_dense(numbers, device)


def sanitize_permutation(perm: Sequence[int]) -> list[int]:
    """A permutation of axes, as C++ numbers them."""
    rank = len(perm)
    axes = [axis + rank if axis < 0 else axis for axis in as_shape(perm)]
    if sorted(axes) != list(range(rank)):
        raise ValueError(f"{perm} is not a permutation of {rank} axes.")
    return [rank - 1 - axis for axis in reversed(axes)]


def sanitize_function(arg: Any) -> Any:
    """A Function, or the graph that ends in a variable."""
    from cntk.ops import Function, combine

    if not isinstance(arg, Function | Variable):
        raise TypeError(f"A Function or a Variable is needed, not a {type(arg).__name__}.")
    return combine([arg]) if isinstance(arg, Variable) else arg
