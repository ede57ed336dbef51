"""The library's dictionaries, which hold attributes, initializers, descriptions of files and checkpoints."""

import numbers
import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from cntk import _core
from cntk._types import Path
from cntk._wrapper import Wrapper, wraps
from cntk.axis import Axis
from cntk.core import NDArrayView

_native = _core.dictionary
_INT_LIMIT = 2**31


class SizeTWrapper:
    """A number to store as unsigned, as a few of the library's keys need."""

    value = 0

    def __init__(self, value: int) -> None:
        self.value = value


@wraps("DictionaryValue")
class DictionaryValue(Wrapper):
    """One value of a Dictionary."""

    def __init__(self, value: Any = None) -> None:
        self._handle = to_dictionary_value(value)._handle

    def value(self) -> Any:
        """What it holds, as plain Python."""
        return _plain(self)

    def save(self, filename: Path) -> None:
        """Writes CNTK's binary form."""
        _native.save_value(self, os.fspath(filename))

    @staticmethod
    def load(filename: Path) -> "DictionaryValue":
        """Reads what `save` wrote."""
        return _native.load_value(os.fspath(filename))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DictionaryValue) and _native.values_equal(self, other)


@wraps("Dictionary")
class Dictionary(Wrapper):
    """Values by name. Reading gives a copy as plain Python, so assign a nested value whole."""

    def __init__(self, entries: "Mapping[str, Any] | Dictionary | None" = None) -> None:
        self._handle = _native.empty()._handle
        if isinstance(entries, Dictionary):
            self.add(entries)
        else:
            for key, value in (entries or {}).items():
                self[key] = value

    def __getitem__(self, key: str) -> Any:
        return _plain(_native.get(self, key))

    def __setitem__(self, key: str, value: Any) -> None:
        if not isinstance(key, str):
            raise TypeError(f"The keys of what is stored must be strings, not {key!r}.")
        _native.set(self, key, to_dictionary_value(value))

    def keys(self) -> list[str]:
        """The keys, sorted."""
        return sorted(_native.keys(self))

    def items(self) -> list[tuple[str, Any]]:
        """The keys with their values."""
        return [(key, self[key]) for key in self]

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    begin = __iter__

    def end(self) -> Iterator[str]:
        """An iterator with nothing left."""
        return iter(())

    def contains(self, key: str) -> bool:
        """Whether it has the key."""
        return key in _native.keys(self)

    __contains__ = contains

    def size(self) -> int:
        """The number of keys."""
        return len(_native.keys(self))

    __len__ = size

    def add(self, other: "Dictionary") -> None:
        """Merges in a dictionary that has other keys."""
        _native.add(self, other)

    def save(self, filename: Path) -> None:
        """Writes CNTK's binary form."""
        _native.save(self, os.fspath(filename))

    @staticmethod
    def load(filename: Path) -> "Dictionary":
        """Reads what `save` wrote."""
        return _native.load(os.fspath(filename))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dictionary) and _native.equal(self, other)

    def __repr__(self) -> str:
        return repr(dict(self))


def to_dictionary_value(py_value: Any) -> DictionaryValue:
    """Converts numbers, strings, arrays, and lists and dictionaries of those."""
    match py_value:
        case DictionaryValue():
            return py_value
        case None:
            return _native.none()
        case bool() | np.bool_():
            return _native.of_bool(bool(py_value))
        case SizeTWrapper():
            return _native.of_size(py_value.value)
        case numbers.Integral():
            number = int(py_value)
            return _native.of_size(number) if number >= _INT_LIMIT else _native.of_int(number)
        case numbers.Real():
            return _native.of_float(float(py_value))
        case str():
            return _native.of_text(py_value)
        case Axis():
            return _native.of_axis(py_value)
        case list() | tuple():
            return _native.of_list([to_dictionary_value(item) for item in py_value])
        case Mapping() | Dictionary():
            return _native.of_dictionary(Dictionary(py_value))
        case np.ndarray() if py_value.dtype.kind in "biu" and py_value.dtype not in (np.int8, np.int16):
            return to_dictionary_value(py_value.astype(np.float64))
        case np.ndarray():
            return _native.of_view(NDArrayView.from_dense(py_value, _core.device.cpu()))
        case NDArrayView():
            return _native.of_view(py_value)
    if isinstance(getattr(py_value, "_handle", None), _core.handles.Schedule):
        return _native.of_schedule(py_value)
    raise TypeError(f"A {type(py_value).__name__} cannot be stored. Use numbers, strings, arrays, lists and dicts.")


def _plain(value: DictionaryValue) -> Any:
    contents = _native.contents(value)
    if isinstance(contents, list):
        return [_plain(item) for item in contents]
    if isinstance(contents, Axis):
        order = "ordered" if contents.is_ordered else "unordered"
        if contents.is_dynamic_axis():
            return order, "dynamic", contents.name
        return order, "static", contents.static_axis_index(checked=False)
    return dict(contents) if isinstance(contents, Dictionary) else contents
