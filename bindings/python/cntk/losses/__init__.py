"""Losses. Unless it says otherwise, each has a result for each sample, which a Trainer adds up."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cntk import _core, ops
from cntk._types import (
    AUTO_SEED,
    UNKNOWN_SHAPE,
    AxisLike,
    Operand,
    ShapeLike,
    as_dtype,
    as_int,
    as_list,
    as_shape,
    as_tuple,
    type_code,
)
from cntk.axis import Axis, library_axes, library_axis
from cntk.initializer import glorot_normal
from cntk.internal.operands import as_operand, as_operands, flattened, is_node, only_keywords
from cntk.ops.functions import Function
from cntk.variables import Constant, Variable

__all__ = [
    "auto_select",
    "binary_cross_entropy",
    "cosine_distance",
    "cosine_distance_with_negative_samples",
    "cross_entropy",
    "cross_entropy_with_softmax",
    "fmeasure",
    "hierarchical_softmax_layer",
    "lambda_rank",
    "lattice_sequence_with_softmax",
    "nce_loss",
    "squared_error",
    "weighted_binary_cross_entropy",
]

_ops = _core.ops


auto_select = AUTO_SEED


def cross_entropy(
    input: Operand, target: Operand, ignore_index: int = -100, label_smoothing: float = 0.0, name: str = ""
) -> Function:
    """The cross entropy of the softmax of each vector of scores, from the number of its class.

    The result has the shape of `target`. A label of `ignore_index` has no loss, and no gradient.

    >>> C.cross_entropy([[0, 0], [5, 9]], [1, -100]).eval().round(3)
    array([0.693, 0.   ], dtype=float32)
    """
    return _core.modern.cross_entropy(*as_operands(input, target), as_int(ignore_index), label_smoothing, name or "")


def cross_entropy_with_softmax(
    output_vector: Operand, target_vector: Operand, axis: AxisLike = -1, name: str = ""
) -> Function:
    """The cross entropy between the targets, which may be sparse, and the softmax of the outputs.

    >>> C.cross_entropy_with_softmax([0, 0], [1, 0]).eval().round(3)
    array([0.693], dtype=float32)
    """
    return _ops.cross_entropy_with_softmax(*as_operands(output_vector, target_vector), library_axis(axis), name or "")


def squared_error(output: Operand, target: Operand, name: str = "") -> Function:
    """The sum of a sample's squared differences.

    >>> C.squared_error([1, 2], [4, 6]).eval()
    array(25., dtype=float32)
    """
    return _ops.squared_error(*as_operands(output, target), name or "")


def binary_cross_entropy(output: Operand, target: Operand, name: str = "") -> Function:
    """-(t log p + (1 - t) log(1 - p)), for probabilities p and targets t.

    >>> C.binary_cross_entropy([0.5], [1]).eval().round(3)
    array([0.693], dtype=float32)
    """
    return _ops.binary_cross_entropy(*as_operands(output, target), name or "")


def cosine_distance(x: Operand, y: Operand, name: str = "") -> Function:
    """The cosine of the angle between two samples."""
    return _ops.cosine_distance(*as_operands(x, y), name or "")


def weighted_binary_cross_entropy(output: Operand, target: Operand, weight: Operand, name: str = "") -> Function:
    """The weighted mean of the binary cross entropy over the minibatch, times its number of samples."""
    return _ops.weighted_binary_cross_entropy(*as_operands(output, target, weight), name or "")


def cosine_distance_with_negative_samples(
    x: Operand, y: Operand, shift: int, num_negative_samples: int, name: str = ""
) -> Function:
    """That cosine, followed by those between x and the samples of y from `shift` places further on in the minibatch."""
    return _ops.cosine_distance_with_negative_samples(*as_operands(x, y), shift, num_negative_samples, name or "")


def lambda_rank(output: Operand, gain: Operand, group: Operand, name: str = "") -> Function:
    """How far the mean normalised discounted cumulative gain of the groups falls short. See Burges's LambdaRank."""
    return _ops.lambda_rank(*as_operands(output, gain, group), name or "")


