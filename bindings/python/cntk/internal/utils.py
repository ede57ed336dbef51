"""Helpers that programs and tests have come to import."""

from typing import Any

import numpy as np

from cntk._dictionary import (
    Dictionary as _py_dict_to_cntk_dict,  # noqa: N813
    to_dictionary_value as _to_cntk_dict_value,
)
from cntk._types import Array, as_dtype
from cntk.device import DeviceDescriptor
from cntk.internal.operands import get_data_type

__all__ = ["_ones_like", "_py_dict_to_cntk_dict", "_to_cntk_dict_value", "eval", "get_data_type"]


def _ones_like(batch: Any, precision: Any) -> list[Array]:
    return [np.ones_like(sample, as_dtype(precision)) for sample in batch]


def eval(
    op: Any,
    arguments: Any = None,
    precision: Any = None,
    device: DeviceDescriptor | None = None,
    backward_pass: bool = False,
    expected_backward: Any = None,
) -> tuple[dict[Any, Any], dict[Any, Any] | None]:
    """A Function's outputs and, with `backward_pass`, their sum's gradients for the keys of `expected_backward`."""
    state, outputs = op.forward(arguments, op.outputs, op.outputs if backward_pass else None, device)
    if not backward_pass:
        return outputs, None
    ones = {
        variable: _ones_like(result, variable.dtype) if isinstance(result, list) else np.ones_like(result)
        for variable, result in outputs.items()
    }
    return outputs, op.backward(state, ones, arguments if expected_backward is None else expected_backward)
