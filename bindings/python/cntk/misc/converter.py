"""Rewriting a graph."""

from collections.abc import Callable
from typing import Any

from cntk import ops
from cntk.logging import depth_first_search
from cntk.ops import Function
from cntk.variables import Variable


def convert(
    root_func: Function, filter: Callable[[Function], Any], converter: Callable[[Function], Function]
) -> Function:
    """A graph in which each node that passes `filter`, in blocks too, has given way to `converter(node)`.

    The converter builds on the node's own inputs. Parameters and inputs are shared with the original.

    >>> model = C.relu(C.input_variable(1))
    >>> C.misc.convert(model, lambda node: node.op_name == "ReLU", lambda node: C.abs(node.inputs[0])).eval([[-2]])
    array([[2.]], dtype=float32)
    """

    def is_wanted(node: Any) -> bool:
        return isinstance(node, Function) and bool(filter(node))

    def replacement(node: Function) -> Function:
        if is_wanted(node):
            return converter(node)
        mapping = node.block_arguments_mapping
        fresh = {inner: ops.placeholder(name=inner.name) for inner, _ in mapping}
        body = convert(ops.as_composite(node.block_root), filter, converter)
        body = body.clone("share", {inner: fresh[inner] for inner in body.arguments})
        return ops.as_block(body, [(fresh[inner], outer) for inner, outer in mapping], node.op_name, node.name)

    def changes(node: Any) -> bool:
        is_block = isinstance(node, Function) and node.is_block
        return is_wanted(node) or (is_block and bool(depth_first_search(node.block_root, is_wanted, -1)))

    return with_replacements(root_func, {node: replacement(node) for node in depth_first_search(root_func, changes)})


def with_replacements(graph: Function, replacements: dict[Function, Function]) -> Function:
    """A copy of the graph with other nodes in place of some. Each is built on the original's variables."""
    if not replacements:
        return graph
    old = [output for node in replacements for output in node.outputs]
    new = [output for node, other in replacements.items() for output in _matching_outputs(node, other)]
    # One copy of everything, cut at each old output, and then joined up: so loops and chains need no special order.
    cuts = {output: ops.placeholder() for output in old}
    kept = {argument: argument for argument in ops.combine([graph, *new]).arguments}
    copy = ops.combine([graph, *new]).clone("share", kept | cuts)
    count = len(graph.outputs)
    filled = dict(zip(cuts.values(), copy.outputs[count:], strict=True))
    copy.replace_placeholders({cut: filled[cut] for cut in copy.placeholders if cut in filled})
    results = copy.outputs[:count]
    is_whole_node = results[0].is_output and results[0].owner.outputs == results
    return ops.as_composite(results[0].owner, graph.name) if is_whole_node else ops.combine(results, name=graph.name)


def _matching_outputs(node: Function, other: Function) -> tuple[Variable, ...]:
    outputs = ops.combine([other]).outputs
    if len(outputs) != len(node.outputs):
        raise ValueError(f"{node!r} cannot be replaced by something with {len(outputs)} outputs.")
    return outputs
