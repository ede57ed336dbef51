"""CNTK's helpers for giving results their Python classes. Here results have them already."""

from typing import TypeVar

_T = TypeVar("_T")


def typemap(f: _T) -> _T:
    """The function itself."""
    return f


def map_if_possible(obj: _T) -> _T:
    """The object itself."""
    return obj
