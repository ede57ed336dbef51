"""Turns `optimized_rnnstack` into plain layers. It runs as it is here, but CNTK needs a GPU for it."""

import functools
from typing import Any

import numpy as np

from cntk import layers, ops
from cntk._types import Array
from cntk.default_options import default_options
from cntk.misc.converter import convert
from cntk.ops import Function
from cntk.variables import Parameter

_GATES = {"lstm": 4, "gru": 3, "rnnTanh": 1, "rnnReLU": 1}
# cuDNN has the forget gate second, and LSTM third.
_LSTM_ORDER = [0, 2, 1, 3]


def _gru(w: Array, r: Array, from_input: Array, from_state: Array, name: str) -> Function:
    """cuDNN's GRU resets after the product, so `layers.GRU` will not do."""
    size = len(r)
    arrays = {"W": w, "H": r, "b": from_input, "bH": from_state}
    weights, recurrent, bias, recurrent_bias = (ops.parameter(init=array, name=key) for key, array in arrays.items())

    def gru(dh: Any, x: Any) -> Function:
        a, b = x @ weights + bias, dh @ recurrent + recurrent_bias
        reset, update = (ops.sigmoid((a + b)[gate * size : (gate + 1) * size]) for gate in range(2))
        return (1 - update) * ops.tanh(a[2 * size :] + reset * b[2 * size :]) + update * dh

    return ops.BlockFunction("GRU", name)(gru)


def _cell(kind: str, matrices: list[Array], biases: Array, name: str) -> Function:
    """The matrices are (gates, units, inputs), and the biases (2, gates, units)."""
    order = _LSTM_ORDER if kind == "lstm" else slice(None)
    w, r = (np.ascontiguousarray(matrix[order].reshape(-1, matrix.shape[-1]).T) for matrix in matrices)
    from_input, from_state = biases[:, order].reshape(2, -1)
    if kind == "gru":
        return _gru(w, r, from_input, from_state, name)
    options: dict[str, Any] = {"init": 0, "init_bias": 0, "enable_self_stabilization": False, "name": name}
    with default_options(dtype=w.dtype.type):
        if kind == "lstm":
            cell = layers.LSTM(len(r), activation=ops.tanh, use_peepholes=False, **options)
        else:
            cell = layers.RNNStep(len(r), activation=ops.tanh if kind == "rnnTanh" else ops.relu, **options)
    cell.W.value, cell.H.value, cell.b.value = w, r, from_input + from_state
    return cell


def _cells(
    weights: Parameter, width: int, kind: str, size: int, depth: int, directions: int, name: str
) -> list[list[Function]]:
    """By layer and direction. All the matrices come first, and then all the biases."""
    gates, numbers = _GATES[kind], weights.value.ravel()
    widths = [each for layer in range(depth) for each in [directions * size if layer else width, size] * directions]
    *matrices, biases = np.split(numbers, np.cumsum([gates * size * each for each in widths]))
    matrices = [matrix.reshape(gates, size, -1) for matrix in matrices]
    labels = [f"{name}_{way}{layer}" for layer in range(depth) for way in (["fw", "bw"] if directions == 2 else [""])]
    cells = [
        _cell(kind, matrices[2 * index : 2 * index + 2], own, labels[index])
        for index, own in enumerate(biases.reshape(-1, 2, gates, size))
    ]
    return [cells[layer * directions : (layer + 1) * directions] for layer in range(depth)]


def convert_optimized_rnnstack(cudnn_model: Function) -> Function:
    """A model with the same results, in which recurrences have replaced each stack."""
    shared_cells = functools.cache(_cells)
    names: dict[Parameter, str] = {}

    def recurrences(node: Function) -> Function:
        x, weights = node.inputs
        settings = node.attributes
        sizes = settings["hiddenSize"], settings["numLayers"], 2 if settings["bidirectional"] else 1
        name = names.setdefault(weights.as_parameter(), node.name)
        result: Any = x
        for cells in shared_cells(weights.as_parameter(), x.shape[0], settings["recurrentOp"], *sizes, name):
            result = ops.splice(*(layers.Recurrence(cell, bool(way), 0)(result) for way, cell in enumerate(cells)))
        return result

    return convert(cudnn_model, lambda node: node.op_name == "OptimizedRNNStack", recurrences)
