"""The base of the classes that stand for an object of the C++ library."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from cntk import _core

_Class = TypeVar("_Class", bound=type)


class Wrapper:
    """Holds a C++ object, which the extension finds under `_handle`."""

    _handle: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return self._refuse_pickling()

    def _refuse_pickling(self) -> NoReturn:
        raise TypeError(f"A {type(self).__name__} cannot be pickled. Functions can, and so can NumPy arrays.")


def wraps(name: str) -> Callable[[_Class], _Class]:
    """Makes a class the one in which the extension returns the C++ type `name`."""

    def register(cls: _Class) -> _Class:
        _core.handles.wrap_in(name, cls)
        return cls

    return register
