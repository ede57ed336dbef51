"""Finding out what a model does, and where its time goes."""

from cntk import _core
from cntk.debugging import debug, profiler
from cntk.debugging.debug import *
from cntk.debugging.profiler import *
from cntk.logging import depth_first_search
from cntk.ops import Function


def force_deterministic(seed: int) -> None:
    """Makes every automatic seed `seed`. Equal runs with equally many threads give equal results anyway."""
    _core.settings.set_fixed_random_seed(seed)
    _core.settings.force_deterministic_algorithms()


def dump_signature(root: Function, tag: str | None = None) -> None:
    """Prints the types of a Function's arguments and outputs."""
    print(root)


def dump_function(root: Function, tag: str | None = None) -> None:
    """Prints that, and then each node and leaf, in blocks too."""
    dump_signature(root, tag)
    for node in depth_first_search(root, lambda node: True, -1):
        print(f"  {node!r}")
