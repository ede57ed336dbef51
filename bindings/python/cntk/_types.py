"""Names for the loose types that CNTK's API accepts, and conversions of element types and shapes."""

import operator
import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import numpy.typing as npt

if TYPE_CHECKING:
    from cntk.axis import Axis
    from cntk.ops.functions import Function
    from cntk.variables import Variable

Array: TypeAlias = npt.NDArray[Any]
Shape: TypeAlias = tuple[int, ...]
ShapeLike: TypeAlias = int | Iterable[int]
Path: TypeAlias = str | os.PathLike[str]
AxisLike: TypeAlias = "int | Axis"
#: A node of the graph, or numbers that become a constant.
Operand: TypeAlias = "Variable | Function | npt.ArrayLike"

InferredDimension = -1
FreeDimension = -3
UNKNOWN_SHAPE = (-2,)
SIZE_MAX = 2**64 - 1
AUTO_SEED = SIZE_MAX - 2

#: NumPy's types by the library's codes, which files store. 0 is unknown.
DTYPES: dict[int, Any] = {0: None, 1: np.float32, 2: np.float64, 4: np.float16, 5: np.int8, 6: np.int16}
#: Those for ids and masks, which CNTK lacks. They must be asked for: its programs expect float32 of such arrays.
EXACT_TYPES = (np.int32, np.int64, np.uint8, np.bool_)
DTYPES.update(enumerate(EXACT_TYPES, start=7))
_CODES = {np.dtype(dtype): code for code, dtype in DTYPES.items() if dtype is not None}
_SPELLINGS = {"float": np.float32, int: np.float32, "double": np.float64}


def as_dtype(dtype: Any) -> Any:
    """NumPy's scalar type for a type, its name or the library's code. As in CNTK, "float" and `int` are float32."""
    if isinstance(dtype, int) and DTYPES.get(dtype):
        return DTYPES[dtype]
    try:
        spelt = _SPELLINGS.get(dtype, dtype) if isinstance(dtype, str | type) else dtype
        return DTYPES[_CODES[np.dtype(np.float32 if spelt is None else spelt)]]
    except (KeyError, TypeError):
        raise ValueError(
            f"The data type {dtype!r} is not float32, float64, float16, a signed integer, uint8 or bool."
        ) from None


def type_code(dtype: Any) -> int:
    """The library's code for a type. None is unknown."""
    return 0 if dtype is None or (isinstance(dtype, int) and dtype == 0) else _CODES[np.dtype(as_dtype(dtype))]


def is_library_type(dtype: np.dtype[Any]) -> bool:
    """Whether an array keeps these elements when nothing says what its type is to be."""
    return dtype in _CODES and dtype not in EXACT_TYPES


def as_tuple(x: Any) -> tuple[Any, ...]:
    """The items of `x`, or `x` alone if it has none."""
    # A node or a schedule can be indexed without end, but has no items.
    return tuple(x) if isinstance(x, Iterable) and not isinstance(x, str) else (x,)


def as_list(x: Any) -> list[Any]:
    """The items of a list, tuple or set; nothing for None; and anything else alone."""
    return [] if x is None else list(x) if isinstance(x, list | tuple | set | frozenset) else [x]


def as_shape(shape: ShapeLike) -> Shape:
    """A tuple of sizes."""
    return tuple(map(as_int, as_tuple(shape)))


def as_int(number: Any) -> int:
    """An int. Scripts from Python 2 pass the float that `/` now gives, so a whole one counts."""
    return int(number) if isinstance(number, float | np.floating) and number % 1 == 0 else operator.index(number)


def converted(array: Any, dtype: Any) -> Any:
    """A dense or sparse array in another type. An exact one must hold its numbers."""
    if dtype not in EXACT_TYPES:
        return array.astype(dtype)
    with np.errstate(invalid="ignore"):
        result = array.astype(dtype)
    if (result != array).sum():
        raise ValueError(f"The data has numbers that {np.dtype(dtype)} cannot hold.")
    return result


def as_contiguous(numbers: Any, dtype: Any = None) -> Array:
    """An array that the library can read where it lies."""
    return np.require(numbers, dtype, ("C_CONTIGUOUS", "ALIGNED"))


def is_sparse(data: object) -> bool:
    """Whether it is one of SciPy's sparse matrices. SciPy is slow to import, and without it there are none."""
    scipy_sparse = sys.modules.get("scipy.sparse")
    return scipy_sparse is not None and scipy_sparse.issparse(data)
