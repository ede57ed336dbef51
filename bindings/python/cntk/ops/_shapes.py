"""Operators that rearrange elements. Axes are a sample's: the batch and the sequence are not counted."""

from collections.abc import Sequence
from typing import Any

from cntk import _core
from cntk._types import AxisLike, Operand, ShapeLike, as_int, as_shape
from cntk.axis import Axis, library_axes, library_axis
from cntk.internal.operands import as_operand, as_operands, is_node, only_keywords
from cntk.internal.sanitize import sanitize_permutation
from cntk.ops.functions import Function

__all__ = [
    "CONSTANT_PAD",
    "REFLECT_PAD",
    "SYMMETRIC_PAD",
    "depth_to_space",
    "expand_dims",
    "eye_like",
    "flatten",
    "gather",
    "one_hot",
    "pad",
    "reconcile_dynamic_axes",
    "reshape",
    "slice",
    "space_to_depth",
    "splice",
    "squeeze",
    "swapaxes",
    "to_batch",
    "to_sequence",
    "to_sequence_like",
    "transpose",
    "unpack_batch",
]

_ops = _core.ops


CONSTANT_PAD = 0
REFLECT_PAD = 1
SYMMETRIC_PAD = 2


def _boundary(axis: AxisLike) -> Axis:
    """The place before a Python axis, which in C++'s order is the place after it."""
    if axis == Axis.new_leading_axis():
        return Axis(0)
    index = axis.static_axis_index() if isinstance(axis, Axis) else as_int(axis)
    return Axis(-index) if index else Axis.end_static_axis()


def reshape(
    x: Operand,
    shape: ShapeLike,
    begin_axis: "AxisLike | None" = None,
    end_axis: "AxisLike | None" = None,
    name: str = "",
) -> Function:
    """Gives a sample, or its axes from `begin_axis` up to `end_axis`, another shape. One size may be -1.

    >>> C.reshape(C.input_variable((3, 4)), (2, -1)).shape
    (2, 6)
    """
    first = Axis(0) if end_axis is None else _boundary(end_axis)
    return _ops.reshape(as_operand(x), as_shape(shape), first, _boundary(begin_axis or 0), name or "")


def flatten(x: Operand, axis: "AxisLike | None" = None, name: str = "") -> Function:
    """The matrix of the axes before `axis` by the others. By default it has one row."""
    return _ops.flatten(as_operand(x), library_axis(axis or 0), name or "")


def squeeze(x: Operand, axes: Any = None, name: str = "") -> Function:
    """Drops some axes of size 1, or all of them."""
    if axes is None:
        return _ops.squeeze_all(as_operand(x), name or "")
    return _ops.squeeze(as_operand(x), library_axes(axes), name or "")


def expand_dims(x: Operand, axis: AxisLike, name: str = "") -> Function:
    """Inserts an axis of size 1. As in CNTK, and unlike in NumPy, it comes after `axis`."""
    return _ops.expand_dims(as_operand(x), library_axis(axis), name or "")


def transpose(x: Operand, perm: Sequence[int], name: str = "") -> Function:
    """The result's axis i is the sample's axis `perm[i]`.

    >>> C.transpose(C.input_variable((2, 3, 4)), (2, 0, 1)).shape
    (4, 2, 3)
    """
    return _ops.transpose(as_operand(x), [Axis(index) for index in sanitize_permutation(perm)], name or "")


def swapaxes(x: Operand, axis1: AxisLike = 0, axis2: AxisLike = 1, name: str = "") -> Function:
    """Swaps two axes."""
    return _ops.swap_axes(as_operand(x), library_axis(axis1), library_axis(axis2), name or "")


def slice(x: Operand, axis: Any, begin_index: Any, end_index: Any, strides: Any = None, name: str = "") -> Function:
    """A range along one static axis or several. An end of 0 is the axis's end. A negative stride reverses the range.

    >>> C.slice([1, 2, 3, 4], 0, 1, 3).eval()
    array([2., 3.], dtype=float32)
    """
    axes = library_axes(axis)
    steps = (1,) * len(axes) if strides is None else as_shape(strides)
    return _ops.slice(as_operand(x), axes, as_shape(begin_index), as_shape(end_index), steps, name or "")


