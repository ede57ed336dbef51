"""The variables at which a graph begins."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cntk import _core
from cntk._types import UNKNOWN_SHAPE, ShapeLike, as_shape, is_library_type, type_code
from cntk.axis import Axis, library_dynamic_axes
from cntk.core import NDArrayView
from cntk.default_options import default_override_or, get_default_override
from cntk.device import DeviceDescriptor
from cntk.variables import Constant, Parameter, Variable

__all__ = ["constant", "input", "input_variable", "output_variable", "parameter", "placeholder"]


def input_variable(
    shape: ShapeLike,
    dtype: Any = default_override_or(np.float32),
    needs_gradient: bool = False,
    is_sparse: bool = False,
    dynamic_axes: Sequence[Axis] = (Axis.default_batch_axis(),),
    name: str = "",
) -> Variable:
    """Something that each evaluation is given: a batch of samples of this shape. See also `sequence.input_variable`.

    A string in the shape is a free dimension of that name. Ids and masks may be int32, int64, uint8 or bool.

    >>> C.input_variable((3, 32, 32), name="image")
    Input('image', [#], [3 x 32 x 32])
    """
    dtype = get_default_override(input_variable, dtype=dtype)
    return Variable(shape, dtype, needs_gradient, is_sparse, dynamic_axes, name)


input = input_variable


def output_variable(
    shape: ShapeLike, dtype: Any, dynamic_axes: Sequence[Axis], needs_gradient: bool = True, name: str = ""
) -> Variable:
    """What the `infer_outputs` of a UserFunction returns."""
    axes = library_dynamic_axes(dynamic_axes)
    return _core.variable.output(as_shape(shape), type_code(dtype), axes, bool(needs_gradient), name or "")


def placeholder(shape: ShapeLike | None = None, dynamic_axes: Sequence[Axis] | None = None, name: str = "") -> Variable:
    """A hole in a graph, for `replace_placeholders` or `clone` to fill. What is left out is unknown."""
    if isinstance(shape, str):
        shape, name = None, shape
    axes = library_dynamic_axes(Axis.unknown_dynamic_axes() if dynamic_axes is None else dynamic_axes)
    return _core.variable.placeholder(UNKNOWN_SHAPE if shape is None else as_shape(shape), 0, name or "", axes)


def _type_for(numbers: Any, dtype: Any) -> Any:
    if dtype is not None:
        return dtype
    has_own = isinstance(numbers, NDArrayView) or (isinstance(numbers, np.ndarray) and is_library_type(numbers.dtype))
    return numbers.dtype if has_own else default_override_or(np.float32)


def parameter(
    shape: ShapeLike | None = None,
    init: Any = None,
    dtype: Any = None,
    device: DeviceDescriptor | None = None,
    name: str = "",
) -> Parameter:
    """A stored value that learners change. `init` is a number, an initializer, or an array whose type it keeps.

    A size of -1 is inferred from the first operator that uses it.

    >>> w = C.parameter((-1, 4), init=C.glorot_uniform())
    >>> y = C.times(C.input_variable(3), w)
    >>> w.shape
    (3, 4)
    """
    return Parameter(shape, init, _type_for(init, dtype), device, name)


def constant(
    value: Any = None,
    shape: ShapeLike | None = None,
    dtype: Any = None,
    device: DeviceDescriptor | None = None,
    name: str = "",
) -> Constant:
    """A stored value that has no gradient: an array, whose type it keeps, or one number in a shape.

    >>> C.constant([1, 2]).value
    array([1., 2.], dtype=float32)
    """
    return Constant(value, shape, _type_for(value, dtype), device, name)
