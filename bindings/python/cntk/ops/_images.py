"""Operators that slide a window over an image."""

from typing import Any

from cntk import _core
from cntk._types import Operand, ShapeLike, as_shape, as_tuple
from cntk.internal.operands import as_operand, as_operands
from cntk.ops.functions import Function

__all__ = [
    "AVG_POOLING",
    "MAX_POOLING",
    "MAX_UNPOOLING",
    "PoolingType_Average",
    "PoolingType_Max",
    "convolution",
    "convolution_transpose",
    "crop_automatic",
    "crop_automatic_with_ancestors",
    "crop_manual",
    "pooling",
    "roipooling",
    "unpooling",
]

_ops = _core.ops


MAX_POOLING = MAX_UNPOOLING = 0
AVG_POOLING = 1
PoolingType_Max = MAX_POOLING
PoolingType_Average = AVG_POOLING


def _flags(flags: Any) -> list[bool]:
    return [bool(flag) for flag in reversed(as_tuple(flags))]


def convolution(
    convolution_map: Operand,
    operand: Operand,
    strides: ShapeLike = (1,),
    sharing: Any = [True],
    auto_padding: Any = [True],
    sequential: bool = False,
    dilation: ShapeLike = (1,),
    reduction_rank: int = 1,
    groups: int = 1,
    max_temp_mem_size_in_samples: int = 0,
    name: str = "",
) -> Function:
    """Correlates an image (channels, height, width) with a kernel (maps, channels, window...).

    A list with an entry for each axis may be short: its first entry repeats. Begin `auto_padding` with False to keep
    the window still along the channels.

    >>> kernel = C.parameter((8, 3, 3, 3), init=C.he_normal())
    >>> C.convolution(kernel, C.input_variable((3, 32, 32)), auto_padding=[False, True, True]).shape
    (8, 32, 32)
    """
    window = as_shape(strides), _flags(sharing), _flags(auto_padding), as_shape(dilation)
    options = reduction_rank, groups, max_temp_mem_size_in_samples, bool(sequential)
    return _ops.convolution(*as_operands(convolution_map, operand), *window, *options, name or "")


def convolution_transpose(
    convolution_map: Operand,
    operand: Operand,
    strides: ShapeLike = (1,),
    sharing: Any = [True],
    auto_padding: Any = [True],
    output_shape: ShapeLike | None = None,
    dilation: ShapeLike = (1,),
    reduction_rank: int = 1,
    max_temp_mem_size_in_samples: int = 0,
    name: str = "",
) -> Function:
    """The adjoint of `convolution`, with a kernel (the operand's channels, the result's channels, window...)."""
    window = as_shape(strides), _flags(sharing), _flags(auto_padding)
    sizes = as_shape(0 if output_shape is None else output_shape), as_shape(dilation)
    options = reduction_rank, max_temp_mem_size_in_samples
    return _ops.convolution_transpose(*as_operands(convolution_map, operand), *window, *sizes, *options, name or "")


def pooling(
    operand: Operand,
    pooling_type: int,
    pooling_window_shape: ShapeLike,
    strides: ShapeLike = (1,),
    auto_padding: Any = [False],
    ceil_out_dim: bool = False,
    include_pad: bool = False,
    name: str = "",
) -> Function:
    """The maximum or the mean of each window.

    >>> C.pooling(C.input_variable((3, 8, 8)), C.MAX_POOLING, (2, 2), (2, 2)).shape
    (3, 4, 4)
    """
    window = as_shape(pooling_window_shape), as_shape(strides), _flags(auto_padding)
    return _ops.pooling(as_operand(operand), pooling_type, *window, bool(ceil_out_dim), bool(include_pad), name or "")


def unpooling(
    operand: Operand,
    pooling_input: Operand,
    unpooling_type: int,
    unpooling_window_shape: ShapeLike,
    strides: ShapeLike = (1,),
    auto_padding: Any = [False],
    name: str = "",
) -> Function:
    """Puts each element where its window of `pooling_input` has its maximum, and zeros elsewhere."""
    window = as_shape(unpooling_window_shape), as_shape(strides), _flags(auto_padding)
    return _ops.unpooling(*as_operands(operand, pooling_input), unpooling_type, *window, name or "")


def roipooling(
    operand: Operand,
    rois: Operand,
    pooling_type: int,
    roi_output_shape: ShapeLike,
    spatial_scale: float,
    name: str = "",
) -> Function:
    """Max-pools each region (left, top, right, bottom) to one shape. `spatial_scale` turns those into pixels."""
    shape = as_shape(roi_output_shape)
    return _ops.roi_pooling(*as_operands(operand, rois), pooling_type, shape, spatial_scale, name or "")


def crop_manual(node_input: Operand, node_referent: Operand, offset_x: int, offset_y: int, name: str = "") -> Function:
    """Cuts an image to the referent's width and height, from the offsets on."""
    return _ops.crop_manual(*as_operands(node_input, node_referent), offset_x, offset_y, name or "")


def crop_automatic(node_input: Operand, node_referent: Operand, name: str = "") -> Function:
    """The same, at the offsets that line both up with a variable that they are computed from."""
    return _ops.crop_automatic(*as_operands(node_input, node_referent), name or "")


def crop_automatic_with_ancestors(
    node_input: Operand, node_referent: Operand, ancestor_input: Operand, ancestor_referent: Operand, name: str = ""
) -> Function:
    """The same, where each is computed from an ancestor of its own, and those two line up."""
    operands = as_operands(node_input, node_referent, ancestor_input, ancestor_referent)
    return _ops.crop_with_ancestors(*operands, name or "")
