"""Conversions between Python's forms and the library's."""

from cntk.internal import sanitize, swig_helper, utils
from cntk.internal.feeding import as_numpy as _value_as_sequence_or_array
from cntk.internal.sanitize import *
from cntk.internal.swig_helper import map_if_possible, typemap

__all__ = [*sanitize.__all__, "_value_as_sequence_or_array", "map_if_possible", "swig_helper", "typemap", "utils"]
