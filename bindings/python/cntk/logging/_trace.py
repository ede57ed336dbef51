"""How much the library says on standard error."""

from cntk import _core
from cntk.device import NumberedEnum

__all__ = ["TraceLevel", "get_trace_level", "set_trace_level"]


class TraceLevel(NumberedEnum):
    """The least grave messages that are shown."""

    Error = 0
    Warning = 1
    Info = 2


def get_trace_level() -> int:
    """The number of the present TraceLevel."""
    return _core.settings.trace_level()


def set_trace_level(value: TraceLevel | int) -> None:
    """Sets it."""
    _core.settings.set_trace_level(TraceLevel(value).value)
