"""Generation, a token at a time, from the graph that was trained."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from cntk import _core
from cntk._types import AUTO_SEED, Array, as_int, as_tuple
from cntk._wrapper import Wrapper
from cntk.device import DeviceDescriptor, use_default_device
from cntk.internal.feeding import as_arguments
from cntk.ops.functions import Function

__all__ = ["Generator"]

_modern = _core.modern


def _numbers(given: Any) -> list[int]:
    numbers = [as_int(number) for number in as_tuple(given)]
    if min(numbers, default=0) < 0:
        raise ValueError(f"Tokens and streams count from 0, but one is {min(numbers)}.")
    return numbers


def _prompts(prompts: Iterable[Iterable[int]]) -> list[list[int]]:
    listed = list(prompts)
    if not all(isinstance(prompt, Iterable) for prompt in listed):
        raise TypeError("The prompts must be a list with a list of tokens for each stream.")
    return [_numbers(prompt) for prompt in listed]


class Generator(Wrapper):
    """Runs a model that scores the next token at each step of a sequence of tokens, which are ids or one-hot.

    Each call computes only the new steps: causal attention keeps its keys and values, and a recurrence its state. It
    shares the model's parameters and keeps its compiled programs, so make it once, and one for each thread.

    >>> ids = C.sequence.input_variable((), np.int32)
    >>> counter = C.one_hot(ids + 1, 10)
    >>> C.Generator(counter).generate([[0, 1], [5]], max_new_tokens=3)
    [[2, 3, 4], [6, 7, 8]]
    """

    def __init__(self, model: Function, device: DeviceDescriptor | None = None) -> None:
        self._model, self._device = model, device or use_default_device()
        self._handle = _modern.generator(model, self._device)

    def _context(self, context: Mapping[Any, Any] | None) -> dict[Any, Any]:
        return as_arguments(context, lambda: self._model.arguments, self._device)

    def generate(
        self,
        prompts: Iterable[Iterable[int]],
        max_new_tokens: int = 20,
        eos_token_id: int | Iterable[int] = (),
        temperature: float = 0.0,
        top_k: int = 0,
        top_p: float = 1.0,
        seed: int = AUTO_SEED,
        num_beams: int = 1,
        length_penalty: float = 1.0,
        context: Mapping[Any, Any] | None = None,
        on_token: Callable[[int, int], object] | None = None,
    ) -> list[list[int]]:
        """The tokens that follow each prompt, up to and with the first `eos_token_id`.

        It takes the likeliest token; or draws one, with a `temperature` above 0; or searches with `num_beams`.
        `context` has the data of the model's other inputs, with an entry for each prompt. `on_token(stream, token)` is
        told of each token as it is chosen, and ends that stream by returning False.
        """
        count, ends, top, beams = as_int(max_new_tokens), _numbers(eos_token_id), as_int(top_k), as_int(num_beams)
        options = _modern.generation(count, ends, temperature, top, top_p, seed, beams, length_penalty)
        return _modern.generate(self, _prompts(prompts), options, self._context(context), on_token)

    def start(self, prompts: Iterable[Iterable[int]], context: Mapping[Any, Any] | None = None) -> Array:
        """Begins a stream for each prompt, and returns the scores of their next tokens, as (streams, tokens)."""
        return _modern.start(self, _prompts(prompts), self._context(context)).asarray()

    def append(self, tokens: Iterable[Any]) -> Array:
        """Appends a token, or a list of them, to each stream, and returns the same."""
        return _modern.append(self, [_numbers(each) for each in tokens]).asarray()

    def select(self, streams: Iterable[int]) -> None:
        """Goes on with only these streams, in this order. One that is listed twice is copied."""
        _modern.select(self, _numbers(streams))
