"""Recurrent cells, and what layers are made with.

Their graphs have the leaves of CNTK's, in its order, so that its checkpoints restore.
"""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from cntk import _core, ops
from cntk._dictionary import Dictionary
from cntk._types import InferredDimension, ShapeLike, as_shape
from cntk.default_options import default_override_or, get_default_override, resolve_defaults
from cntk.initializer import glorot_uniform, initializer_with_rank
from cntk.ops import BlockFunction, Function, sigmoid, tanh
from cntk.variables import Constant, Parameter, Variable

__all__ = [
    "GRU",
    "LSTM",
    "BlockFunction",
    "ForwardDeclaration",
    "InferredDimension",
    "RNNStep",
    "RNNUnit",
    "Stabilizer",
    "UntestedBranchError",
    "identity",
]

_INFERRED = (InferredDimension,)

#: The Function that returns its argument.
identity = Function(lambda keep: keep)


def UntestedBranchError(name: str) -> NoReturn:
    """Raises NotImplementedError."""
    raise NotImplementedError(f"{name} is not implemented.")


def _initializer_for(init: Any, rank_params: dict[str, int] | None = None) -> Any:
    """What `Parameter` takes for a layer's `init`. A random initializer learns the ranks by which it scales."""
    if init is None:
        raise ValueError("A layer's init must be a number, an array or an initializer, not None.")
    if np.isscalar(init):
        return _core.initializer.constant(float(init))  # type: ignore[arg-type]
    return initializer_with_rank(init, **rank_params) if rank_params and isinstance(init, Dictionary) else init


def _get_initial_state_or_default(initial_state: Any) -> Any:
    """A number, or None for 0, as a constant."""
    is_number = initial_state is None or np.isscalar(initial_state)
    return Constant(initial_state, shape=1) if is_number else initial_state


def _inject_name(f: Function, name: str) -> Function:
    """Puts a node of that name on the first output, so that the result can be found in a larger graph."""
    if not name:
        return f
    first, *others = f.outputs
    return ops.combine([ops.alias(first, name), *others]) if others else ops.alias(first, name)


def ForwardDeclaration(name: str = "forward_declaration") -> Variable:
    """A placeholder for a value that is defined later, by its method `resolve_to`. That is how to write a recurrence.

    >>> x = C.sequence.input_variable(())
    >>> ahead = C.layers.ForwardDeclaration()
    >>> total = C.sequence.past_value(ahead) + x
    >>> ahead.resolve_to(total)
    >>> total.eval([[1, 2, 3]])
    [array([1., 3., 6.], dtype=float32)]
    """
    return _Declaration(name)


class _Declaration(Variable):
    def __init__(self, name: str) -> None:
        self._handle = ops.placeholder(name=name)._handle

    def resolve_to(self, var: Variable | Function) -> None:
        """Gives the value, which depends on this placeholder."""
        ops.combine([var]).replace_placeholders({self: var})


def Stabilizer(
    steepness: float = 4, enable_self_stabilization: Any = default_override_or(True), name: str = ""
) -> Function:
    """Multiplies by a learned positive number, which starts at 1."""
    if not get_default_override(Stabilizer, enable_self_stabilization=enable_self_stabilization):
        return identity
    alpha = Parameter((), init=np.log(np.expm1(steepness)) / steepness, name="alpha")
    factor = ops.softplus(alpha, steepness=steepness)
    return BlockFunction("Stabilizer", name)(lambda x: factor * x)


class _Cell:
    """The weights that all cells have: for their gates from the input and the state, and perhaps a projection."""

    def __init__(self, kind: str, shape: ShapeLike, cell_shape: ShapeLike | None, init: Any, stabilizes: bool) -> None:
        output, cell = as_shape(shape), as_shape(shape if cell_shape is None else cell_shape)
        if len(output) != 1 or len(cell) != 1:
            raise ValueError(f"{kind}: shape and cell_shape must have one axis each, but are {output} and {cell}.")
        self.output, self.size, self.projects = output[0], cell[0], cell_shape is not None
        self.init, self.stabilizes = init, stabilizes

    def weights(self, name: str, *shape: int) -> Parameter:
        return Parameter(shape, init=self.init, name=name)

    def stabilizer(self, name: str) -> Callable[[Any], Any]:
        return Stabilizer(enable_self_stabilization=True, name=f"{name}_stabilizer") if self.stabilizes else lambda x: x

    def gates(self, stacked: Function, count: int) -> list[Function]:
        return [ops.slice(stacked, -1, gate * self.size, (gate + 1) * self.size) for gate in range(count)]

    def projection(self) -> Callable[[Function], Function]:
        if not self.projects:
            return lambda h: h
        weights, stabilize = self.weights("P", self.size, self.output), self.stabilizer("P")
        return lambda h: ops.times(stabilize(h), weights)


