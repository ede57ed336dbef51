"""Layers that run along sequences."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from cntk import ops
from cntk._types import AxisLike, InferredDimension
from cntk.default_options import default_override_or, get_default_override
from cntk.layers.blocks import ForwardDeclaration, _get_initial_state_or_default, _inject_name, identity
from cntk.ops import BlockFunction, Function, sequence
from cntk.variables import Variable

__all__ = [
    "Delay",
    "Fold",
    "InferredDimension",
    "PastValueWindow",
    "Recurrence",
    "RecurrenceFrom",
    "UnfoldFrom",
    "identity",
]

# Each step is a few nodes.
_LONGEST_WINDOW = 10_000


def Delay(T: int = 1, initial_state: Any = default_override_or(0), name: str = "") -> Function:
    """The input as it was T steps earlier or, for a negative T, later.

    >>> C.layers.Delay(-1)(C.sequence.input_variable(())).eval([[1, 2, 3]])[0].ravel()
    array([2., 3., 0.], dtype=float32)
    """
    state = _get_initial_state_or_default(get_default_override(Delay, initial_state=initial_state))
    return BlockFunction("Delay", name)(lambda x: sequence.delay(x, state, T))


def PastValueWindow(
    window_size: int, axis: AxisLike, go_backwards: Any = default_override_or(False), name: str = ""
) -> Function:
    """A sequence's last steps, newest first, along a static axis; or its first. A second output is their mask."""
    if not 1 <= window_size <= _LONGEST_WINDOW:
        raise ValueError(f"PastValueWindow takes from 1 to {_LONGEST_WINDOW} steps, not {window_size}.")
    backwards = get_default_override(PastValueWindow, go_backwards=go_backwards)
    end, direction = (sequence.first, -1) if backwards else (sequence.last, 1)

    def window(x: Any, label: str) -> Function:
        return ops.splice(*(end(Delay(direction * age, 0)(x)) for age in range(window_size)), axis=axis, name=label)

    return BlockFunction("PastValueWindow", name)(
        lambda x: (window(x, "value"), window(sequence.broadcast_as(1, x), "valid"))
    )


def _santize_step_function(f: Callable[..., Any]) -> Function:
    """A step, which may be a Python function, as a Function."""
    return f if isinstance(f, Function) else Function(f)


def _state_names(step: Function) -> list[str]:
    count = len(step.signature) - 1
    if count < 1 or count != len(step.outputs):
        raise TypeError(
            f"A step takes its states and then one input, and returns the new states. But {step} takes "
            f"{len(step.signature)} arguments and has {len(step.outputs)} outputs."
        )
    return ["h", "c", *(f"state{index}" for index in range(2, count))][:count]


def _loop(step: Function, initial: Sequence[Any], x: Variable, backwards: bool, full: bool) -> tuple[Variable, ...]:
    ahead = [ForwardDeclaration() for _ in initial]
    previous = [
        sequence.delay(state, start, -1 if backwards else 1) for state, start in zip(ahead, initial, strict=True)
    ]
    graph = step(*previous, x)
    graph.replace_placeholders(dict(zip(ahead, graph.outputs, strict=True)))
    return graph.outputs if full else graph.outputs[:1]


def RecurrenceFrom(
    step_function: Callable[..., Any],
    go_backwards: Any = default_override_or(False),
    return_full_state: bool = False,
    name: str = "",
) -> Function:
    """`Recurrence`, as a Function of the initial states and then the input. An encoder's result can start it."""
    step, backwards = (
        _santize_step_function(step_function),
        get_default_override(RecurrenceFrom, go_backwards=go_backwards),
    )

    def recurrence_from(*arguments: Variable) -> tuple[Variable, ...]:
        return _loop(step, arguments[:-1], arguments[-1], backwards, return_full_state)

    parameters = [inspect.Parameter(each, inspect.Parameter.POSITIONAL_ONLY) for each in (*_state_names(step), "x")]
    recurrence_from.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return _inject_name(Function(recurrence_from), name)


def Recurrence(
    step_function: Callable[..., Any],
    go_backwards: Any = default_override_or(False),
    initial_state: Any = default_override_or(0),
    return_full_state: bool = False,
    name: str = "",
) -> Function:
    """Runs a step (states..., x) -> states along a sequence, and gives the first state at each step.

    >>> C.layers.Recurrence(C.plus)(C.sequence.input_variable(1)).eval([[[1], [2], [3]]])[0].ravel()
    array([1., 3., 6.], dtype=float32)
    """
    step, backwards = _santize_step_function(step_function), get_default_override(Recurrence, go_backwards=go_backwards)
    given, count = get_default_override(Recurrence, initial_state=initial_state), len(_state_names(step))
    states = [_get_initial_state_or_default(state) for state in (given if isinstance(given, tuple) else (given,))]
    if len(states) not in (1, count):
        raise ValueError(f"The step has {count} states, but initial_state has {len(states)}.")
    initial = states * (count // len(states))
    return _inject_name(Function(lambda x: _loop(step, initial, x, backwards, return_full_state)), name)


def Fold(
    folder_function: Callable[..., Any],
    go_backwards: Any = default_override_or(False),
    initial_state: Any = default_override_or(0),
    return_full_state: bool = False,
    name: str = "",
) -> Function:
    """`Recurrence`, but gives only the final state.

    >>> C.layers.Fold(C.element_max)(C.sequence.input_variable(1)).eval([[[1], [5], [3]]])
    array([[5.]], dtype=float32)
    """
    backwards = get_default_override(Fold, go_backwards=go_backwards)
    states = Recurrence(
        folder_function, backwards, get_default_override(Fold, initial_state=initial_state), return_full_state
    )
    final, count = sequence.first if backwards else sequence.last, len(states.outputs)
    return _inject_name(states >> (final if count == 1 else (final,) * count), name)


def UnfoldFrom(
    generator_function: Callable[..., Any],
    until_predicate: Callable[[Any], Any] | None = None,
    length_increase: float = 1,
    name: str = "",
) -> Function:
    """(initial_state, dynamic_axes_like) -> the sequence that comes of applying a generator to its own result.

    The generator maps a state to the next, or to (output, next state). The result has `length_increase` times as many
    steps as the second argument, but ends with the first output for which `until_predicate` holds.

    >>> start, like = C.input_variable(1), C.sequence.input_variable(1)
    >>> C.layers.UnfoldFrom(lambda n: n * 2)(start, like).eval({start: [[1]], like: [[[0]] * 3]})[0].ravel()
    array([2., 4., 8.], dtype=float32)
    """
    generator = _santize_step_function(generator_function)
    if len(generator.signature) != 1 or len(generator.outputs) not in (1, 2):
        raise TypeError(f"A generator takes a state, and returns the next or (output, next). {generator} does not.")

    def unfold_from(initial_state: Variable, dynamic_axes_like: Variable) -> Function:
        steps: Any = dynamic_axes_like
        if length_increase != 1:
            steps = sequence.where(sequence.broadcast_as(length_increase, dynamic_axes_like))
        ahead = ForwardDeclaration()
        results = generator(sequence.past_value(ahead, initial_state, name="unfold_prev_state")).outputs
        state = ops.reconcile_dynamic_axes(results[-1], steps)
        state.replace_placeholders({ahead: state})
        output = ops.combine([results[0]], name="unfold_output")
        if until_predicate is None:
            return output
        goes_on = Recurrence(lambda h, x: (1 - sequence.past_value(x)) * h, False, 1, name="valid_frames")
        return sequence.gather(output, goes_on(until_predicate(output)), name="valid_output")

    return _inject_name(Function(unfold_from), name)
