"""What sampled and sequence losses are made of."""

from cntk import _core
from cntk._types import AUTO_SEED, Operand
from cntk.internal.operands import as_operand, as_operands
from cntk.ops.functions import Function

__all__ = ["forward_backward", "labels_to_graph", "random_sample", "random_sample_inclusion_frequency"]

_ops = _core.ops


def random_sample(
    weights: Operand, num_samples: int, allow_duplicates: bool, seed: int = AUTO_SEED, name: str = ""
) -> Function:
    """Draws classes in proportion to their weights, as sparse one-hot rows."""
    return _ops.random_sample(as_operand(weights), num_samples, bool(allow_duplicates), seed, name or "")


def random_sample_inclusion_frequency(
    weights: Operand, num_samples: int, allow_duplicates: bool, seed: int = AUTO_SEED, name: str = ""
) -> Function:
    """How often each class is to be expected in such a sample."""
    return _ops.inclusion_frequency(as_operand(weights), num_samples, bool(allow_duplicates), seed, name or "")


def labels_to_graph(labels: Operand, name: str = "") -> Function:
    """Marks labels as the target of `forward_backward`. They have a 2 in place of the 1 where a label starts."""
    return _ops.labels_to_graph(as_operand(labels), name or "")


def forward_backward(
    graph: Operand, features: Operand, blankTokenId: int, delayConstraint: int = -1, name: str = ""
) -> Function:
    """The loss of connectionist temporal classification, summed over the minibatch."""
    return _ops.forward_backward(*as_operands(graph, features), blankTokenId, delayConstraint, name or "")
