"""Nodes that are written in Python."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

from cntk import _arrays, _core
from cntk._dictionary import Dictionary
from cntk.core import Value
from cntk.device import DeviceDescriptor, cpu
from cntk.internal.feeding import as_numpy, as_variable
from cntk.internal.operands import as_operand
from cntk.ops.functions import Function
from cntk.variables import Variable

_STATE_VERSION = 1
_callbacks: dict[str, Callable[..., Function]] = {}
_inferring = threading.local()


class UserFunction(Function):
    """The base of an operator of your own. Wrap an instance in `user_function` to use it.

    With one output, `forward(argument, device, outputs_to_retain)` returns a state and the result. With several it
    takes a dictionary `outputs` second, fills that, and returns the state, which is any object. With one input,
    `backward(state, root_gradients)` returns its gradient; with several it fills a third argument, `variables`.

    Data is NumPy's unless `as_numpy` is false. To be saved, a subclass needs `serialize` and `deserialize`.

    >>> class Double(C.ops.functions.UserFunction):
    ...     def infer_outputs(self):
    ...         x = self.inputs[0]
    ...         return [C.output_variable(x.shape, x.dtype, x.dynamic_axes)]
    ...
    ...     def forward(self, argument, device=None, outputs_to_retain=None):
    ...         return None, 2 * argument
    ...
    ...     def backward(self, state, root_gradients):
    ...         return 2 * root_gradients
    >>> C.user_function(Double([C.input_variable(1)])).eval([[4]])
    array([[8.]], dtype=float32)
    """

    def __init__(
        self, inputs: Sequence[Any], as_numpy: bool = True, attributes: Mapping[str, Any] | None = None, name: str = ""
    ) -> None:
        self.as_numpy = as_numpy
        operands = [as_operand(operand) for operand in inputs]
        self._handle = _core.user_function.new_handle(self, operands, Dictionary(attributes), name or "")

    # ---- For subclasses ----

    def infer_outputs(self) -> Sequence[Variable]:
        """Returns an `output_variable` for each output. It is called again whenever the inputs' shapes change."""
        raise NotImplementedError(f"{type(self).__name__} must define infer_outputs.")

    def clone(self, cloned_inputs: Sequence[Variable]) -> Function:  # type: ignore[override]
        """A copy of itself on other inputs. By default the constructor is called with them."""
        return type(self)(*cloned_inputs)  # type: ignore[arg-type]

    def serialize(self) -> Mapping[str, Any]:
        """What `deserialize` needs: numbers, strings, arrays, and lists and dictionaries of those."""
        return {}

    @staticmethod
    def deserialize(inputs: Sequence[Variable], name: str, state: dict[str, Any]) -> Function:
        """Rebuilds an instance as a model is loaded."""
        raise NotImplementedError("A UserFunction must define the static method deserialize to be loaded.")

    @property
    def op_name(self) -> str:
        """The name under which a model's file and `register_udf_deserialize_callback` know it."""
        return "UserFunction"

    # ---- Keeping the collector informed ----
    # A variable keeps its graph alive from C++, where the collector cannot see. So those that a subclass may store keep
    # this object instead, whose node keeps them.

    def _through_self(self, variable: Variable) -> Variable:
        if not variable.is_output:
            return variable
        unowned = _core.user_function.unowned(variable)
        unowned._kept_by = self
        return unowned

    @property
    def inputs(self) -> tuple[Variable, ...]:
        """Its operands."""
        return tuple(map(self._through_self, super().inputs))

    @property
    def outputs(self) -> tuple[Variable, ...]:
        """What it computes."""
        return tuple(map(self._through_self, super().outputs))

    @property
    def output(self) -> Variable:
        """The only output."""
        return self._through_self(super().output)

    def _ready(self) -> Self:
        if "_handle" not in vars(self):
            raise TypeError(f"{type(self).__name__}.__init__ must call that of UserFunction.")
        operands = self.inputs
        for key, value in list(vars(self).items()):
            if type(value) is Variable and value.is_output and value in operands:
                vars(self)[key] = self._through_self(value)
        return self

    # ---- What the extension calls ----

    def _infer_outputs(self) -> list[Variable]:
        if getattr(_inferring, "node", None) is self:
            raise RuntimeError(f"{type(self).__name__}.infer_outputs cannot use the outputs that it is to define.")
        outer, _inferring.node = getattr(_inferring, "node", None), self
        try:
            return [as_variable(output) for output in self.infer_outputs()]
        finally:
            _inferring.node = outer

    def _clone(self, operands: list[Variable]) -> Function:
        copy = self.clone(operands)
        if not isinstance(copy, Function):
            raise TypeError(f"{type(self).__name__}.clone must return a Function, not a {type(copy).__name__}.")
        if not copy.name and self.name:
            copy.set_name(self.name)
        return copy._ready()

    def _given(self, value: Value, variable: Variable) -> Any:
        return as_numpy(value, variable) if self.as_numpy else _arrays.with_methods(_arrays.Value, value)

    def _forward(self, values: list[Value], device: DeviceDescriptor, is_training: bool) -> tuple[Any, list[Value]]:
        given = tuple(map(self._given, values, self.inputs))
        arguments = given[0] if len(given) == 1 else given
        outputs = self.outputs
        retained = list(outputs) if is_training else []
        results: dict[Variable, Any] = dict.fromkeys(outputs)
        forward: Any = self.forward
        if type(self).forward is Function.forward:
            raise NotImplementedError(f"{type(self).__name__} must define forward.")
        if len(outputs) == 1:
            state, results[outputs[0]] = forward(arguments, device, retained)
        else:
            state = forward(arguments, results, device, retained)
        if missing := [output for output in outputs if results[output] is None]:
            raise ValueError(f"{type(self).__name__}.forward gave no result for {missing[0]}.")
        return state, [Value.create(output, results[output], device=device) for output in outputs]

    def _backward(self, state: Any, values: list[Value], wanted: list[int]) -> list[tuple[int, Value]]:
        if type(self).backward is Function.backward:
            raise NotImplementedError(f"{type(self).__name__} must define backward.")
        inputs, outputs = self.inputs, self.outputs
        roots = dict(zip(outputs, map(self._given, values, outputs), strict=True))
        root_gradients = roots[outputs[0]] if len(outputs) == 1 else roots
        gradients: dict[Variable, Any] = dict.fromkeys(inputs[index] for index in wanted)
        backward: Any = self.backward
        if len(inputs) == 1:
            gradients[inputs[0]] = backward(state, root_gradients)
        else:
            backward(state, root_gradients, gradients)
        given = [index for index in wanted if gradients[inputs[index]] is not None]
        return [(index, Value.create(inputs[index], gradients[inputs[index]], device=cpu())) for index in given]

    def _stored_state(self) -> Dictionary:
        origin = {"class": type(self).__name__, "module": type(self).__module__, "op_name": self.op_name}
        return Dictionary({**origin, "state": self.serialize() or {}, "version": _STATE_VERSION})


