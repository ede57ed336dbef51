"""Operators that shape the graph rather than compute."""

from collections.abc import Sequence
from typing import Any

from cntk import _core
from cntk._types import Operand, ShapeLike, as_shape, type_code
from cntk.internal.operands import as_operand, as_operands, flattened, only_keywords
from cntk.internal.sanitize import sanitize_function
from cntk.ops.functions import Function
from cntk.variables import Variable

__all__ = ["alias", "as_block", "as_composite", "assign", "combine", "custom_proxy_op", "stop_gradient"]

_ops = _core.ops


def combine(*operands: Any, **kw_name: str) -> Function:
    """One Function with all the outputs of its operands.

    >>> x = C.input_variable(2)
    >>> len(C.combine([x + 1, x * 2]).outputs)
    2
    """
    (name,) = only_keywords("combine", kw_name, name="")
    outputs: list[Variable] = []
    for operand in flattened(operands):
        outputs += operand._ready().outputs if isinstance(operand, Function) else [as_operand(operand)]
    return _ops.combine(outputs, name or "")


def alias(x: Operand, name: str = "") -> Function:
    """x under another name."""
    return _ops.alias(as_operand(x), name or "")


def stop_gradient(input: Operand, name: str = "") -> Function:
    """The input, with no gradient flowing back through it."""
    return _ops.stop_gradient(as_operand(input), name or "")


def as_composite(root_function: Function, name: str = "") -> Function:
    """The whole graph beneath a node, such as `find_by_name` gives."""
    return _ops.as_composite(sanitize_function(root_function)._ready(), name or "")


def as_block(
    composite: Function,
    block_arguments_map: Sequence[tuple[Any, Any]],
    block_op_name: str,
    block_instance_name: str = "",
) -> Function:
    """Wraps a graph as one node. Each pair binds one of the graph's placeholders to a variable outside."""
    pairs = [(as_operand(inner), as_operand(outer)) for inner, outer in block_arguments_map]
    return _ops.as_block(sanitize_function(composite), pairs, block_op_name, block_instance_name or "")


def assign(ref: Operand, input: Operand, name: str = "") -> Function:
    """Passes the input on, and stores it in a parameter or constant once the whole graph has run.

    >>> counter = C.parameter((), init=0)
    >>> _ = C.assign(counter, counter + 1).eval()
    >>> float(counter.value)
    1.0
    """
    return _ops.assign(*as_operands(ref, input), name or "")


def custom_proxy_op(
    custom_op: str, output_shape: ShapeLike, output_data_type: Any, *operands: Any, **kw_name: str
) -> Function:
    """Stands for an operator that another runtime implements. It can be saved and loaded, but not evaluated."""
    (name,) = only_keywords("custom_proxy_op", kw_name, name="")
    variables = [as_operand(operand) for operand in flattened(operands)]
    return _ops.custom_proxy_op(variables, custom_op, as_shape(output_shape), type_code(output_data_type), name or "")
