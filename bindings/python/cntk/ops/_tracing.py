"""Builds the graph of a Python function, by calling it once on placeholders."""

import contextvars
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from cntk import _core
from cntk._types import UNKNOWN_SHAPE, type_code
from cntk.axis import library_dynamic_axes
from cntk.internal.operands import as_operand, is_node
from cntk.ops._leaves import input_variable, placeholder
from cntk.variables import TensorType, Variable

if TYPE_CHECKING:
    from cntk.ops.functions import Function

_Callable = TypeVar("_Callable", bound=Callable[..., Any])
_SHARE = 0

# The arguments of the functions that are being traced. One that is defined inside them may use those too.
_enclosing: contextvars.ContextVar[frozenset[Variable]] = contextvars.ContextVar("enclosing", default=frozenset())


def own_arguments(arguments: tuple[Variable, ...]) -> tuple[Variable, ...]:
    """Those that do not belong to a function which is being traced."""
    lent = _enclosing.get()
    return tuple(argument for argument in arguments if argument not in lent) if lent else arguments


def parameter_names(f: Callable[..., Any]) -> list[str]:
    """The parameters that a call must give."""
    kinds = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    return [p.name for p in inspect.signature(f).parameters.values() if p.kind in kinds and p.default is p.empty]


def bind(parameters: Sequence[Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[Any, Any]:
    """Gives values to parameters, which are names or have one, by position and then by name."""
    bound = dict(zip(parameters, args, strict=False))
    by_name = {getattr(parameter, "name", parameter): parameter for parameter in parameters}
    for name, value in kwargs.items():
        if name not in by_name or by_name[name] in bound:
            raise TypeError(f"The argument '{name}' is {'given twice' if name in by_name else 'unexpected'}.")
        bound[by_name[name]] = value
    return bound


def Signature(*args: Any, **kwargs: Any) -> Callable[[_Callable], _Callable]:
    """Gives the types of a function's parameters, as annotations do. Put it beneath `@Function`.

    >>> @C.Function
    ... @C.layers.Signature(C.layers.Tensor[3])
    ... def double(x):
    ...     return x + x
    >>> double.shape
    (3,)
    """

    def annotate(f: _Callable) -> _Callable:
        names = parameter_names(f)
        if len(args) + len(kwargs) != len(names):
            raise TypeError(f"Signature has {len(args) + len(kwargs)} types for the parameters {names}.")
        f.__annotations__ = bind(names, args, kwargs)
        return f

    return annotate


def input_of(kind: Any, name: str) -> Variable:
    """An input of a type such as `Tensor[3]`, or of a shape."""
    if isinstance(kind, Variable):
        return kind
    if not isinstance(kind, TensorType | int | tuple):
        raise TypeError(f"The type of '{name}' must be a shape, or such as Tensor[3], not {kind!r}.")
    return input_variable(**{**kind, "name": name}) if isinstance(kind, TensorType) else input_variable(kind, name=name)


def as_function(result: Any) -> "Function":
    """A Function for what Python code returned: a Function, a variable, or a tuple of those."""
    if isinstance(result, tuple | list):
        outputs = [output for item in result for output in as_function(item).outputs]
        return _core.ops.combine(outputs, "")
    if is_node(result) and not isinstance(result, Variable):
        return _core.ops.as_composite(result._ready(), "")
    return _core.ops.combine([as_operand(result)], "")


def _stand_in(variable: Variable) -> Variable:
    if variable.is_placeholder and variable.shape == UNKNOWN_SHAPE:
        return placeholder(name=variable.name)
    axes = library_dynamic_axes(variable.dynamic_axes)
    return _core.variable.placeholder(variable.shape, type_code(variable.dtype), variable.name, axes)


def _called(f: Callable[..., Any], arguments: list[Variable]) -> "Function":
    token = _enclosing.set(_enclosing.get().union(arguments))
    try:
        return as_function(f(*arguments))
    finally:
        _enclosing.reset(token)


def _as_block(f: Callable[..., Any], arguments: list[Variable], op_name: str, name: str) -> "Function":
    inner = [_stand_in(argument) for argument in arguments]
    body = _called(f, inner)
    pairs = list(zip(inner, arguments, strict=True))
    # What it borrows from an enclosing function enters the block as a further operand.
    if lent := [argument for argument in body.arguments if argument in _enclosing.get()]:
        pairs += [(_stand_in(argument), argument) for argument in lent]
        body = _core.function.clone(
            body, _SHARE, {x: x for x in inner} | {outer: x for x, outer in pairs[len(inner) :]}
        )
    return _core.ops.as_block(body, pairs, op_name, name)


def in_order(graph: "Function", arguments: list[Variable]) -> "Function":
    """The graph, with its arguments in that order."""
    if list(own_arguments(graph.arguments)) == arguments:
        return graph
    # Arguments count in the order in which a walk meets them. So they all pass one node, which lists them.
    inner = [_stand_in(argument) for argument in arguments]
    ordered = _core.ops.as_block(as_function(tuple(inner)), list(zip(inner, arguments, strict=True)), "Tuple", "")
    # Fresh placeholders in between keep `clone` from copying that node too.
    waiting = [_stand_in(argument) for argument in arguments]
    kept = {argument: argument for argument in graph.arguments}
    copy = _core.function.clone(graph, _SHARE, kept | dict(zip(arguments, waiting, strict=True)))
    return copy.replace_placeholders(dict(zip(waiting, ordered.outputs, strict=True)))


def trace(
    f: Callable[..., Any], make_block: bool = False, op_name: str | None = None, name: str | None = None
) -> "Function":
    """The graph of `f`. Its parameters become placeholders or, if they have a type, inputs."""
    if is_node(f):
        return as_function(f)
    title = getattr(f, "__name__", type(f).__name__)
    types = getattr(f, "__annotations__", {})
    arguments = [
        input_of(types[each], each) if isinstance(types.get(each), TensorType) else placeholder(name=each)
        for each in parameter_names(f)
    ]
    if make_block:
        return _as_block(f, arguments, op_name or title, name or "")

    graph = _called(f, arguments)
    used = own_arguments(graph.arguments)
    if unused := [argument.name for argument in arguments if argument not in used]:
        raise TypeError(f"The Function '{title}' does not use its arguments {unused}.")
    if others := [argument for argument in used if argument not in arguments]:
        raise TypeError(f"The Function '{title}' uses {others}, which are not among its arguments.")
    return in_order(graph, arguments)
