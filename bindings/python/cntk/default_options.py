"""Defaults for the arguments of layers, set for a `with` block."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator
from typing import Any

__all__ = [
    "default_options",
    "default_options_for",
    "default_override_or",
    "get_default_override",
    "get_global_option",
    "is_default_override",
    "set_global_option",
]

# The open scopes, innermost first: the functions that each is limited to, if any, and its options.
_Scope = tuple[list[Any] | None, dict[str, Any]]
_scopes: contextvars.ContextVar[tuple[_Scope, ...]] = contextvars.ContextVar("scopes", default=())
_global_options: dict[str, Any] = {}


class default_override_or:  # noqa: N801
    """As a parameter's default: what `default_options` says, or else `value`."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __repr__(self) -> str:
        return f"default_override_or({self.value!r})"


@contextlib.contextmanager
def _scope(functions: list[Any] | None, options: dict[str, Any]) -> Iterator[None]:
    token = _scopes.set(((functions, options), *_scopes.get()))
    try:
        yield
    finally:
        _scopes.reset(token)


def default_options(**kwargs: Any) -> contextlib.AbstractContextManager[None]:
    """Sets defaults for the layers that a `with` block makes.

    >>> with C.default_options(activation=C.relu, init=C.he_normal()):
    ...     model = C.layers.Sequential([C.layers.Dense(8), C.layers.Dense(2, activation=None)])
    """
    return _scope(None, kwargs)


def default_options_for(
    functions: Callable[..., Any] | list[Callable[..., Any]], **kwargs: Any
) -> contextlib.AbstractContextManager[None]:
    """The same, for some kinds of layer only."""
    return _scope(list(functions) if isinstance(functions, list | tuple) else [functions], kwargs)


def is_default_override(value: object) -> bool:
    """Whether an argument was left to `default_options`."""
    return isinstance(value, default_override_or)


def get_default_override(function_or_class: Any, **kwargs: Any) -> Any:
    """The value of the one argument in `kwargs`: as it was given, or else from the innermost scope that names it."""
    if len(kwargs) != 1:
        raise TypeError(f"get_default_override takes one keyword argument, not {len(kwargs)}.")
    ((key, value),) = kwargs.items()
    if not isinstance(value, default_override_or):
        return value
    for functions, options in _scopes.get():
        if key in options and (functions is None or function_or_class in functions):
            return options[key]
    return value.value


def resolve_defaults(function: Any, **kwargs: Any) -> list[Any]:
    """`get_default_override` for several arguments."""
    return [get_default_override(function, **{key: value}) for key, value in kwargs.items()]


def set_global_option(key: str, value: Any) -> None:
    """Sets an option for the whole process. With `align_axis` 1, as Keras sets it, indices count dynamic axes too."""
    _global_options[key] = value


def get_global_option(key: str, default_value: Any) -> Any:
    """What `set_global_option` has set."""
    return _global_options.get(key, default_value)