def splice(*inputs: Any, **kw_axis_name: Any) -> Function:
    """Joins the inputs along `axis`, by default the last. The other axes broadcast.

    >>> C.splice([1, 2], [3]).eval()
    array([1., 2., 3.], dtype=float32)
    """
    axis, name = only_keywords("splice", kw_axis_name, axis=-1, name="")
    is_list_of_nodes = len(inputs) == 1 and isinstance(inputs[0], list | tuple) and any(map(is_node, inputs[0]))
    operands = as_operands(*(inputs[0] if is_list_of_nodes else inputs))
    if len(operands) == 1:
        return _ops.combine(operands, name or "")
    return _ops.splice(operands, library_axis(axis), name or "")


def pad(
    x: Operand, pattern: Sequence[Sequence[int]], mode: int = CONSTANT_PAD, constant_value: float = 0, name: str = ""
) -> Function:
    """Adds elements around each axis: `pattern` has, for each, how many before and how many after.

    >>> C.pad([1, 2], [(1, 2)]).eval()
    array([0., 1., 2., 0., 0.], dtype=float32)
    """
    before, after = (as_shape([pair[side] for pair in reversed(pattern)]) for side in (0, 1))
    return _ops.pad(as_operand(x), mode, before, after, constant_value, name or "")


def gather(reference: Operand, indices: Operand, axis: "AxisLike | None" = None, name: str = "") -> Function:
    """The entries of `reference` at some positions of an axis, by default the first.

    >>> C.gather([[1, 2], [3, 4]], [1, 1, 0]).eval().tolist()
    [[3.0, 4.0], [3.0, 4.0], [1.0, 2.0]]
    """
    table, positions = as_operands(reference, indices)
    if axis is None:
        return _ops.gather(positions, table, name or "")
    return _ops.gather_along(positions, table, library_axis(axis), name or "")


def one_hot(x: Operand, num_classes: int, sparse_output: bool = False, axis: AxisLike = -1, name: str = "") -> Function:
    """Turns each index into a vector along a new axis, with a 1 at that index.

    >>> C.one_hot([2, 0], 3).eval().tolist()
    [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]
    """
    return _ops.one_hot(as_operand(x), as_int(num_classes), bool(sparse_output), library_axis(axis), name or "")


def eye_like(x: Operand, sparse_output: bool = True, name: str = "") -> Function:
    """An identity matrix in the shape of a matrix, or of a batch of vectors."""
    return _ops.eye_like(as_operand(x), bool(sparse_output), name or "")


def depth_to_space(operand: Operand, block_size: int, name: str = "") -> Function:
    """Spreads each pixel's channels over a square of pixels."""
    return _ops.depth_to_space(as_operand(operand), as_int(block_size), name or "")


def space_to_depth(operand: Operand, block_size: int, name: str = "") -> Function:
    """The inverse of `depth_to_space`."""
    return _ops.space_to_depth(as_operand(operand), as_int(block_size), name or "")


def to_batch(x: Operand, name: str = "") -> Function:
    """Turns the first static axis into the batch axis."""
    return _ops.to_batch(as_operand(x), name or "")


def unpack_batch(x: Operand, name: str = "") -> Function:
    """Turns the batch axis into a first, free static axis."""
    return _ops.unpack_batch(as_operand(x), name or "")


def to_sequence(
    x: Operand,
    sequence_lengths: "Operand | None" = None,
    sequence_axis_name_prefix: str = "toSequence_",
    name: str = "",
) -> Function:
    """Turns the first static axis into a new sequence axis, keeping `sequence_lengths` steps of each sample."""
    if sequence_lengths is None:
        return _ops.to_sequence(as_operand(x), sequence_axis_name_prefix, name or "")
    return _ops.to_sequence_of_lengths(*as_operands(x, sequence_lengths), sequence_axis_name_prefix, name or "")


def to_sequence_like(x: Operand, dynamic_axes_like: Operand, name: str = "") -> Function:
    """Turns the first static axis into the sequence axis of another variable."""
    return _ops.to_sequence_like(*as_operands(x, dynamic_axes_like), name or "")


def reconcile_dynamic_axes(x: Operand, dynamic_axes_as: Operand, name: str = "") -> Function:
    """x on the dynamic axes of another variable. It is repeated along those that it lacks."""
    return _ops.reconcile_dynamic_axes(*as_operands(x, dynamic_axes_as), name or "")