def nce_loss(
    weights: Operand,
    biases: Operand,
    inputs: Operand,
    labels: Operand,
    noise_distribution: Operand,
    num_samples: int = 32,
    allow_duplicates: bool = True,
    seed: int = AUTO_SEED,
    name: str = "",
) -> Function:
    """Noise-contrastive estimation: a softmax loss that scores only the label and `num_samples` drawn classes.

    `weights` is (classes, features), `biases` is (classes, 1), and `noise_distribution` is a constant.
    """
    operands = as_operands(weights, biases, inputs, labels, noise_distribution)
    return _ops.nce_loss(*operands, num_samples, bool(allow_duplicates), seed, name or "")


def lattice_sequence_with_softmax(
    label: Operand,
    prediction: Operand,
    loglikelihood: Operand,
    lattice: Operand,
    symListPath: str,
    phonePath: str,
    stateListPath: str,
    transProbPath: str,
    latticeConfigPath: str = "LatticeNode.config",
    hSmoothingWeight: float = 0.95,
    frameDropThresh: float = 1e-10,
    doReferenceAlign: bool = False,
    seqGammarUsesMBR: bool = False,
    seqGammarAMF: float = 14.0,
    seqGammarLMF: float = 14.0,
    seqGammarBMMIFactor: float = 0.0,
    seqGammarWordPen: float = 0.0,
    name: str = "",
) -> Function:
    """Sequence training on HTK lattices. It can be saved and loaded, but not evaluated."""
    paths = symListPath, phonePath, stateListPath, transProbPath, latticeConfigPath
    options = hSmoothingWeight, frameDropThresh, bool(doReferenceAlign), bool(seqGammarUsesMBR)
    factors = seqGammarAMF, seqGammarLMF, seqGammarBMMIFactor, seqGammarWordPen
    operands = as_operands(label, prediction, loglikelihood, lattice)
    return _ops.lattice_sequence_with_softmax(*operands, *paths, *options, *factors, name or "")


def fmeasure(output: Operand, target: Operand, beta: float = 1) -> Function:
    """One minus the F-measure of a sample's probabilities, in which recall weighs `beta` times as much as precision."""
    predicted, true = as_operands(output, target)
    hits = ops.reduce_sum(predicted * true)
    precision, recall = hits / ops.reduce_sum(predicted), hits / ops.reduce_sum(true)
    return 1 - (1 + beta**2) * precision * recall / (beta**2 * precision + recall)


def hierarchical_softmax_layer(
    input_var: Variable | Function, label_index: Variable | Function, label_dim: int, label_classes: int | None = None
) -> tuple[Function, Function, list[Function]]:
    """A softmax over classes of consecutive labels, and then one within the label's class.

    It gives the label's probability, those of the classes, and for each class those of its labels.
    """
    (width,) = input_var.shape
    classes = label_classes or math.ceil(math.sqrt(label_dim))
    members = math.ceil(label_dim / classes)
    w1, b1, w2, b2 = (
        ops.parameter(shape, glorot_normal(), name=f"hsoftmax_{name}")
        for name, shape in (
            ("w1", (width, classes)),
            ("b1", classes),
            ("w2s", (classes, width, members)),
            ("b2s", (classes, members)),
        )
    )
    of_classes = ops.softmax(b1 + ops.times(input_var, w1))

    def within(chosen: Function) -> Function:
        weights = ops.reshape(ops.times(chosen, w2, output_rank=2), (width, -1))
        return ops.softmax(ops.reshape(ops.times(chosen, b2), -1) + ops.times(input_var, weights))

    # The halves keep a rounding error from changing an index.
    label_class = ops.floor((label_index + 0.5) / members)
    member = ops.one_hot(ops.floor(label_index - label_class * members + 0.5), members)
    chosen = ops.one_hot(label_class, classes)
    of_label = ops.times_transpose(member, within(chosen)) * ops.times_transpose(chosen, of_classes)
    of_all = [within(ops.one_hot(index, classes)) * of_classes[index] for index in range(classes)]
    return of_label, of_classes, of_all
