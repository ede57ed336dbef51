"""The feed-forward layers.

A layer is a Function whose parameters exist at once, and learn their shapes from its first use. Each use shares them.
"""

from typing import Any

import numpy as np

from cntk import ops
from cntk._types import AUTO_SEED, InferredDimension, ShapeLike, as_shape
from cntk.default_options import default_override_or, get_default_override, resolve_defaults
from cntk.initializer import SentinelValueForAutoSelectRandomSeed, glorot_uniform
from cntk.layers import _convolutions, _poolings
from cntk.layers._convolutions import *
from cntk.layers._poolings import *
from cntk.layers.blocks import _INFERRED, _initializer_for, identity
from cntk.ops import BlockFunction, Function, PoolingType_Average, PoolingType_Max
from cntk.variables import Constant, Parameter, Variable

__all__ = [
    "Activation",
    "BatchNormalization",
    "Constant",
    "Dense",
    "Dropout",
    "Embedding",
    "Function",
    "Label",
    "LayerNormalization",
    "Parameter",
    "PoolingType_Average",
    "PoolingType_Max",
    "SentinelValueForAutoSelectRandomSeed",
    "Variable",
    "glorot_uniform",
    "identity",
]
__all__ += _convolutions.__all__
__all__ += _poolings.__all__


def Dense(
    shape: ShapeLike,
    activation: Any = default_override_or(identity),
    init: Any = default_override_or(glorot_uniform()),
    input_rank: int | None = None,
    map_rank: int | None = None,
    bias: Any = default_override_or(True),
    init_bias: Any = default_override_or(0),
    name: str = "",
) -> Function:
    """activation(x @ W + b). It reads the whole sample, its last `input_rank` axes, or all but its first `map_rank`.

    >>> model = C.layers.Dense(4, activation=C.relu)(C.input_variable(10))
    >>> model.W.shape, model.b.shape
    ((10, 4), (4,))
    """
    activation, init, bias, init_bias = resolve_defaults(
        Dense, activation=activation, init=init, bias=bias, init_bias=init_bias
    )
    if input_rank is not None and map_rank is not None:
        raise ValueError("Dense takes input_rank or map_rank, but not both.")
    sizes = as_shape(shape)
    read = _INFERRED * (1 if input_rank is None else input_rank)
    w = Parameter(read + sizes, init=_initializer_for(init, {"output_rank": len(sizes)}), name="W")
    b = Parameter(sizes, init=init_bias, name="b") if bias else None
    mapped = ops.TIMES_NO_INFERRED_INPUT_RANK if input_rank is not None else map_rank or 0

    def dense(x: Variable) -> Function:
        y = ops.times(x, w, output_rank=len(sizes), infer_input_rank_to_map=mapped)
        y = y if b is None else y + b
        return y if activation is None else activation(y)

    return BlockFunction("Dense", name)(dense)


def Embedding(
    shape: ShapeLike | None = None,
    init: Any = default_override_or(glorot_uniform()),
    weights: Any = None,
    name: str = "",
    num_embeddings: int | None = None,
) -> Function:
    """x @ E, which for a sparse one-hot x looks up a row. `weights` give a table that is not learned.

    With `num_embeddings`, x holds ids below that number.

    >>> C.layers.Embedding(16)(C.sequence.input_variable(1000, is_sparse=True)).E.shape
    (1000, 16)
    """
    table: Variable
    rows = _INFERRED if num_embeddings is None else as_shape(num_embeddings)
    if weights is not None:
        if shape is not None or not isinstance(init, default_override_or):
            raise ValueError("An Embedding with weights takes neither a shape nor an init.")
        table = Constant(np.asarray(weights), name="E")
    else:
        init = _initializer_for(get_default_override(Embedding, init=init))
        if shape is None and not isinstance(init, np.ndarray):
            raise ValueError("An Embedding needs a shape or weights.")
        table = Parameter(rows + as_shape(() if shape is None else shape), init=init, name="E")
    if num_embeddings is not None:
        return BlockFunction("Embedding", name)(lambda x: ops.gather(table, x))
    return BlockFunction("Embedding", name)(lambda x: ops.times(x, table, output_rank=len(table.shape) - 1))


