"""Function: a graph, or one node of it."""

import enum
import importlib
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from cntk import _core
from cntk._dictionary import Dictionary, SizeTWrapper, to_dictionary_value
from cntk._types import Path, as_list
from cntk._wrapper import Wrapper, wraps
from cntk.device import DeviceDescriptor, use_default_device
from cntk.internal.feeding import as_arguments, as_numpy, as_variable
from cntk.internal.operands import as_operand, is_node
from cntk.ops import _tracing as tracing
from cntk.tensor import TensorOpsMixin
from cntk.variables import Constant, Parameter, Record, TensorType, Variable

_native = _core.function


class CloneMethod(enum.Enum):
    """What `Function.clone` does with parameters: shares them, copies them, or copies them into constants."""

    share = "share"
    clone = "clone"
    freeze = "freeze"


class ModelFormat(enum.Enum):
    """The format of a model's file."""

    CNTKv2 = 0
    ONNX = 1


@wraps("BackPropState")
class BackPropState(Wrapper):
    """What `Function.forward` keeps for `Function.backward`."""


@wraps("Function")
class Function(TensorOpsMixin, Wrapper):
    """A graph of operators, or one node of it. Operators and layers return one.

    With one output it serves as that Variable, and has its attributes. Any other attribute is looked up by name in
    the graph, as in `model.hidden.W`. As a decorator, it builds the graph of a Python function:

    >>> @C.Function
    ... def squared_norm(x: C.layers.Tensor[2]):
    ...     return C.reduce_sum(x * x)
    >>> squared_norm(np.array([[3, 4]], dtype=np.float32))
    array([25.], dtype=float32)
    """

    # Once a graph has no placeholders, these no longer change.
    _settled: tuple[tuple[Variable, ...], tuple[Variable, ...]] | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._handle = tracing.trace(*args, **kwargs)._handle

    # ---- Looking ----

    @property
    def name(self) -> str:
        """The name that it was given. One that has none can be given one."""
        return _native.name(self)

    @name.setter
    def name(self, function_name: str) -> None:
        self.set_name(function_name)

    @property
    def uid(self) -> str:
        """The name under which files know it."""
        return _native.uid(self)

    @property
    def op_name(self) -> str:
        """The name of a node's operator, or of the layer that a block is."""
        return _native.op_name(self)

    @property
    def attributes(self) -> dict[str, Any]:
        """A copy of a node's settings."""
        settings = dict(_native.attributes(self))
        return settings | {key: settings[key][::-1] for key in ("autoPadding", "sharing") if key in settings}

    @property
    def custom_attributes(self) -> Dictionary:
        """Your own data, which is cloned and saved with it."""
        return _native.custom_attributes(self)

    @custom_attributes.setter
    def custom_attributes(self, values: Mapping[str, Any]) -> None:
        entries = Dictionary(values)
        _native.reset_custom_attributes(self)
        self.custom_attributes.add(entries)

    @property
    def is_composite(self) -> bool:
        """Whether it is a whole graph."""
        return _native.is_composite(self)

    @property
    def is_primitive(self) -> bool:
        """Whether it is one node."""
        return not self.is_composite

    @property
    def is_block(self) -> bool:
        """Whether it is a node that holds a graph, as most layers are."""
        return _native.is_block(self)

    @property
    def root_function(self) -> "Function":
        """A graph's last node."""
        return _native.root(self)

    @property
    def block_root(self) -> "Function":
        """The last node of a block's body."""
        return _native.block_root(self)

    @property
    def block_arguments_mapping(self) -> tuple[tuple[Variable, Variable], ...]:
        """Each placeholder of a block's body, with the variable that it stands for."""
        return tuple(_native.block_arguments(self))

    @property
    def inputs(self) -> tuple[Variable, ...]:
        """A node's operands, or all the leaves of a graph."""
        return tuple(_native.inputs(self, True))

    @property
    def arguments(self) -> tuple[Variable, ...]:
        """The inputs that are not stored, from left to right."""
        return self._ends()[0]

    @property
    def signature(self) -> tuple[Variable, ...]:
        """The arguments that a call gives: all but those of the enclosing Functions that are being defined."""
        return tracing.own_arguments(self.arguments)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """What a learner can change."""
        return tuple(_native.parameters(self))

    @property
    def constants(self) -> tuple[Constant, ...]:
        """The other stored values."""
        return tuple(_native.constants(self))

    @property
    def placeholders(self) -> tuple[Variable, ...]:
        """What is still to be replaced."""
        return tuple(_native.placeholders(self))

    @property
    def outputs(self) -> tuple[Variable, ...]:
        """What it computes."""
        return self._settled[1] if self._settled else tuple(_native.outputs(self))

    @property
    def output(self) -> Variable:
        """The only output."""
        return _native.output(self)

    @property
    def type(self) -> TensorType:
        """The type of the only output."""
        return self.output._type

    def _ends(self) -> tuple[tuple[Variable, ...], tuple[Variable, ...]]:
        if self._settled:
            return self._settled
        arguments = tuple(_native.arguments(self, True))
        if all(argument.is_input for argument in arguments) and self.is_composite:
            self._settled = arguments, self.outputs
        return self._settled or (arguments, ())

    def _ready(self) -> Self:
        """Comes before it enters a graph."""
        return self

    def find_by_name(self, name: str, depth: int = 0) -> Any:
        """The node or variable of that name, or None. The search goes `depth` blocks deep, or all the way for -1."""
        return _graph().find_by_name(self, name, depth)

    def find_all_with_name(self, name: str, depth: int = 0) -> list[Any]:
        """All the nodes and variables of that name."""
        return _graph().find_all_with_name(self, name, depth)

    def __getattr__(self, name: str) -> Any:
        if "_handle" in vars(self) and not hasattr(type(self), name):
            if name == "_type" or (not name.startswith("_") and hasattr(Variable, name)):
                if len(outputs := self.outputs) != 1:
                    raise AttributeError(f"A Function with {len(outputs)} outputs has no '{name}'. Pick an output.")
                return getattr(outputs[0], name)
            if not name.startswith("_") and (found := self._member(name)) is not None:
                return found
            if len(outputs := self.outputs) == 1 and not name.startswith("_") and hasattr(outputs[0], name):
                return getattr(outputs[0], name)
        return object.__getattribute__(self, name)

    def _member(self, name: str) -> Any:
        # A layer shows what is inside it.
        return self.block_root.find_by_name(name) if self.is_block else self.find_by_name(name)

    def __getitem__(self, arg: Any) -> Any:
        """One of several outputs, or a part of the only one."""
        outputs = self.outputs
        return outputs[arg] if len(outputs) > 1 else super().__getitem__(arg)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Function):
            return _native.identity(self) == _native.identity(other)
        return self.outputs == (other,) if isinstance(other, Variable) else NotImplemented

    def __hash__(self) -> int:
        return _native.identity(self)

    def _title(self) -> str:
        return f"Composite({self.root_function.op_name})" if self.is_composite else self.op_name

    def as_string(self) -> str:
        """The same as `repr`."""
        return f"{self._title()}: {', '.join(map(repr, self.arguments))} -> {', '.join(map(repr, self.outputs))}"

    __repr__ = as_string

    def __str__(self) -> str:
        root = self.root_function
        is_one_node = not self.is_composite or not any(operand.is_output for operand in root.inputs)
        arguments = ", ".join(f"{arg.name}: {arg._type}" if arg.name else str(arg._type) for arg in self.signature)
        types = [str(output._type) for output in self.outputs]
        result = types[0] if len(types) == 1 else f"Tuple[{', '.join(types)}]"
        label = f"{self.name}: " if self.name else ""
        return f"{label}{root.op_name if is_one_node else 'Composite'}({arguments}) -> {result}"

    def _repr_svg_(self) -> str | None:
        """The picture that Jupyter shows."""
        from cntk.logging._drawing import svg_for_notebook

        return svg_for_notebook(self)

    # ---- Composing ----

    def argument_map(self, *args: Any, **kwargs: Any) -> dict[Variable, Any]:
        """Matches the arguments of a call with the `signature`, by position and by name."""
        signature = self.signature
        if len(args) + len(kwargs) != len(signature):
            raise TypeError(f"{self} takes {len(signature)} arguments, but got {len(args) + len(kwargs)}.")
        return tracing.bind(signature, args, kwargs)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """On variables, gives a copy of the graph that reads those and shares the parameters. On data, evaluates it.

        >>> layer = C.layers.Dense(3)
        >>> layer(C.input_variable(5)).W.shape
        (5, 3)
        """
        given = self.argument_map(*args, **kwargs)
        if not any(map(is_node, given.values())):
            results = self._run(given, self.outputs, (), None, True)[1]
            return results[0] if len(results) == 1 else tuple(results)
        for argument, value in given.items():
            if not is_node(value):
                raise TypeError(f"The argument {argument} is data, but others are variables. Make it a constant.")
        # What an enclosing definition has lent stays as it is.
        kept = {argument: argument for argument in self.arguments}
        return Function.clone(self, CloneMethod.share, kept | given)

    def __rshift__(self, other: Any) -> "Function":
        """`f >> g` applies f, and then g to its outputs. A tuple of functions applies its members side by side."""
        outputs: Sequence[Any] = self.outputs
        if not isinstance(other, tuple):
            return tracing.as_function(other(*outputs))
        if len(outputs) not in (1, len(other)):
            raise TypeError(f"{len(other)} functions side by side cannot take {len(outputs)} outputs.")
        operands = outputs if len(outputs) > 1 else [outputs[0]] * len(other)
        return tracing.as_function(tuple(x if f is None else f(x) for f, x in zip(other, operands, strict=True)))

    def __lshift__(self, other: Any) -> "Function":
        """`f << g` applies g, and then f."""
        return tracing.trace(other) >> self

    def clone(self, method: CloneMethod | str, substitutions: Mapping[Any, Any] | None = None) -> "Function":
        """A copy of the graph. Its inputs are new unless they are substituted; substituting a node cuts it there.

        >>> model = C.layers.Dense(3)(C.input_variable(5))
        >>> model.clone("freeze").parameters
        ()
        """
        if not isinstance(substitutions, Mapping | None):
            raise TypeError(f"The substitutions must be a dictionary, not a {type(substitutions).__name__}.")
        code = list(CloneMethod).index(CloneMethod(method))
        return _native.clone(self, code, _variable_map(substitutions or {}))

    def clone_flattened(self, method: CloneMethod | str = CloneMethod.share) -> "Function":
        """A copy in which each block has given way to its body."""
        return _native.clone_flattened(self, list(CloneMethod).index(CloneMethod(method)))

    def replace_placeholders(self, substitutions: Mapping[Any, Any]) -> Self:
        """Fills placeholders in place. A substitute may depend on the graph itself through `past_value`."""
        if not isinstance(substitutions, Mapping):
            raise TypeError(f"The substitutions must be a dictionary, not a {type(substitutions).__name__}.")
        _native.replace_placeholders(self, _variable_map(substitutions))
        return self

    def replace_placeholder(self, substitution: Any) -> Self:
        """The same, for a graph with exactly one."""
        _native.replace_placeholder(self, as_operand(substitution))
        return self

    def update_signature(self, *arg_types: Any, **kwarg_types: Any) -> None:
        """Makes placeholders into inputs of the given types or shapes, in place. None leaves one as it is."""
        types = self.argument_map(*arg_types, **kwarg_types)
        inputs = {old: tracing.input_of(kind, old.name) for old, kind in types.items() if kind is not None}
        self.replace_placeholders(inputs)

    def declare_args(self, *arg_types: Any) -> None:
        """The same, by position only."""
        self.update_signature(*arg_types)

    @staticmethod
    def with_signature(*args: Any, **kwargs: Any) -> Callable[[Callable[..., Any]], "Function"]:
        """`@Function` and `@Signature` in one."""
        return lambda f: Function(tracing.Signature(*args, **kwargs)(f))

    def set_name(self, name: str) -> None:
        """Names a Function that has no name yet."""
        _native.set_name(self, name)

    def set_attribute(self, name: str, value: Any) -> None:
        """Sets a node's `dropoutRate` or `rngSeed`."""
        is_seed = name == "rngSeed" and isinstance(value, int | np.integer)
        _native.set_attribute(self, name, to_dictionary_value(SizeTWrapper(int(value)) if is_seed else value))

    # ---- Running ----

    def _run(
        self,
        arguments: Any,
        outputs: Sequence[Any],
        retained: Sequence[Variable],
        device: DeviceDescriptor | None,
        to_numpy: bool,
    ) -> tuple[BackPropState | None, list[Any]]:
        device = device or use_default_device()
        given = as_arguments(arguments, lambda: self.arguments, device)
        state, results = _native.forward(self, given, list(map(as_variable, outputs)), retained, device, bool(to_numpy))
        return state, list(map(as_numpy, results, outputs)) if to_numpy else results

    def eval(
        self, arguments: Any = None, outputs: Any = None, device: DeviceDescriptor | None = None, as_numpy: bool = True
    ) -> Any:
        """Computes the outputs, in inference mode. Any number of threads may do so at once.

        `arguments` is a dictionary from inputs, or their names, to data; or the data alone, if there is one input; or
        either of those in a tuple with `seq_starts`. Data is an array (batch, sample...), a list with an array or a CSR
        matrix for each sequence, a Value or a MinibatchData.

        The result is an array, or a list of arrays if it has a sequence axis. Several come in a dictionary.

        >>> x = C.input_variable(2)
        >>> (x * 2).eval({x: np.array([[1, 2], [3, 4]], dtype=np.float32)})
        array([[2., 4.],
               [6., 8.]], dtype=float32)
        """
        keys = (self._ends()[1] or self.outputs) if outputs is None else _nodes(outputs)
        results = self._run(arguments, keys, (), device, as_numpy)[1]
        return results[0] if len(results) == 1 else _unwrapped(dict(zip(keys, results, strict=True)))

    evaluate = eval

    def forward(
        self,
        arguments: Any,
        outputs: Any = None,
        keep_for_backward: Any = None,
        device: DeviceDescriptor | None = None,
        as_numpy: bool = True,
    ) -> tuple[BackPropState | None, dict[Any, Any]]:
        """Like `eval`, but gives a state and a dictionary. Outputs to `keep_for_backward` select training mode."""
        keys = self.outputs if outputs is None else _nodes(outputs)
        retained = [as_variable(node) for node in _nodes(keep_for_backward)]
        state, results = self._run(arguments, keys, retained, device, as_numpy)
        return state, dict(zip(keys, results, strict=True))

    def backward(
        self, state: BackPropState, root_gradients: Any, variables: Iterable[Any], as_numpy: bool = True
    ) -> dict[Any, Any]:
        """The gradients for `variables`, summed over the minibatch, from those of the outputs that `forward` kept."""
        if not isinstance(state, BackPropState):
            raise ValueError("backward needs the state from a forward that was given keep_for_backward.")
        keys = _nodes(variables)
        roots = as_arguments(root_gradients, lambda: self.outputs, use_default_device())
        results = _native.backward(self, state, roots, [as_variable(key) for key in keys], bool(as_numpy))
        return _by_key(keys, results, as_numpy)

    def grad(
        self,
        at: Any,
        wrt: Any = None,
        outputs: Any = None,
        device: DeviceDescriptor | None = None,
        as_numpy: bool = True,
        grad_root: Any = None,
    ) -> Any:
        """The gradient of the output's sum, or of `grad_root`'s, for `wrt`: by default, the inputs that need one.

        Several come in a dictionary. With `outputs`, their values follow in a tuple.

        >>> x = C.input_variable(2, needs_gradient=True)
        >>> C.square(x).grad({x: [[1, 3]]})
        array([[2., 6.]], dtype=float32)
        """
        device = device or use_default_device()
        keys = [argument for argument in self.arguments if argument.needs_gradient] if wrt is None else _nodes(wrt)
        if not keys:
            raise ValueError("No input needs a gradient. Pass needs_gradient=True for one, or name parameters in wrt.")
        shown = _nodes(outputs)
        given = as_arguments(at, lambda: self.arguments, device)
        root = self.output if grad_root is None else as_variable(grad_root)
        leaves, fetched = ([as_variable(node) for node in nodes] for nodes in (keys, shown))
        gradients, values = _native.gradients(self, given, root, leaves, fetched, device, bool(as_numpy))
        result = _unwrapped(_by_key(keys, gradients, as_numpy))
        return result if outputs is None else (result, _unwrapped(_by_key(shown, values, as_numpy)))

    def train(
        self,
        minibatch_source: Any,
        minibatch_size: Any = 32,
        streams: Any = None,
        model_inputs_to_streams: Any = None,
        parameter_learners: Any = [],
        callbacks: Any = [],
        progress_frequency: Any = None,
        max_epochs: int | None = None,
        epoch_size: int | None = None,
        max_samples: int | None = None,
    ) -> Record:
        """Trains a criterion: a Function whose outputs are the loss and perhaps a metric.

        The data is a tuple with an array for each argument, or a source with `streams` in the arguments' order.
        `callbacks` are progress writers, and a CheckpointConfig, CrossValidationConfig or TestConfig. Without a writer,
        a terminal shows a progress bar. The result has `updates`, `epoch_summaries` and perhaps a `test_summary`.

        >>> x, y = C.input_variable(1), C.input_variable(1)
        >>> loss = C.squared_error(C.layers.Dense(1)(x), y)
        >>> data = np.linspace(-1, 1, 64, dtype=np.float32)[:, None]
        >>> done = loss.train((data, 2 * data), parameter_learners=[C.sgd(loss.parameters, 0.3)], max_epochs=30)
        >>> done.epoch_summaries[-1].loss < 1e-4
        True
        """
        from cntk.train import _criteria as criteria

        feed = criteria.feed_for(self, minibatch_source, streams, model_inputs_to_streams)
        length = criteria.Length(max_epochs, epoch_size, max_samples, progress_frequency)
        return criteria.train(self, feed, minibatch_size, as_list(parameter_learners), as_list(callbacks), length)

    def test(
        self,
        minibatch_source: Any,
        minibatch_size: int = 32,
        streams: Any = None,
        model_inputs_to_streams: Any = None,
        callbacks: Any = None,
    ) -> Record:
        """The mean `metric` of a criterion's last output over one sweep of the data, and the number of `samples`."""
        from cntk.train import _criteria as criteria

        feed = criteria.feed_for(self, minibatch_source, streams, model_inputs_to_streams)
        return criteria.test(self, feed, minibatch_size, as_list(callbacks))

    def print_node_timing(self) -> None:
        """Prints the kernels' times since `debugging.set_node_timing`."""
        print(_core.settings.take_kernel_times(), end="", file=sys.stderr)

    # ---- Storing ----

    def save(
        self,
        filename: Path,
        format: ModelFormat = ModelFormat.CNTKv2,
        use_external_files_to_store_parameters: bool = False,
    ) -> None:
        """Writes the graph and its values. The file is replaced whole or not at all."""
        external = bool(use_external_files_to_store_parameters)
        _native.save(self, os.fspath(filename), ModelFormat(format).value, external)

    def restore(self, filename: Path) -> None:
        """Reloads the stored values in place, from a model with the same leaves and outputs."""
        _native.restore(self, os.fspath(filename))

    restore_from_checkpoint = restore

    def serialize(self) -> Any:
        """The whole model, as a Dictionary."""
        return _native.serialize(self)

    @staticmethod
    def load(
        model: Path | bytes, device: DeviceDescriptor | None = None, format: ModelFormat = ModelFormat.CNTKv2
    ) -> "Function":
        """Reads a model from a file, or from its bytes. The classes of its UserFunctions must be imported already."""
        device = device or use_default_device()
        if isinstance(model, bytes | bytearray | memoryview):
            return _native.from_bytes(bytes(model), device)
        if not os.path.exists(model):  # noqa: PTH110
            raise ValueError(f"There is no model file '{os.fspath(model)}'.")
        return _native.load(os.fspath(model), device, ModelFormat(format).value)

    def __reduce__(self) -> tuple[Any, ...]:
        from cntk.ops._user_function import modules_of_user_functions

        graph = _core.ops.as_composite(self, self.name)
        attributes = {key: value for key, value in vars(self).items() if key not in ("_handle", "_settled")}
        state = attributes if type(self) is Function else None
        return _unpickled, (_native.to_bytes(graph), modules_of_user_functions(graph)), state

    def __copy__(self) -> Self:
        return self

    @staticmethod
    def register_udf_deserialize_callback(op_name: str, callback: Callable[..., "Function"]) -> None:
        """Has `load` call `callback(inputs, name, state)` for each UserFunction of that `op_name`."""
        from cntk.ops._user_function import register_callback

        register_callback(op_name, callback)

    @staticmethod
    def register_native_user_function(op_id: str, module_name: str, factory_method_name: str) -> None:
        """Names a factory of C++ Functions in a shared library."""
        _native.register_native(op_id, module_name, factory_method_name)

    @staticmethod
    def native_user_function(
        op_id: str,
        operands: Sequence[Any],
        attributes: Mapping[str, Any] | None = None,
        user_function_instance_name: str = "",
    ) -> "Function":
        """A node from such a factory."""
        variables = [as_operand(operand) for operand in operands]
        return _native.native(op_id, variables, Dictionary(attributes), user_function_instance_name)