def LSTM(
    shape: ShapeLike,
    cell_shape: ShapeLike | None = None,
    activation: Any = default_override_or(tanh),
    use_peepholes: Any = default_override_or(False),
    init: Any = default_override_or(glorot_uniform()),
    init_bias: Any = default_override_or(0),
    enable_self_stabilization: Any = default_override_or(False),
    name: str = "",
) -> Function:
    """The step (h, c, x) -> (h, c) of a long short-term memory. With a `cell_shape`, h is projected to `shape`.

    >>> C.layers.Recurrence(C.layers.LSTM(8))(C.sequence.input_variable(3)).shape
    (8,)
    """
    activation, use_peepholes, init, init_bias, stabilizes = resolve_defaults(
        LSTM,
        activation=activation,
        use_peepholes=use_peepholes,
        init=init,
        init_bias=init_bias,
        enable_self_stabilization=enable_self_stabilization,
    )
    cell = _Cell("LSTM", shape, cell_shape, init, stabilizes)
    b = Parameter(4 * cell.size, init=init_bias, name="b")
    w, h = cell.weights("W", InferredDimension, 4 * cell.size), cell.weights("H", cell.output, 4 * cell.size)
    peepholes = {gate: cell.weights(f"C{gate}", cell.size) for gate in "ifo" if use_peepholes}
    project = cell.projection()
    stabilize = {each: cell.stabilizer(each) for each in ("dh", "dc", "c")}

    def opened(gate: str, total: Function, memory: Any) -> Function:
        return sigmoid(total + peepholes[gate] * memory if peepholes else total)

    def lstm(dh: Variable, dc: Variable, x: Variable) -> tuple[Function, Function]:
        i, candidate, f, o = cell.gates(b + ops.times(x, w) + ops.times(stabilize["dh"](dh), h), 4)
        seen = stabilize["dc"](dc)
        c = opened("f", f, seen) * dc + opened("i", i, seen) * activation(candidate)
        return project(opened("o", o, stabilize["c"](c)) * activation(c)), c

    return BlockFunction("LSTM", name)(lstm)


def GRU(
    shape: ShapeLike,
    cell_shape: ShapeLike | None = None,
    activation: Any = default_override_or(tanh),
    init: Any = default_override_or(glorot_uniform()),
    init_bias: Any = default_override_or(0),
    enable_self_stabilization: Any = default_override_or(False),
    name: str = "",
) -> Function:
    """The step (h, x) -> h of a gated recurrent unit.

    >>> C.layers.Fold(C.layers.GRU(8))(C.sequence.input_variable(3)).shape
    (8,)
    """
    activation, init, init_bias, stabilizes = resolve_defaults(
        GRU, activation=activation, init=init, init_bias=init_bias, enable_self_stabilization=enable_self_stabilization
    )
    cell = _Cell("GRU", shape, cell_shape, init, stabilizes)
    b = Parameter(3 * cell.size, init=init_bias, name="b")
    w, h = cell.weights("W", InferredDimension, 3 * cell.size), cell.weights("H", cell.output, 2 * cell.size)
    h1 = cell.weights("H1", cell.output, cell.size)
    project, stabilize = cell.projection(), cell.stabilizer("dh")

    def gru(dh: Variable, x: Variable) -> Function:
        state = stabilize(dh)
        from_input, from_state = cell.gates(b + ops.times(x, w), 3), cell.gates(ops.times(state, h), 2)
        update, reset = (sigmoid(from_input[gate] + from_state[gate]) for gate in range(2))
        candidate = activation(from_input[2] + ops.times(state * reset, h1))
        return project((1 - update) * candidate + update * state)

    return BlockFunction("GRU", name)(gru)


def RNNStep(
    shape: ShapeLike,
    cell_shape: ShapeLike | None = None,
    activation: Any = default_override_or(sigmoid),
    init: Any = default_override_or(glorot_uniform()),
    init_bias: Any = default_override_or(0),
    enable_self_stabilization: Any = default_override_or(False),
    name: str = "",
) -> Function:
    """The step (h, x) -> activation(x @ W + h @ H + b) of a plain recurrent layer."""
    activation, init, init_bias, stabilizes = resolve_defaults(
        RNNStep,
        activation=activation,
        init=init,
        init_bias=init_bias,
        enable_self_stabilization=enable_self_stabilization,
    )
    cell = _Cell("RNNStep", shape, cell_shape, init, stabilizes)
    b = Parameter(cell.size, init=init_bias, name="b")
    w, h = cell.weights("W", InferredDimension, cell.size), cell.weights("H", cell.output, cell.size)
    project, stabilize = cell.projection(), cell.stabilizer("dh")
    return BlockFunction("RNNStep", name)(
        lambda dh, x: project(activation(ops.times(x, w) + ops.times(stabilize(dh), h) + b))
    )


RNNUnit = RNNStep