def _subclasses(cls: type[UserFunction]) -> Iterator[type[UserFunction]]:
    for subclass in cls.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


def _class_named(module: str, name: str) -> type[UserFunction]:
    """Only a subclass that exists already is found: a file's text is neither imported nor run."""
    named = [cls for cls in _subclasses(UserFunction) if cls.__name__ == name]
    # A script's classes are in `__main__` for itself, and in its own module for others.
    found = [cls for cls in named if cls.__module__ == module] or named
    if len({cls.__module__ for cls in found}) != 1:
        raise ValueError(
            f"The model needs the UserFunction {name!r} of the module {module!r}. Import that before loading it, "
            "or call Function.register_udf_deserialize_callback."
        )
    return found[-1]


def _rebuilt(callback: Callable[..., Function], inputs: list[Variable], name: str, state: dict[str, Any]) -> Function:
    function = callback(inputs, name, state)
    if not isinstance(function, Function):
        raise TypeError(f"{callback!r} must return a Function, not a {type(function).__name__}.")
    return function._ready()


def _rebuild(inputs: list[Variable], name: str, stored: Dictionary) -> Function:
    cls = _class_named(*(dict(stored).get(key, "") for key in ("module", "class")))
    return _rebuilt(cls.deserialize, inputs, name, stored["state"])


def register_callback(op_name: str, callback: Callable[..., Function]) -> None:
    """See `Function.register_udf_deserialize_callback`."""
    if op_name in _callbacks:
        raise ValueError(f"A callback for '{op_name}' is registered already.")
    _callbacks[op_name] = callback
    _core.user_function.rebuild_native_with(
        op_name, lambda inputs, name, state: _rebuilt(callback, inputs, name, dict(state))
    )


def modules_of_user_functions(graph: Function) -> list[str]:
    """The modules that must be imported to load the graph."""
    return sorted({type(node).__module__ for node in _core.user_function.within(graph)})


_core.user_function.rebuild_with(_rebuild)
