"""From what programs pass to an operator to variables."""

from typing import Any

import numpy as np

from cntk import _core
from cntk._types import EXACT_TYPES, Operand, as_dtype, is_library_type, is_sparse
from cntk.default_options import default_override_or, get_default_override
from cntk.variables import Constant, Variable


def is_node(x: object) -> bool:
    """Whether it is a Variable or a Function."""
    return isinstance(x, Variable) or isinstance(getattr(x, "_handle", None), _core.handles.Function)


def get_data_type(*args: Any) -> Any:
    """The type of the first operand that is a node and knows its own. Failing that, the widest of the arrays.

    Exact types do not count, since such an operand may be a condition or an index beside real numbers.
    """
    of_numbers = set()
    for arg in args:
        if not is_node(arg):
            is_array = isinstance(arg, np.ndarray | np.generic) or is_sparse(arg)
            of_numbers.add(arg.dtype.type if is_array and is_library_type(arg.dtype) else np.float32)
        elif (dtype := as_operand(arg).dtype) is not None and dtype not in EXACT_TYPES:
            return dtype
    return next(
        (dtype for dtype in (np.float64, np.float32, np.float16, np.int16, np.int8) if dtype in of_numbers), None
    )


def as_operand(arg: Operand, fallback_dtype: Any = np.float32, reshape: Any = None) -> Variable:
    """A node's variable, or a constant of `fallback_dtype` for numbers."""
    if isinstance(arg, Variable):
        return arg
    if is_node(arg):
        return _core.function.output(arg._ready())  # type: ignore[union-attr]
    if arg is None or isinstance(arg, str) or callable(arg) or (isinstance(arg, list) and not arg):
        raise (ValueError if isinstance(arg, list) else TypeError)(f"{arg!r} is not a Variable, a Function or numbers.")
    numbers = arg if reshape is None else np.reshape(arg, reshape)
    return Constant(numbers, dtype=as_dtype(fallback_dtype))


def as_operands(*args: Operand) -> list[Variable]:
    """The same for the operands of one operator, whose numbers take the type of the others."""
    if all(map(is_node, args)):
        return [as_operand(arg) for arg in args]
    dtype = get_data_type(*args)
    if all(arg.dtype is None for arg in args if is_node(arg)) and dtype == np.float32:  # type: ignore[union-attr]
        # Inside a layer, the other operands have no type yet.
        dtype = get_default_override(None, dtype=default_override_or(dtype))
    elif any(is_node(arg) and as_operand(arg).dtype in EXACT_TYPES for arg in args):
        return [as_operand(arg, dtype if is_node(arg) or _fits_float32(arg) else np.float64) for arg in args]
    return [as_operand(arg, dtype) for arg in args]


def _fits_float32(numbers: Any) -> bool:
    array = np.asarray(numbers)
    return array.dtype.kind not in "iu" or bool((array.astype(np.float32) == array).all())


def flattened(operands: tuple[Any, ...]) -> list[Any]:
    """Operands that were given one by one, or as one list."""
    return list(operands[0]) if len(operands) == 1 and isinstance(operands[0], list | tuple) else list(operands)


def only_keywords(function: str, given: dict[str, Any], **defaults: Any) -> list[Any]:
    """The values of the keywords that follow `*operands`."""
    if unknown := given.keys() - defaults.keys():
        raise TypeError(f"{function}() got an unexpected keyword argument '{min(unknown)}'")
    return [given.get(key, default) for key, default in defaults.items()]
