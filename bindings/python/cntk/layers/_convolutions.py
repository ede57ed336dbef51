"""The convolutional layers."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from cntk import ops
from cntk._types import Shape, ShapeLike, as_shape, as_tuple
from cntk.default_options import default_override_or, resolve_defaults
from cntk.initializer import glorot_uniform
from cntk.layers.blocks import _INFERRED, _initializer_for, identity
from cntk.ops import BlockFunction, Function, sequence
from cntk.variables import Parameter, Variable

__all__ = [
    "Convolution",
    "Convolution1D",
    "Convolution2D",
    "Convolution3D",
    "ConvolutionTranspose",
    "ConvolutionTranspose1D",
    "ConvolutionTranspose2D",
    "ConvolutionTranspose3D",
    "SequentialConvolution",
]


def per_axis(window: Shape, given: Any, what: str) -> tuple[Any, ...]:
    """A value for each axis of a window, from one or from all of them."""
    values = as_tuple(given)
    if len(values) not in (1, len(window)):
        raise ValueError(f"{what} must be one value, or one for each axis of the window {window}, but it is {given}.")
    return values * (len(window) // len(values))


@dataclasses.dataclass
class _Options:
    """What `default_options` may set."""

    activation: Any
    init: Any
    pad: Any
    bias: Any
    init_bias: Any

    def resolved(self, layer: Any) -> "_Options":
        return _Options(*resolve_defaults(layer, **vars(self)))

    def kernel(self, shape: Shape, window: Shape) -> Parameter:
        init = _initializer_for(self.init, {"filter_rank": len(window), "output_rank": -1})
        # An array may leave out the axes that the layer's arguments leave out.
        if isinstance(init, np.ndarray):
            init = init.reshape(shape)
        return Parameter(shape, init=init, name="W")

    def biases(self, maps: Shape, rank: int) -> Callable[[Function], Function]:
        if not self.bias:
            return lambda y: y
        b = Parameter(maps + (1,) * rank, self.init_bias, name="b")
        return lambda y: y + b

    def activated(self, y: Function) -> Function:
        return y if self.activation is None else self.activation(y)


def _with_axes(x: Any, count: int, following: int) -> Any:
    """Inserts axes of size 1 before the last `following`."""
    place = -following if following else ops.Axis.new_leading_axis()
    return ops.reshape(x, (1,) * count, place, place) if count else x


def _without_axes(y: Function, count: int, following: int) -> Function:
    """Drops them again."""
    return ops.reshape(y, (), -following - count, -following or None) if count else y


def _neighbours(x: Any, width: int, axis: int) -> Function:
    """The steps around each step, along a static axis. Beyond the sequence they are zero."""
    return ops.splice(*(sequence.delay(x, time_step=(width - 1) // 2 - offset) for offset in range(width)), axis=axis)


def _check(layer: str, reduction_rank: int, transpose_weight: bool = False) -> None:
    if reduction_rank not in (0, 1):
        raise ValueError(f"{layer}: reduction_rank must be 0 or 1, not {reduction_rank}.")
    if transpose_weight:
        raise ValueError(f"{layer}: transpose_weight is not supported, as in CNTK.")


def Convolution(
    filter_shape: ShapeLike,
    num_filters: ShapeLike | None = None,
    sequential: bool = False,
    activation: Any = default_override_or(identity),
    init: Any = default_override_or(glorot_uniform()),
    pad: Any = default_override_or(False),
    strides: ShapeLike = 1,
    sharing: Any = True,
    bias: Any = default_override_or(True),
    init_bias: Any = default_override_or(0),
    reduction_rank: int = 1,
    transpose_weight: bool = False,
    dilation: ShapeLike = 1,
    groups: int = 1,
    max_temp_mem_size_in_samples: int = 0,
    op_name: str = "Convolution",
    name: str = "",
) -> Function:
    """Correlates a sample (channels, axes...) with `num_filters` learned filters.

    With `pad`, the result keeps its size. With `reduction_rank=0` the sample has no channel axis, and without
    `num_filters` the result has none. If it is `sequential`, the filter's first axis slides along the sequence, which
    is always padded; `SequentialConvolution` offers more.

    >>> C.layers.Convolution((3, 3), 16, pad=True, strides=2)(C.input_variable((3, 32, 32))).shape
    (16, 16, 16)
    """
    _check("Convolution", reduction_rank, transpose_weight)
    options = _Options(activation, init, pad, bias, init_bias).resolved(Convolution)
    window, maps = as_shape(filter_shape), as_shape(num_filters or 1)
    steps, pads = per_axis(window, strides, "strides"), per_axis(window, options.pad, "pad")
    shared, gaps = per_axis(window, sharing, "sharing"), per_axis(window, dilation, "dilation")
    if sequential and (steps[0], gaps[0]) != (1, 1):
        raise ValueError("Convolution has no stride or dilation along a sequence. Use SequentialConvolution.")
    w = options.kernel(maps + (_INFERRED if reduction_rank else (1,)) + window, window)
    add_bias = options.biases(maps, len(window))
    static = len(window) - sequential

    def convolve(x: Variable) -> Function:
        image = _with_axes(x, sequential + 1 - reduction_rank, static)
        if sequential:
            image = _neighbours(image, window[0], -len(window))
        padded = (False, False, *pads[1:]) if sequential else (False, *pads)
        y = ops.convolution(w, image, steps, shared, padded, False, gaps, 1, groups, max_temp_mem_size_in_samples)
        return options.activated(_without_axes(add_bias(y), sequential + (not num_filters), static))

    return BlockFunction(op_name, name)(convolve)


def SequentialConvolution(
    filter_shape: ShapeLike,
    num_filters: ShapeLike | None = None,
    activation: Any = default_override_or(identity),
    init: Any = default_override_or(glorot_uniform()),
    pad: Any = default_override_or(False),
    strides: ShapeLike = 1,
    sharing: Any = True,
    bias: Any = default_override_or(True),
    init_bias: Any = default_override_or(0),
    reduction_rank: int = 1,
    transpose_weight: bool = False,
    dilation: ShapeLike = 1,
    groups: int = 1,
    max_temp_mem_size_in_samples: int = 0,
    op_name: str = "Convolution",
    name: str = "",
) -> Function:
    """A convolution whose filter's first axis slides along the sequence. The result is on a new sequence axis.

    >>> C.layers.SequentialConvolution(3, 8)(C.sequence.input_variable(4)).eval([np.ones((5, 4), "f")])[0].shape
    (3, 8)
    """
    _check("SequentialConvolution", reduction_rank, transpose_weight)
    options = _Options(activation, init, pad, bias, init_bias).resolved(SequentialConvolution)
    window, maps = as_shape(filter_shape), as_shape(num_filters or 1)
    steps, pads = per_axis(window, strides, "strides"), per_axis(window, options.pad, "pad")
    shared, gaps = per_axis(window, sharing, "sharing"), per_axis(window, dilation, "dilation")
    static = len(window) - 1
    w = options.kernel(maps + (_INFERRED if reduction_rank else (1,)) + window, window)
    add_bias = options.biases(maps, static)

    def convolve(x: Variable) -> Function:
        image = _with_axes(x, 1 - reduction_rank, static)
        y = ops.convolution(
            w, image, steps, shared, (False, *pads), True, gaps, 1, groups, max_temp_mem_size_in_samples
        )
        return options.activated(_without_axes(add_bias(y), not num_filters, static))

    return BlockFunction(op_name, name)(convolve)


def ConvolutionTranspose(
    filter_shape: ShapeLike,
    num_filters: ShapeLike,
    activation: Any = default_override_or(identity),
    init: Any = default_override_or(glorot_uniform()),
    pad: Any = default_override_or(False),
    strides: ShapeLike = 1,
    sharing: Any = True,
    bias: Any = default_override_or(True),
    init_bias: Any = default_override_or(0),
    output_shape: ShapeLike | None = None,
    reduction_rank: int = 1,
    dilation: ShapeLike = 1,
    max_temp_mem_size_in_samples: int = 0,
    name: str = "",
) -> Function:
    """The adjoint of a convolution, which with strides enlarges an image. `output_shape` leaves out the channels.

    >>> layer = C.layers.ConvolutionTranspose((4, 4), 3, strides=2, pad=True, output_shape=(16, 16))
    >>> layer(C.input_variable((8, 8, 8))).shape
    (3, 16, 16)
    """
    _check("ConvolutionTranspose", reduction_rank)
    options = _Options(activation, init, pad, bias, init_bias).resolved(ConvolutionTranspose)
    window, maps = as_shape(filter_shape), as_shape(num_filters)
    steps, pads = per_axis(window, strides, "strides"), per_axis(window, options.pad, "pad")
    shared, gaps = per_axis(window, sharing, "sharing"), per_axis(window, dilation, "dilation")
    whole = None if output_shape is None else maps + as_shape(output_shape)
    w = options.kernel((_INFERRED if reduction_rank else (1,)) + maps + window, window)
    add_bias = options.biases(maps, len(window))

    def convolve(x: Variable) -> Function:
        image = _with_axes(x, 1 - reduction_rank, len(window))
        y = ops.convolution_transpose(
            w, image, steps, shared, (False, *pads), whole, gaps, 1, max_temp_mem_size_in_samples
        )
        return options.activated(add_bias(y))

    return BlockFunction("ConvolutionTranspose", name)(convolve)


def _of_rank(layer: Any, rank: int, filter_shape: ShapeLike, options: _Options) -> dict[str, Any]:
    """The arguments that a layer of one rank passes to the general one."""
    window = as_shape(filter_shape)
    if len(window) > rank:
        raise ValueError(f"{layer.__name__} takes a filter of {rank} axes, not {window}.")
    return {"filter_shape": per_axis((1,) * rank, window, "filter_shape"), **vars(options.resolved(layer))}


def Convolution1D(
    filter_shape: ShapeLike,
    num_filters: ShapeLike | None = None,
    activation: Any = default_override_or(identity),
    init: Any = default_override_or(glorot_uniform()),
    pad: Any = default_override_or(False),
    strides: ShapeLike = 1,
    bias: Any = default_override_or(True),
    init_bias: Any = default_override_or(0),
    reduction_rank: int = 1,
    dilation: ShapeLike = 1,
    name: str = "",
) -> Function:
    """`Convolution` of samples (channels, length)."""
    shared = _of_rank(Convolution1D, 1, filter_shape, _Options(activation, init, pad, bias, init_bias))
    return Convolution(
        num_filters=num_filters, strides=strides, reduction_rank=reduction_rank, dilation=dilation, name=name, **shared
    )


def Convolution2D(
    filter_shape: ShapeLike,
    num_filters: ShapeLike | None = None,
    activation: Any = default_override_or(identity),
    init: Any = default_override_or(glorot_uniform()),
    pad: Any = default_override_or(False),
    strides: ShapeLike = 1,
    bias: Any = default_override_or(True),
    init_bias: Any = default_override_or(0),
    reduction_rank: int = 1,
    dilation: ShapeLike = 1,
    groups: int = 1,
    name: str = "",
) -> Function:
    """`Convolution` of samples (channels, height, width).

    >>> C.layers.Convolution2D(5, 8, activation=C.relu)(C.input_variable((1, 28, 28))).shape
    (8, 24, 24)
    """
    shared = _of_rank(Convolution2D, 2, filter_shape, _Options(activation, init, pad, bias, init_bias))
    return Convolution(
        num_filters=num_filters,
        strides=strides,
        reduction_rank=reduction_rank,
        dilation=dilation,
        groups=groups,
        name=name,
        **shared,
    )


def Convolution3D(
    filter_shape: ShapeLike,
    num_filters: ShapeLike | None = None,
    activation: Any = default_override_or(identity),
    init: Any = default_override_or(glorot_uniform()),
    pad: Any = default_override_or(False),
    strides: ShapeLike = 1,
    bias: Any = default_override_or(True),
    init_bias: Any = default_override_or(0),
    reduction_rank: int = 1,
    dilation: ShapeLike = 1,
    groups: int = 1,
    name: str = "",
) -> Function:
    """`Convolution` of samples (channels, depth, height, width)."""
    shared = _of_rank(Convolution3D, 3, filter_shape, _Options(activation, init, pad, bias, init_bias))
    return Convolution(
        num_filters=num_filters,
        strides=strides,
        reduction_rank=reduction_rank,
        dilation=dilation,
        groups=groups,
        name=name,
        **shared,
    )


def ConvolutionTranspose1D(
    filter_shape: ShapeLike,
    num_filters: ShapeLike,
    activation: Any = default_override_or(identity),
    init: Any = default_override_or(glorot_uniform()),
    pad: Any = default_override_or(False),
    strides: ShapeLike = 1,
    bias: Any = default_override_or(True),
    init_bias: Any = default_override_or(0),
    output_shape: ShapeLike | None = None,
    reduction_rank: int = 1,
    dilation: ShapeLike = 1,
    name: str = "",
) -> Function:
    """`ConvolutionTranspose` of samples (channels, length)."""
    shared = _of_rank(ConvolutionTranspose1D, 1, filter_shape, _Options(activation, init, pad, bias, init_bias))
    return ConvolutionTranspose(
        num_filters=num_filters,
        strides=strides,
        output_shape=output_shape,
        reduction_rank=reduction_rank,
        dilation=dilation,
        name=name,
        **shared,
    )


def ConvolutionTranspose2D(
    filter_shape: ShapeLike,
    num_filters: ShapeLike,
    activation: Any = default_override_or(identity),
    init: Any = default_override_or(glorot_uniform()),
    pad: Any = default_override_or(False),
    strides: ShapeLike = 1,
    bias: Any = default_override_or(True),
    init_bias: Any = default_override_or(0),
    output_shape: ShapeLike | None = None,
    reduction_rank: int = 1,
    dilation: ShapeLike = 1,
    name: str = "",
) -> Function:
    """`ConvolutionTranspose` of samples (channels, height, width)."""
    shared = _of_rank(ConvolutionTranspose2D, 2, filter_shape, _Options(activation, init, pad, bias, init_bias))
    return ConvolutionTranspose(
        num_filters=num_filters,
        strides=strides,
        output_shape=output_shape,
        reduction_rank=reduction_rank,
        dilation=dilation,
        name=name,
        **shared,
    )


def ConvolutionTranspose3D(
    filter_shape: ShapeLike,
    num_filters: ShapeLike,
    activation: Any = default_override_or(identity),
    init: Any = default_override_or(glorot_uniform()),
    pad: Any = default_override_or(False),
    strides: ShapeLike = 1,
    bias: Any = default_override_or(True),
    init_bias: Any = default_override_or(0),
    output_shape: ShapeLike | None = None,
    reduction_rank: int = 1,
    dilation: ShapeLike = 1,
    name: str = "",
) -> Function:
    """`ConvolutionTranspose` of samples (channels, depth, height, width)."""
    shared = _of_rank(ConvolutionTranspose3D, 3, filter_shape, _Options(activation, init, pad, bias, init_bias))
    return ConvolutionTranspose(
        num_filters=num_filters,
        strides=strides,
        output_shape=output_shape,
        reduction_rank=reduction_rank,
        dilation=dilation,
        name=name,
        **shared,
    )
