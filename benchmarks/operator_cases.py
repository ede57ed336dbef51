"""Each operator beside what a user of PyTorch would call for it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional

import cntk as C

Shape = tuple[int, ...]
Build = Callable[..., Any]

SIZES = {"small": (16, 32, 32), "large": (64, 128, 128)}
#: As in operator_timer.cpp. PyTorch gets the steps of all sequences end to end.
LENGTHS = [1 + 8 * i for i in range(16)]


@dataclass(frozen=True)
class Case:
    name: str
    ours: Build
    theirs: Build
    shapes: tuple[Shape, ...]
    has_gradient: bool = True
    takes_sequences: bool = False
    #: Arguments are drawn from here up to 0.9. Every function is defined for these.
    least: float = 0.1


UNARY: dict[str, Build] = {
    "negate": torch.neg,
    "softplus": functional.softplus,
    "softsign": functional.softsign,
    "elu": functional.elu,
    "selu": functional.selu,
    "leaky_relu": functional.leaky_relu,
    "gelu": functional.gelu,
    "silu": functional.silu,
} | {
    name: getattr(torch, name)
    for name in (
        *("abs", "sqrt", "square", "reciprocal", "exp", "log", "sigmoid", "tanh", "relu", "erf"),
        *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "atanh"),
    )
}
#: On positive numbers alone, these would have nothing to do.
RECTIFIERS = ("abs", "relu", "leaky_relu", "elu", "selu")
BINARY: dict[str, Build] = {
    "plus": torch.add,
    "minus": torch.sub,
    "element_times": torch.mul,
    "element_divide": torch.div,
    "element_max": torch.maximum,
    "element_min": torch.minimum,
    "pow": torch.pow,
    "log_add_exp": torch.logaddexp,
}
REDUCTIONS: dict[str, Build] = {
    "reduce_sum": torch.sum,
    "reduce_mean": torch.mean,
    "reduce_max": torch.amax,
    "reduce_min": torch.amin,
    "reduce_prod": torch.prod,
    "reduce_log_sum_exp": torch.logsumexp,
    "reduce_l1": lambda x, axis: torch.linalg.vector_norm(x, 1, axis),
    "reduce_l2": lambda x, axis: torch.linalg.vector_norm(x, 2, axis),
    "softmax": torch.softmax,
    "log_softmax": torch.log_softmax,
    "cumsum": torch.cumsum,
}


def elementwise(shape: Shape) -> Iterator[Case]:
    one, two = (shape,), (shape, shape)
    for name, theirs in UNARY.items():
        yield Case(name, getattr(C, name), theirs, one, least=-0.9 if name in RECTIFIERS else Case.least)
    for name in ("floor", "ceil", "round"):
        yield Case(name, getattr(C, name), getattr(torch, name), one, has_gradient=False)
    for name, theirs in BINARY.items():
        yield Case(name, getattr(C, name), theirs, two)
    for name, theirs in {"less": torch.lt, "equal": torch.eq, "greater_equal": torch.ge}.items():
        yield Case(name, getattr(C, name), lambda a, b, compare=theirs: compare(a, b).float(), two, has_gradient=False)
    yield Case("clip", lambda x: C.clip(x, 0.3, 0.7), lambda x: x.clamp(0.3, 0.7), one)
    yield Case("element_select", lambda a, b: C.element_select(C.less(a, b), a, b), lambda a, b: a.where(a < b, b), two)
    yield Case("cast", lambda x: C.cast(C.cast(x, np.float16), np.float32), lambda x: x.half().float(), one)
    yield Case("dropout", lambda x: C.dropout(x, 0.3), lambda x: functional.dropout(x, 0.3, x.requires_grad) * 1, one)


def along_axis(shape: Shape, axis: int) -> Iterator[Case]:
    def case(name: str, ours: Build, theirs: Build, *others: Shape, has_gradient: bool = True) -> Case:
        return Case(f"{name} {axis}", ours, theirs, (shape, *others), has_gradient)

    size, narrow = shape[axis], tuple(1 if i == axis else n for i, n in enumerate(shape))
    for name, theirs in REDUCTIONS.items():
        yield case(name, partial(getattr(C, name), axis=axis), lambda x, reduce=theirs: reduce(x, axis))
    for name in ("argmax", "argmin"):
        yield case(
            name, partial(getattr(C, name), axis=axis), partial(getattr(torch, name), dim=axis), has_gradient=False
        )
    yield case("top_k", lambda x: C.top_k(x, 4, axis).outputs[0], lambda x: x.topk(4, axis)[0])
    yield case(
        "layer_norm", partial(C.layer_norm, axis=axis), lambda x: functional.layer_norm(x.movedim(axis, -1), [size])
    )
    yield case("broadcast", C.element_times, torch.mul, narrow)
    yield case("splice", partial(C.splice, axis=axis), lambda *both: torch.cat(both, axis), shape)

    # A view of PyTorch's does no work until it is copied.
    other = (axis + 1) % 3
    yield case("swapaxes", lambda x: C.swapaxes(x, axis, other), lambda x: x.swapaxes(axis, other).contiguous())
    yield case("slice", lambda x: C.slice(x, axis, 1, size - 1), lambda x: x.narrow(axis, 1, size - 2).clone())
    yield case("reverse", lambda x: C.slice(x, axis, 0, size, -1), lambda x: x.flip(axis))
    margins = [(2, 2) if i == axis else (0, 0) for i in range(3)]
    yield case(
        "pad", lambda x: C.pad(x, margins), lambda x: functional.pad(x, [n for pair in margins[::-1] for n in pair])
    )
    picks = np.random.default_rng(1).permutation(size)
    yield case(
        "gather",
        lambda x: C.gather(x, C.constant(picks.astype(np.float32)), axis),
        partial(torch.index_select, dim=axis, index=torch.tensor(picks)),
    )


def products(shape: Shape) -> Iterator[Case]:
    side = 4 * shape[1]
    square, row = (side, side), (side,)
    yield Case("times", C.times, torch.matmul, (square, square))
    yield Case("times of a row", C.times, torch.matmul, (row, square))
    yield Case("times of a column", lambda a, x: C.times(a, C.reshape(x, (side, 1))), torch.matmul, (square, row))
    yield Case("times_transpose", C.times_transpose, lambda a, b: a @ b.T, (square, square))
    yield Case("einsum", partial(C.einsum, "bij,bjk->bik"), torch.bmm, (shape, shape))
    heads = (4, side // 2, 32)
    yield Case(
        "attention",
        C.scaled_dot_product_attention,
        lambda *qkv: functional.scaled_dot_product_attention(*(x[None] for x in qkv)),
        (heads,) * 3,
    )


def images(shape: Shape) -> Iterator[Case]:
    channels = shape[0]
    for name, window, stride, groups in (
        ("1x1", 1, 1, 1),
        ("3x3", 3, 1, 1),
        ("strided", 3, 2, 1),
        ("depthwise", 5, 1, channels),
    ):
        kernel = np.random.default_rng(1).normal(size=(channels, channels // groups, window, window)).astype(np.float32)
        yield Case(
            f"convolution {name}",
            partial(
                C.convolution,
                C.constant(kernel),
                strides=(channels, stride, stride),
                auto_padding=[False, True, True],
                groups=groups,
            ),
            partial(functional.conv2d, weight=torch.tensor(kernel), stride=stride, padding=window // 2, groups=groups),
            (shape,),
        )
    for name, kind, theirs in (
        ("max", C.MAX_POOLING, functional.max_pool2d),
        ("average", C.AVG_POOLING, functional.avg_pool2d),
    ):
        yield Case(
            f"pooling {name}",
            partial(C.pooling, pooling_type=kind, pooling_window_shape=(2, 2), strides=(2, 2)),
            partial(theirs, kernel_size=2),
            (shape,),
        )
    yield Case(
        "depth_to_space",
        partial(C.depth_to_space, block_size=2),
        partial(functional.pixel_shuffle, upscale_factor=2),
        (shape,),
    )
    yield Case(
        "space_to_depth",
        partial(C.space_to_depth, block_size=2),
        partial(functional.pixel_unshuffle, downscale_factor=2),
        (shape,),
    )
    layer = torch.nn.BatchNorm2d(channels, affine=False)
    yield Case(
        "batch_normalization",
        C.layers.BatchNormalization(map_rank=1),
        lambda x: layer.train(x.requires_grad)(x[None]),
        (shape,),
    )


def losses(shape: Shape) -> Iterator[Case]:
    pair = ((shape[0] * shape[1], shape[2]),) * 2
    yield Case("squared_error", C.squared_error, partial(functional.mse_loss, reduction="sum"), pair)
    yield Case(
        "binary_cross_entropy", C.binary_cross_entropy, partial(functional.binary_cross_entropy, reduction="sum"), pair
    )
    yield Case(
        "cross_entropy_with_softmax",
        C.cross_entropy_with_softmax,
        partial(functional.cross_entropy, reduction="none"),
        pair,
    )
    yield Case(
        "cosine_distance",
        C.cosine_distance,
        lambda a, b: functional.cosine_similarity(a.flatten(), b.flatten(), 0),
        pair,
    )


def sequences(shape: Shape) -> Iterator[Case]:
    step, lengths = ((shape[0] * shape[1] // 16,),), torch.tensor(LENGTHS)
    for name in ("sum", "max"):
        theirs = partial(torch.segment_reduce, reduce=name, lengths=lengths)
        yield Case(f"sequence.reduce_{name}", getattr(C.sequence, f"reduce_{name}"), theirs, step, takes_sequences=True)
    yield Case(
        "sequence.softmax",
        C.sequence.softmax,
        lambda x: torch.cat([s.softmax(0) for s in x.split(LENGTHS)]),
        step,
        takes_sequences=True,
    )
    yield Case(
        "sequence.past_value",
        C.sequence.past_value,
        lambda x: torch.cat([functional.pad(s[:-1], (0, 0, 1, 0)) for s in x.split(LENGTHS)]),
        step,
        takes_sequences=True,
    )


def cases(shape: Shape) -> Iterator[Case]:
    yield from elementwise(shape)
    for axis in range(3):
        yield from along_axis(shape, axis)
    for family in (products, images, losses, sequences):
        yield from family(shape)
