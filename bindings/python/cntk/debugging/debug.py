"""Stepping through a graph, and the library's switches for finding faults."""

import dataclasses
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, TextIO

import numpy as np

import cntk
from cntk import _core
from cntk._types import Path
from cntk.core import user_function
from cntk.device import DeviceDescriptor
from cntk.logging import depth_first_search
from cntk.ops import Function, combine, output_variable, placeholder
from cntk.ops.functions import UserFunction
from cntk.variables import Variable

__all__ = [
    "DEBUG_USAGE",
    "debug_model",
    "save_as_legacy_model",
    "set_checked_mode",
    "set_computation_network_trace_level",
    "set_node_timing",
]

DEBUG_USAGE = """\
n            go to the next node
n NUMBER     go on for so many nodes
u NAME       go on until the node of that name
u LAMBDA     go on until it holds, as in: u lambda arg, node: node.name == 'h' and np.isnan(arg).any()
f, b         go on until the next forward pass, or backward pass
c            go on to the end
p            print the node's value, or its gradient
d            enter Python's debugger
q            quit
"""


def set_checked_mode(enable: bool) -> None:
    """Has the compiler verify its program after every pass. Inputs are checked either way."""
    _core.settings.set_checked_mode(bool(enable))


def set_computation_network_trace_level(level: int) -> None:
    """Above 0, prints each program as it is compiled."""
    _core.settings.set_network_trace_level(level)


def set_node_timing(enable: bool) -> None:
    """Times every kernel, for `print_node_timing`."""
    _core.settings.enable_node_timing() if enable else _core.settings.disable_node_timing()


def save_as_legacy_model(root_op: Function, filename: Path) -> None:
    """Raises RuntimeError: version 1 models can be loaded, but not written."""
    _core.function.save_legacy(root_op, os.fspath(filename))


Condition = Callable[[Any, Any, bool], Any]


@dataclasses.dataclass
class _DebugState:
    """What the probes of one model share."""

    #: Takes the data, the node and whether the pass is forward, and says whether to stop.
    stops: Condition = lambda *_: True
    was_forward: bool | None = None


def _after(count: int) -> Condition:
    nodes = iter(range(count - 1, -1, -1))
    return lambda *_: next(nodes, 0) == 0


def _until(text: str) -> Condition:
    if not text.startswith("lambda"):
        return lambda _, node, __: node.name == text
    # The person at the prompt typed it.
    holds = eval(text, {"np": np, "C": cntk})
    return lambda data, node, _: holds(data, node)


class _DebugNode(UserFunction):
    """Passes a value on, and its gradient back, and may stop at a prompt."""

    PROMPT_FORWARD = "[CNTK forward] >>> "
    PROMPT_BACKWARD = "[CNTK backward] <<< "

    def __init__(
        self,
        arg: Any,
        debug_state: _DebugState,
        in_stream: TextIO = sys.stdin,
        out_stream: TextIO = sys.stdout,
        exit_func: Callable[[], Any] = sys.exit,
        name: str = "D",
    ) -> None:
        super().__init__([arg], name=name)
        self.debug_state, self._in, self._out, self._exit = debug_state, in_stream, out_stream, exit_func

    @property
    def after(self) -> Any:
        """What it watches: a node, or a leaf."""
        (operand,) = self.inputs
        return operand.owner if operand.is_output else operand

    def infer_outputs(self) -> list[Variable]:
        (operand,) = self.inputs
        return [output_variable(operand.shape, operand.dtype, operand.dynamic_axes, operand.needs_gradient)]

    def clone(self, cloned_inputs: Sequence[Variable]) -> Function:  # type: ignore[override]
        return _DebugNode(cloned_inputs[0], self.debug_state, self._in, self._out, self._exit, self.name)

    def forward(self, argument: Any, device: DeviceDescriptor | None = None, outputs_to_retain: Any = None) -> Any:  # type: ignore[override]
        self._visit(argument, is_forward=True)
        return None, argument

    def backward(self, state: Any, root_gradients: Any) -> Any:  # type: ignore[override]
        self._visit(root_gradients, is_forward=False)
        return root_gradients

    def __str__(self) -> str:
        return f"_DebugNode(after={self.after!r})"

    def _visit(self, data: Any, is_forward: bool) -> None:
        state = self.debug_state
        if state.was_forward != is_forward:
            state.was_forward = is_forward
            self._out.write("\n" + (" forward  " if is_forward else " backward ").center(80, "=") + "\n")
        self._out.write(f"\n{self.after} with uid '{self.after.uid}'\n")
        if state.stops(data, self.after, is_forward):
            state.stops = self._prompt(data, is_forward)

    def _prompt(self, data: Any, is_forward: bool) -> Condition:
        while True:
            self._out.write(self.PROMPT_FORWARD if is_forward else self.PROMPT_BACKWARD)
            self._out.flush()
            line = self._in.readline()
            match line.split(maxsplit=1) if line else ["c"]:
                case ["n"]:
                    return _after(1)
                case ["n", count] if count.strip().isdigit():
                    return _after(int(count))
                case ["u", text]:
                    return _until(text.strip())
                case ["f" | "b" as wanted]:
                    return lambda _, __, forward: forward == (wanted == "f")
                case ["c"]:
                    return lambda *_: False
                case ["q"]:
                    self._exit()
                    return lambda *_: False
                case ["p"]:
                    shape = [each.shape for each in data] if isinstance(data, list) else data.shape
                    self._out.write(f"{'Input' if is_forward else 'Root gradients'} with shape {shape}: \n{data}\n")
                case ["d"]:
                    breakpoint()
                case _:
                    self._out.write(DEBUG_USAGE)


def debug_model(
    model: Function,
    in_stream: TextIO = sys.stdin,
    out_stream: TextIO = sys.stdout,
    exit_func: Callable[[], Any] = sys.exit,
) -> Function:
    """A copy of the model that stops at a prompt after each node, forward and backward. See DEBUG_USAGE."""
    state = _DebugState()
    nodes = depth_first_search(model, lambda node: True)
    watched = list(
        dict.fromkeys(each for node in nodes for each in (node.outputs if isinstance(node, Function) else [node]))
    )
    # A block's own parameters cannot be watched from outside it, nor can the statistics that an operator updates.
    inside = {
        operand
        for node in nodes
        if isinstance(node, Function) and (node.is_block or node.op_name in ("BatchNormalization", "Assign"))
        for operand in node.inputs
        if operand.is_parameter or operand.is_constant
    }
    return _with_probes(
        model,
        [each for each in watched if each not in inside],
        lambda each: user_function(_DebugNode(each, state, in_stream, out_stream, exit_func)),
    )


def _with_probes(model: Function, watched: list[Variable], probe: Callable[[Variable], Function]) -> Function:
    """Copies each node alone, on placeholders, and then joins the copies up through the probes."""
    holes = {each: placeholder() for each in watched}
    copies = {each: each for each in watched if not each.is_output}
    for node in dict.fromkeys(each.owner for each in watched if each.is_output):
        copy = Function.clone(
            combine(node.outputs), "share", {each: holes[each] for each in node.inputs if each in holes}
        )
        copies.update(zip(node.outputs, copy.outputs, strict=True))
    probes = {holes[each]: probe(copies[each]) for each in watched}
    whole = combine(list(probes.values()))
    whole.replace_placeholders({hole: probes[hole] for hole in whole.placeholders if hole in probes})
    return combine([probes[holes[output]] for output in model.outputs])
