"""Python's operators on the nodes of a graph, and the conversion of arrays."""

import builtins
import numbers
from typing import TYPE_CHECKING, Any

import numpy as np

from cntk import _core
from cntk._types import Operand
from cntk.default_options import default_override_or, get_default_override, get_global_option

if TYPE_CHECKING:
    from cntk.ops.functions import Function


def _ops() -> Any:
    # The operators need the classes that this module serves.
    from cntk import ops

    return ops


class TensorOpsMixin:
    """Arithmetic and indexing. `*` is elementwise, `@` is `times`, and `==` means identity."""

    # Makes NumPy leave `array * node` to the node, and not make an array of nodes.
    __array_ufunc__ = None

    def __add__(self, other: Operand) -> "Function":
        return _ops().plus(self, other)

    def __radd__(self, other: Operand) -> "Function":
        return _ops().plus(other, self)

    def __sub__(self, other: Operand) -> "Function":
        return _ops().minus(self, other)

    def __rsub__(self, other: Operand) -> "Function":
        return _ops().minus(other, self)

    def __mul__(self, other: Operand) -> "Function":
        return _ops().element_times(self, other)

    def __rmul__(self, other: Operand) -> "Function":
        return _ops().element_times(other, self)

    def __truediv__(self, other: Operand) -> "Function":
        return _ops().element_divide(self, other)

    def __rtruediv__(self, other: Operand) -> "Function":
        return _ops().element_divide(other, self)

    def __matmul__(self, other: Operand) -> "Function":
        return _ops().times(self, other)

    def __rmatmul__(self, other: Operand) -> "Function":
        return _ops().times(other, self)

    def __pow__(self, other: Operand) -> "Function":
        return _ops().pow(self, other)

    def __rpow__(self, other: Operand) -> "Function":
        return _ops().pow(other, self)

    def __neg__(self) -> "Function":
        return _ops().negate(self)

    def __abs__(self) -> "Function":
        return _ops().abs(self)

    def __getitem__(self, arg: Any) -> Any:
        """Indexes a sample as NumPy does, except that an integer keeps its axis, with size 1."""
        indices = arg if isinstance(arg, tuple) else (arg,)
        result: Any = self
        first_axis = 0
        if get_global_option("align_axis", 0) == 1 and result.dynamic_axes:
            first_axis = -get_default_override(None, axis_offset=default_override_or(len(result.dynamic_axes)))
        for position, index in enumerate(indices):
            if index is Ellipsis:
                first_axis = -len(indices)
            else:
                result = _indexed(result, first_axis + position, index)
        return result


def _indexed(x: Any, axis: int, index: Any) -> Any:
    if isinstance(index, numbers.Integral):
        return _ops().slice(x, axis, int(index), int(index) + 1)
    if isinstance(index, list | tuple) and all(isinstance(each, numbers.Integral) for each in index):
        return _ops().splice(*(_indexed(x, axis, each) for each in index), axis=axis)
    if not isinstance(index, builtins.slice):
        raise IndexError(f"An index must be an integer, a list of integers, a slice or ..., not {index!r}.")
    begin, end, step = index.start or 0, index.stop or 0, 1 if index.step is None else index.step
    # As in CNTK, a negative step walks the same range backward.
    return x if (begin, end, step) == (0, 0, 1) else _ops().slice(x, axis, begin, end, step)


class ArrayMixin:
    """Conversion to NumPy and SciPy."""

    def _view(self) -> Any:
        raise NotImplementedError

    def asarray(self) -> Any:
        """A copy: a CSR matrix if it is sparse and has at most two axes, and otherwise a NumPy array."""
        view = self._view()
        if not view.is_sparse or len(view.shape) > 2 or view.dtype == np.float16:
            return view.to_ndarray()
        import scipy.sparse

        return scipy.sparse.csr_matrix(_core.view.to_rows(view), shape=(1, 1, *view.shape)[-2:])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise ValueError(f"A {type(self).__name__} becomes a NumPy array only as a copy.")
        return np.asarray(self._view().to_ndarray(), dtype)
