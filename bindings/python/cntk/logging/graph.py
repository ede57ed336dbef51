"""Searching a graph."""

import collections
from collections.abc import Callable
from typing import Any

from cntk.logging._drawing import plot
from cntk.ops import Function
from cntk.variables import Variable

__all__ = ["depth_first_search", "find_all_with_name", "find_by_name", "find_by_uid", "get_node_outputs", "plot"]

Node = Function | Variable


def depth_first_search(root: Node, visitor: Callable[[Any], Any], depth: int = 0) -> list[Any]:
    """The nodes and leaves for which `visitor` is true. It looks `depth` blocks deep, or all the way for -1.

    >>> model = C.layers.Dense(2)(C.input_variable(3))
    >>> [node.op_name for node in C.logging.depth_first_search(model, lambda node: isinstance(node, C.Function), -1)]
    ['Dense', 'Plus', 'Times']
    """
    found: list[Node] = []
    seen: set[Node] = set()
    # A node's operands come next, and the bodies of blocks last.
    pending = collections.deque([(root.root_function if isinstance(root, Function) else root, depth)])
    while pending:
        node, room = pending.popleft()
        node = node.owner if isinstance(node, Variable) and node.is_output else node
        if node in seen:
            continue
        seen.add(node)
        if isinstance(node, Function) and node.is_block and room != 0:
            mapping = node.block_arguments_mapping
            seen.update(inner for inner, _ in mapping)
            # As in CNTK, a block uses up depth for what comes before it too.
            pending.extend([*((outer, room - 1) for _, outer in mapping), (node.block_root, room - 1)])
        elif isinstance(node, Function):
            pending.extendleft((operand, room) for operand in reversed(node.inputs))
        if visitor(node):
            found.append(node)
    return found


def find_all_with_name(node: Node, node_name: str, depth: int = 0) -> list[Any]:
    """The nodes and leaves of that name."""
    return depth_first_search(node, lambda each: each.name == node_name, depth)


def _only(node: Node, attribute: str, wanted: str, depth: int) -> Any:
    if not isinstance(wanted, str):
        raise ValueError(f"A {attribute} is a string, not {wanted!r}.")
    found = depth_first_search(node, lambda each: getattr(each, attribute) == wanted, depth)
    if len(found) > 1:
        raise ValueError(f"{len(found)} nodes have the {attribute} '{wanted}'. find_all_with_name lists them.")
    return found[0] if found else None


def find_by_name(node: Node, node_name: str, depth: int = 0) -> Any:
    """The one node or leaf of that name, or None.

    >>> model = C.relu(C.layers.Dense(2, name="hidden")(C.input_variable(3)))
    >>> C.combine([C.logging.find_by_name(model, "hidden")]).shape
    (2,)
    """
    return _only(node, "name", node_name, depth)


def find_by_uid(node: Node, node_uid: str, depth: int = 0) -> Any:
    """The node or leaf with that uid, or None."""
    return _only(node, "uid", node_uid, depth)


def get_node_outputs(node: Node, depth: int = 0) -> list[Variable]:
    """The outputs of all the nodes."""
    nodes = depth_first_search(node, lambda each: isinstance(each, Function), depth)
    return [output for each in nodes for output in each.outputs]