def Dropout(
    dropout_rate: float | None = None, keep_prob: float | None = None, seed: int = AUTO_SEED, name: str = ""
) -> Function:
    """In training, zeroes elements at random, and scales up the others.

    >>> C.layers.Dropout(0.5)(C.input_variable(2)).eval([[1, 2]])
    array([[1., 2.]], dtype=float32)
    """
    if (dropout_rate is None) == (keep_prob is None):
        raise ValueError("Dropout takes either dropout_rate or keep_prob.")
    rate = 1 - (keep_prob or 0) if dropout_rate is None else dropout_rate
    return BlockFunction("Dropout", name)(lambda x: ops.dropout(x, rate, seed))


def Activation(activation: Any = default_override_or(identity), name: str = "") -> Function:
    """An activation as a layer of its own."""
    activation = get_default_override(Activation, activation=activation) or identity
    return BlockFunction("Activation", name)(lambda x: activation(x))


def BatchNormalization(
    map_rank: Any = default_override_or(None),
    init_scale: Any = 1,
    normalization_time_constant: Any = default_override_or(5000),
    blend_time_constant: float = 0,
    epsilon: Any = default_override_or(0.00001),
    use_cntk_engine: Any = default_override_or(False),
    disable_regularization: Any = default_override_or(False),
    name: str = "",
) -> Function:
    """Normalizes each element or, with `map_rank=1`, each channel: in training, by the minibatch's statistics.

    The running statistics, which inference uses, follow those with a time constant in samples.

    >>> C.layers.BatchNormalization(map_rank=1)(C.input_variable((16, 8, 8))).scale.shape
    (16,)
    """
    map_rank, time_constant, epsilon, use_cntk_engine, unregularized = resolve_defaults(
        BatchNormalization,
        map_rank=map_rank,
        normalization_time_constant=normalization_time_constant,
        epsilon=epsilon,
        use_cntk_engine=use_cntk_engine,
        disable_regularization=disable_regularization,
    )
    if map_rank not in (None, 0, 1):
        raise ValueError(f"BatchNormalization takes a map_rank of 1 or None, not {map_rank}.")
    # Statistics in half precision would stop moving.
    dtype = get_default_override(None, dtype=default_override_or(np.float32))
    dtype = np.float32 if dtype == np.float16 else dtype
    scale, bias = Parameter(_INFERRED, init_scale, dtype, name="scale"), Parameter(_INFERRED, 0, dtype, name="bias")
    mean, variance = (Constant(0, _INFERRED, dtype, name=f"aggregate_{each}") for each in ("mean", "variance"))
    count = Constant(0, (), dtype, name="aggregate_count")
    options = map_rank == 1, time_constant, blend_time_constant, epsilon, not use_cntk_engine, unregularized
    return BlockFunction("BatchNormalization", name)(
        lambda x: ops.batch_normalization(x, scale, bias, mean, variance, *options, running_count=count)
    )


def LayerNormalization(
    initial_scale: Any = 1, initial_bias: Any = 0, epsilon: Any = default_override_or(0.00001), name: str = ""
) -> Function:
    """(x - mean) / (deviation + epsilon) * scale + bias, with the statistics of each whole sample.

    >>> C.layers.LayerNormalization()(C.input_variable(2)).eval([[1, 5]]).round(3)
    array([[-1.,  1.]], dtype=float32)
    """
    epsilon = get_default_override(LayerNormalization, epsilon=epsilon)
    scale, bias = Parameter(_INFERRED, initial_scale, name="scale"), Parameter(_INFERRED, initial_bias, name="bias")

    def normalize(x: Variable) -> Function:
        centred = x - ops.reduce_mean(x)
        deviation = ops.sqrt(ops.reduce_mean(centred * centred))
        return centred / (deviation + epsilon if epsilon else deviation) * scale + bias

    return BlockFunction("LayerNormalization", name)(normalize)


def Label(name: str) -> Function:
    """Names a value, so that it can be found: `model.name`."""
    return Function(lambda x: ops.alias(x, name))
