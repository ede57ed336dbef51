"""Layers that are made of other layers."""

import functools
import inspect
import operator
from collections.abc import Callable, Iterable
from typing import Any

from cntk.layers.blocks import _inject_name, identity
from cntk.ops import Function
from cntk.ops._tracing import parameter_names
from cntk.variables import Variable

__all__ = ["For", "ResNetBlock", "Sequential", "SequentialClique", "identity"]


def Sequential(layers: Any, name: str = "") -> Any:
    """Applies a list of layers, or other functions, one after another. A tuple in it applies its members side by side.

    >>> model = C.layers.Sequential([C.layers.Dense(8), C.relu, C.layers.Dense(2, name="scores")])
    >>> model(C.input_variable(4)).scores.W.shape
    (8, 2)
    """
    if not isinstance(layers, list):
        return layers
    stages = [Sequential(layer) for layer in layers]
    # A first stage with several arguments keeps them.
    takes_several = bool(stages) and isinstance(stages[0], Function) and len(stages[0].signature) > 1
    return _inject_name(functools.reduce(operator.rshift, stages if takes_several else [identity, *stages]), name)


def For(what_range: Iterable[Any], constructor: Callable[..., Any], name: str = "") -> Function:
    """`Sequential` of what `constructor` returns for each item. It may take the item, or nothing.

    >>> len(C.layers.For(range(3), lambda: C.layers.Dense(8)).parameters)
    6
    """
    if not (inspect.isroutine(constructor) or isinstance(constructor, functools.partial)):
        raise ValueError("For takes a Python function that makes a layer, such as `lambda: Dense(8)`, not the layer.")
    takes_item = bool(parameter_names(constructor))
    return Sequential([constructor(item) if takes_item else constructor() for item in what_range], name)


def ResNetBlock(f: Callable[[Any], Any], name: str = "") -> Function:
    """f(x) + x."""
    return _inject_name(Function(lambda x: f(x) + x), name)


def SequentialClique(functions: Iterable[Callable[[Any], Any]], name: str = "") -> Function:
    """Applies each function to the sum of the input and of all the earlier results."""
    stages = list(functions)

    def clique(x: Variable) -> Any:
        total: Any = x
        result: Any = x
        for stage in stages:
            result = stage(total)
            total = total + result
        return result

    return _inject_name(Function(clique), name)
