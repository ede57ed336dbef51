"""Replaces the matrices of dense layers by products of two thin ones."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from cntk import ops
from cntk._types import Array, InferredDimension, as_shape
from cntk.default_options import default_override_or, resolve_defaults
from cntk.layers.blocks import identity
from cntk.misc import convert
from cntk.ops import BlockFunction, Function
from cntk.variables import Parameter, Variable


def svd_subprojection(matrix: Array, k: int) -> tuple[Array, Array]:
    """The two factors of the best approximation of rank k."""
    left, singular, right = np.linalg.svd(matrix, full_matrices=False)
    return np.ascontiguousarray(left[:, :k]), singular[:k, None] * right[:k]


def dense_factored(
    shapes: tuple[int, int],
    activation: Any = default_override_or(identity),
    init: Mapping[str, Any] = {"W1": None, "W2": None},
    input_rank: int | None = None,
    map_rank: int | None = None,
    bias: Any = default_override_or(True),
    init_bias: Any = default_override_or(0),
    name: str = "",
) -> Function:
    """activation(x @ W1 @ W2 + b), for `shapes` of (rank, outputs)."""
    if input_rank is not None or map_rank is not None:
        raise ValueError("dense_factored takes vectors, so neither input_rank nor map_rank.")
    activation, bias, init_bias = resolve_defaults(
        dense_factored, activation=activation, bias=bias, init_bias=init_bias
    )
    rank, size = as_shape(shapes)
    w1, w2 = Parameter((InferredDimension, rank), init["W1"], name="W1"), Parameter((rank, size), init["W2"], name="W2")
    b = Parameter(size, init_bias, name="b") if bias else None

    def dense(x: Variable) -> Function:
        y = x @ w1 @ w2 if b is None else x @ w1 @ w2 + b
        return y if activation is None else activation(y)

    return BlockFunction("DenseFactored", name)(dense)


def factor_dense(
    model: Function,
    projection_function: Callable[[Array], int] | None = None,
    filter_function: Callable[[Function], bool] | None = None,
    factor_function: Callable[[Array, int], tuple[Array, Array]] | None = None,
) -> Function:
    """A model in which each Dense layer that passes the filter is factored, to the rank `projection_function(W)`.

    The layers keep their biases and their activations.
    """
    if projection_function is None:
        raise ValueError("factor_dense needs a projection_function, which gives the rank for a matrix.")

    def is_wanted(node: Function) -> bool:
        return node.is_block and node.op_name == "Dense" and (filter_function is None or filter_function(node))

    def factored(layer: Function) -> Function:
        w = layer.W
        first, second = (factor_function or svd_subprojection)(w.value, projection_function(w.value))
        ((inner, outer),) = layer.block_arguments_mapping
        w1, w2 = Parameter(init=first, dtype=w.dtype, name="W1"), Parameter(init=second, dtype=w.dtype, name="W2")
        body = convert(ops.as_composite(layer.block_root), lambda node: w in node.inputs, lambda _: inner @ w1 @ w2)
        fresh = ops.placeholder(name=inner.name)
        return ops.as_block(
            body.clone("share", {inner: fresh}), [(fresh, outer)], "DenseFactored", layer.name or "DenseFactored"
        )

    return convert(model, is_wanted, factored)