def _graph() -> Any:
    return importlib.import_module("cntk.logging.graph")


def _nodes(given: Any) -> list[Any]:
    """Variables and Functions, from one or from any collection."""
    return [] if given is None else [given] if is_node(given) else list(given)


def _variable_map(substitutions: Mapping[Any, Any]) -> dict[Variable, Variable]:
    if any(node is None for pair in substitutions.items() for node in pair):
        raise AttributeError(f"A substitution has None, as when find_by_name finds nothing: {substitutions}.")
    return {
        as_variable(old): as_variable(new._ready() if isinstance(new, Function) else new)
        for old, new in substitutions.items()
    }


def _by_key(keys: Sequence[Any], results: list[Any], to_numpy: bool) -> dict[Any, Any]:
    return {key: as_numpy(result, key) if to_numpy else result for key, result in zip(keys, results, strict=True)}


def _unwrapped(results: dict[Any, Any]) -> Any:
    return next(iter(results.values())) if len(results) == 1 else results


def _unpickled(model: bytes, modules: list[str]) -> Function:
    # Unlike a model's file, a pickle is trusted to name what to import.
    for module in modules:
        importlib.import_module(module)
    return Function.load(model)


def BlockFunction(op_name: str, name: str) -> Callable[[Callable[..., Any]], Function]:
    """Like `@Function`, but the graph becomes one node, as a layer does."""
    return lambda f: tracing.trace(f, make_block=True, op_name=op_name, name=name)


load_model = Function.load
native_user_function = Function.native_user_function
register_native_user_function = Function.register_native_user_function

# It derives from Function, and programs import it from here.
from cntk.ops._user_function import UserFunction as UserFunction  # noqa: E402
