"""The pooling layers."""

from typing import Any

from cntk import ops
from cntk._types import UNKNOWN_SHAPE, ShapeLike, as_shape
from cntk.default_options import default_override_or, get_default_override
from cntk.layers._convolutions import per_axis
from cntk.ops import BlockFunction, Function

__all__ = ["AveragePooling", "GlobalAveragePooling", "GlobalMaxPooling", "MaxPooling", "MaxUnpooling"]


def _window(filter_shape: ShapeLike, strides: ShapeLike, pad: Any) -> tuple[Any, ...]:
    window = as_shape(filter_shape)
    return window, per_axis(window, strides, "strides"), per_axis(window, pad, "pad")


def MaxPooling(
    filter_shape: ShapeLike, strides: ShapeLike = 1, pad: Any = default_override_or(False), name: str = ""
) -> Function:
    """The maximum of each window.

    >>> C.layers.MaxPooling((2, 2), strides=2)(C.input_variable((8, 28, 28))).shape
    (8, 14, 14)
    """
    window = _window(filter_shape, strides, get_default_override(MaxPooling, pad=pad))
    return BlockFunction("MaxPooling", name)(lambda x: ops.pooling(x, ops.MAX_POOLING, *window))


def AveragePooling(
    filter_shape: ShapeLike, strides: ShapeLike = 1, pad: Any = default_override_or(False), name: str = ""
) -> Function:
    """The mean of each window. Padding does not count."""
    window = _window(filter_shape, strides, get_default_override(AveragePooling, pad=pad))
    return BlockFunction("AveragePooling", name)(lambda x: ops.pooling(x, ops.AVG_POOLING, *window))


def GlobalMaxPooling(name: str = "") -> Function:
    """The maximum of each channel."""
    return BlockFunction("GlobalMaxPooling", name)(lambda x: ops.pooling(x, ops.MAX_POOLING, UNKNOWN_SHAPE))


def GlobalAveragePooling(name: str = "") -> Function:
    """The mean of each channel.

    >>> C.layers.GlobalAveragePooling()(C.input_variable((8, 7, 7))).shape
    (8, 1, 1)
    """
    return BlockFunction("GlobalAveragePooling", name)(lambda x: ops.pooling(x, ops.AVG_POOLING, UNKNOWN_SHAPE))


def MaxUnpooling(filter_shape: ShapeLike, strides: ShapeLike = 1, pad: Any = False, name: str = "") -> Function:
    """(x, y) -> each element of x where its window of y, which was pooled, has its maximum."""
    window = _window(filter_shape, strides, pad)
    return BlockFunction("MaxUnpooling", name)(lambda x, y: ops.unpooling(x, y, ops.MAX_UNPOOLING, *window))
