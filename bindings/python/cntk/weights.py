"""A model's weights by name, and safetensors files."""

import os
from collections.abc import Callable, Container, Mapping
from typing import Any

from cntk import _core
from cntk._types import Array, Path, as_contiguous
from cntk.core import NDArrayView
from cntk.ops.functions import Function
from cntk.variables import Variable

__all__ = ["load_weights", "named_weights", "read_safetensors", "save_weights", "write_safetensors"]

_modern = _core.modern
_PRECISIONS = (None, "float32", "float16", "bfloat16")


def named_weights(model: Function) -> dict[str, Variable]:
    """The parameters, and the constants that have a name, by their paths.

    A path has the blocks around the variable, and then its own name. A block without a name goes by its kind, and
    neighbours that would be alike are numbered.

    >>> from cntk.layers import Dense, Sequential
    >>> list(C.named_weights(Sequential([Dense(4, name="hidden"), Dense(2, bias=False)])))
    ['hidden.W', 'hidden.b', 'dense.W']
    """
    return dict(_modern.named_weights(model))


def _precision(dtype: str | None) -> int:
    if dtype not in _PRECISIONS:
        raise ValueError(f"The dtype must be one of {_PRECISIONS}, not {dtype!r}.")
    return _PRECISIONS.index(dtype)


def _views(arrays: Mapping[str, Any]) -> dict[str, NDArrayView]:
    return {name: _core.view.borrow(as_contiguous(array), True) for name, array in arrays.items()}


def read_safetensors(path: Path) -> dict[str, Array]:
    """All the arrays of a file. Those in bfloat16 become float32."""
    views = _modern.read_safetensors(os.fspath(path))
    return {name: _core.view.to_numpy(views.pop(name)) for name in list(views)}


def write_safetensors(path: Path, arrays: Mapping[str, Any], dtype: str | None = None) -> None:
    """Writes arrays by name. `dtype` may be "float32", "float16" or "bfloat16", for those of real numbers."""
    _modern.write_safetensors(os.fspath(path), _views(arrays), _precision(dtype))


def save_weights(model: Function, path: Path, dtype: str | None = None) -> None:
    """Writes the `named_weights` to a safetensors file."""
    _modern.save_weights(model, os.fspath(path), _precision(dtype))


def load_weights(
    model: Function,
    source: Path | Mapping[str, Any],
    rename: Callable[[str], str | None] | Mapping[str, str | None] | None = None,
    transposed: Callable[[str], bool] | Container[str] = (),
) -> list[str]:
    """Gives each of the `named_weights` its array from a safetensors file or a dictionary. Returns the names left over.

    `rename` gives the source's name for a path, or None to leave that weight as it is. `transposed` tells the paths
    whose matrices come with their axes exchanged, as those of PyTorch's `Linear` do. If an array is missing or has
    another shape, the error lists all such, and nothing changes.
    """
    paths = named_weights(model)
    names = {path: (rename(path) if callable(rename) else (rename or {}).get(path, path)) or "" for path in paths}
    turned = {path for path in paths if (transposed(path) if callable(transposed) else path in transposed)}
    if isinstance(source, Mapping):
        return _modern.set_weights(model, _views(source), names, turned)
    return _modern.load_weights(model, os.fspath(source), names, turned)
