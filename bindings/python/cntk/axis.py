"""Axes."""

from typing import Any

from cntk import _core
from cntk._types import AxisLike, as_int
from cntk._wrapper import Wrapper, wraps

__all__ = ["Axis"]


@wraps("Axis")
class Axis(Wrapper):
    """A static axis, given by its index, or a dynamic one, given by its name and whether it is ordered.

    Inputs that share a sequence axis must have equal lengths, so give each kind of sequence its own.

    >>> question = C.sequence.input_variable(10, sequence_axis=C.Axis("question"))
    >>> question.dynamic_axes
    (Axis('defaultBatchAxis'), Axis('question'))
    """

    def __init__(self, *args: Any) -> None:
        if args and isinstance(args[0], Axis):
            self._handle = args[0]._handle
        elif args and not isinstance(args[0], str):
            self._handle = _core.axis.static(as_int(*args))._handle
        else:
            self._handle = _core.axis.dynamic(args[0] if args else "", bool(args[1]) if args[1:] else True)._handle

    @property
    def name(self) -> str:
        """Dynamic axes with one name are the same axis."""
        return _core.axis.name(self)

    @property
    def is_static_axis(self) -> bool:
        """Whether it is a position in a shape."""
        return _core.axis.is_static(self)

    @property
    def is_ordered(self) -> bool:
        """False for a batch axis."""
        return _core.axis.is_ordered(self)

    @property
    def is_sequence_axis(self) -> bool:
        """Whether it is dynamic and ordered."""
        return self.is_dynamic_axis() and self.is_ordered

    @property
    def is_batch_axis(self) -> bool:
        """Whether it is dynamic and not ordered."""
        return self.is_dynamic_axis() and not self.is_ordered

    def is_dynamic_axis(self) -> bool:
        """Whether each minibatch gives its length."""
        return _core.axis.is_dynamic(self)

    def static_axis_index(self, checked: bool = True) -> int:
        """The index. If `checked`, a dynamic axis raises ValueError."""
        return _core.axis.index(self, bool(checked))

    @staticmethod
    def default_batch_axis() -> "Axis":
        """The batch axis."""
        return _core.axis.batch()

    @staticmethod
    def default_dynamic_axis() -> "Axis":
        """The sequence axis of an input that names none."""
        return _core.axis.sequence()

    @staticmethod
    def operand_sequence_axis() -> "Axis":
        """Stands for whichever sequence axis an operand has."""
        return _core.axis.operand_sequence()

    @staticmethod
    def default_input_variable_dynamic_axes() -> tuple["Axis", ...]:
        """The batch axis, and the default sequence axis."""
        return Axis.default_batch_axis(), Axis.default_dynamic_axis()

    @staticmethod
    def unknown_dynamic_axes() -> tuple["Axis", ...]:
        """The dynamic axes of a variable while they are still to be inferred."""
        return tuple(_core.axis.unknown())

    @staticmethod
    def all_static_axes() -> "Axis":
        """All the axes of a sample together."""
        return _core.axis.all_static()

    @staticmethod
    def all_axes() -> "Axis":
        """The static and the dynamic axes together."""
        return _core.axis.all()

    @staticmethod
    def new_leading_axis() -> "Axis":
        """A new static axis in front of the others, as `splice` can make."""
        return _core.axis.end_static()

    end_static_axis = new_leading_axis

    @staticmethod
    def new_unique_dynamic_axis(name: str) -> "Axis":
        """A sequence axis that equals no other."""
        return _core.axis.unique(name, True)

    def as_string(self) -> str:
        """The same as `repr`."""
        return f"Axis('{self.name}')"

    __repr__ = as_string

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Axis) and _core.axis.equal(self, other)

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return Axis, ((self.name, self.is_ordered) if self.is_dynamic_axis() else (self.static_axis_index(False),))


def library_axis(axis: "AxisLike | None") -> Axis:
    """The axis as C++ numbers it, from the other end. None means all static axes."""
    if axis is None:
        return Axis.all_static_axes()
    if not isinstance(axis, Axis):
        return Axis(-1 - as_int(axis))
    is_numbered = axis.is_static_axis and axis != Axis.new_leading_axis()
    return Axis(-1 - axis.static_axis_index()) if is_numbered else axis


def library_axes(axes: Any) -> list[Axis]:
    """The same for one axis or several."""
    return [library_axis(axis) for axis in (axes if isinstance(axes, list | tuple | range) else [axes])]


def library_dynamic_axes(axes: Any) -> tuple[Axis, ...]:
    """Dynamic axes in C++'s order, with the batch axis last."""
    listed = tuple(axes) if isinstance(axes, list | tuple) else (axes,)
    if not all(isinstance(axis, Axis) for axis in listed):
        raise TypeError(f"Dynamic axes must be Axis objects, not {axes!r}.")
    return listed[::-1]
