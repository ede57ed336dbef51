"""The built-in learners.

Each takes a rate, as a number, a list or a schedule, and the same options:

- the weights of L1 and L2 regularization, the deviation of noise on the parameters, and a threshold for clipping;
- `minibatch_size`, for which the rate and the momentum are meant unless their schedules say. With IGNORE, or with
  `use_mean_gradient`, the rule sees mean gradients, as in other libraries. Otherwise it sees sums;
- `epoch_size`, the samples for which each entry of a list holds.
"""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from cntk import _core, ops
from cntk._dictionary import Dictionary, SizeTWrapper
from cntk.learners._learner import Learner, as_parameters
from cntk.learners._schedules import (
    IGNORE,
    Schedule,
    learning_parameter_schedule,
    learning_parameter_schedule_per_sample,
    momentum_schedule_per_sample,
)
from cntk.variables import Constant, Parameter

__all__ = [
    "adadelta",
    "adagrad",
    "adam",
    "adamw",
    "default_unit_gain_value",
    "fsadagrad",
    "momentum_sgd",
    "nesterov",
    "rmsprop",
    "set_default_unit_gain_value",
    "sgd",
    "universal",
]

_native = _core.learner
# A time constant of 720,000 samples.
_VARIANCE_MOMENTUM = momentum_schedule_per_sample(0.9999986111120757)
_UNIT_RATE = learning_parameter_schedule_per_sample(1)


def default_unit_gain_value() -> bool:
    """The library's default for `unit_gain`."""
    return _core.settings.unit_gain()


def set_default_unit_gain_value(value: bool) -> None:
    """Sets that. As in CNTK, the learners of this module default to True all the same."""
    _core.settings.set_unit_gain(bool(value))


@dataclasses.dataclass
class AdditionalLearningOptions:
    """What a learner does around its rule."""

    l1_regularization_weight: float = 0.0
    l2_regularization_weight: float = 0.0
    gaussian_noise_injection_std_dev: Any = 0.0
    gradient_clipping_threshold_per_sample: float = np.inf
    gradient_clipping_with_truncation: bool = True
    dict_options: Any = None

    def __post_init__(self) -> None:
        self.dict_options = Dictionary(self.dict_options)

    def _converted(self) -> Any:
        weights = self.l1_regularization_weight, self.l2_regularization_weight
        clipping = self.gradient_clipping_threshold_per_sample, bool(self.gradient_clipping_with_truncation)
        noise = learning_parameter_schedule(self.gaussian_noise_injection_std_dev)
        return _native.options(*weights, noise, *clipping, self.dict_options)


def _verify_momentum_type(momentum: Any) -> None:
    if not isinstance(momentum, Schedule):
        raise ValueError(f"The momentum must be a schedule, not {momentum!r}.")


def _infer_learning_parameter_schedule(
    number_or_schedule: Any,
    ref_minibatch_size: int | None,
    epoch_size: int | None,
    use_mean_gradient: bool | None = None,
) -> Schedule:
    """A schedule that is meant for the learner's minibatch size, unless it has one of its own."""
    schedule = number_or_schedule
    if not isinstance(schedule, Schedule):
        return learning_parameter_schedule(schedule, ref_minibatch_size, None if np.isscalar(schedule) else epoch_size)
    if use_mean_gradient and schedule.minibatch_size == 1:
        return schedule._for_size(IGNORE)
    keeps_size = schedule.is_minibatch_size_explicitly_specified or ref_minibatch_size is None
    return schedule if keeps_size else schedule._for_size(ref_minibatch_size or IGNORE)


def _infer_learning_rate_schedule_and_ref_minibatch_size(
    use_mean_gradient: bool | None, ref_minibatch_size: int | None, schedule: Any, epoch_size: int | None
) -> tuple[Schedule, int | None]:
    size = IGNORE if use_mean_gradient and ref_minibatch_size is None else ref_minibatch_size
    return _infer_learning_parameter_schedule(schedule, size, epoch_size, use_mean_gradient), size


class _Recipe:
    """The arguments that all the rules share."""

    def __init__(self, given: dict[str, Any]) -> None:
        self._parameters, self._epoch_size = as_parameters(given["parameters"]), given["epoch_size"]
        self._rate, self._size = _infer_learning_rate_schedule_and_ref_minibatch_size(
            given["use_mean_gradient"], given["minibatch_size"], given["lr"], self._epoch_size
        )
        names = [field.name for field in dataclasses.fields(AdditionalLearningOptions)]
        self._options = AdditionalLearningOptions(**{name: given[name] for name in names if name in given})
        if self._size is not None:
            self._options.dict_options[Learner._MINIBATCH_SIZE] = SizeTWrapper(int(self._size))

    def schedule(self, values: Any) -> Schedule:
        return _infer_learning_parameter_schedule(values, self._size, self._epoch_size)

    def make(self, rule: Callable[..., Learner], *arguments: Any) -> Learner:
        learner = rule(self._parameters, self._rate, *arguments, self._options._converted())
        learner.is_minibatch_size_explicitly_specified = self._size is not None
        return learner


def sgd(
    parameters: Iterable[Parameter],
    lr: Any,
    l1_regularization_weight: float = 0.0,
    l2_regularization_weight: float = 0.0,
    gaussian_noise_injection_std_dev: Any = 0.0,
    gradient_clipping_threshold_per_sample: float = np.inf,
    gradient_clipping_with_truncation: bool = True,
    use_mean_gradient: bool | None = None,
    minibatch_size: int | None = None,
    epoch_size: int | None = None,
) -> Learner:
    """Plain gradient descent.

    >>> w = C.parameter(1, init=1)
    >>> _ = C.sgd([w], 0.25).update({w: np.array([2], dtype=np.float32)}, 1)
    >>> w.value
    array([0.5], dtype=float32)
    """
    return _Recipe(locals()).make(_native.sgd)


def momentum_sgd(
    parameters: Iterable[Parameter],
    lr: Any,
    momentum: Any,
    unit_gain: bool = True,
    l1_regularization_weight: float = 0.0,
    l2_regularization_weight: float = 0.0,
    gaussian_noise_injection_std_dev: Any = 0.0,
    gradient_clipping_threshold_per_sample: float = np.inf,
    gradient_clipping_with_truncation: bool = True,
    use_mean_gradient: bool | None = None,
    minibatch_size: int | None = None,
    epoch_size: int | None = None,
) -> Learner:
    """Descent with momentum. Unit gain scales the gradient by one minus the momentum.

    >>> learner = C.momentum_sgd(C.layers.Dense(2).parameters, lr=0.1, momentum=0.9)
    """
    recipe = _Recipe(locals())
    return recipe.make(_native.momentum_sgd, recipe.schedule(momentum), bool(unit_gain))


def nesterov(
    parameters: Iterable[Parameter],
    lr: Any,
    momentum: Any,
    unit_gain: bool = True,
    l1_regularization_weight: float = 0.0,
    l2_regularization_weight: float = 0.0,
    gaussian_noise_injection_std_dev: Any = 0.0,
    gradient_clipping_threshold_per_sample: float = np.inf,
    gradient_clipping_with_truncation: bool = True,
    use_mean_gradient: bool | None = None,
    minibatch_size: int | None = None,
    epoch_size: int | None = None,
) -> Learner:
    """Descent with Nesterov's momentum, which looks one step ahead."""
    recipe = _Recipe(locals())
    return recipe.make(_native.nesterov, recipe.schedule(momentum), bool(unit_gain))


def adam(
    parameters: Iterable[Parameter],
    lr: Any,
    momentum: Any,
    unit_gain: bool = True,
    variance_momentum: Any = _VARIANCE_MOMENTUM,
    l1_regularization_weight: float = 0.0,
    l2_regularization_weight: float = 0.0,
    gaussian_noise_injection_std_dev: Any = 0.0,
    gradient_clipping_threshold_per_sample: float = np.inf,
    gradient_clipping_with_truncation: bool = True,
    use_mean_gradient: bool | None = None,
    epsilon: float = 1e-8,
    adamax: bool = False,
    minibatch_size: int | None = None,
    epoch_size: int | None = None,
) -> Learner:
    """Kingma and Ba's Adam, or their Adamax. The rates that are usual elsewhere need `minibatch_size=IGNORE`.

    >>> parameters = C.layers.Dense(2).parameters
    >>> learner = C.adam(parameters, 0.001, 0.9, variance_momentum=0.999, minibatch_size=C.IGNORE)
    """
    recipe = _Recipe(locals())
    return recipe.make(
        _native.adam,
        recipe.schedule(momentum),
        bool(unit_gain),
        recipe.schedule(variance_momentum),
        epsilon,
        bool(adamax),
    )


def adamw(
    parameters: Iterable[Parameter],
    lr: Any = 1e-3,
    betas: tuple[float, float] = (0.9, 0.999),
    eps: float = 1e-8,
    weight_decay: float = 0.01,
    no_decay: Iterable[Parameter] = (),
    **recipe: Any,
) -> Learner:
    """Adam with decoupled weight decay, which spares `no_decay`. Every setting means what it does in PyTorch.

    Further keywords are those of `Learner.set_recipe`.

    >>> learner = C.adamw(C.layers.Dense(2).parameters, 3e-4, max_grad_norm=1, warmup_steps=100, cosine_steps=5000)
    """
    beta1, beta2 = betas
    rate, spared = learning_parameter_schedule(lr), as_parameters(no_decay)
    learner = _native.adamw(as_parameters(parameters), rate, beta1, beta2, eps, weight_decay, spared)
    learner.is_minibatch_size_explicitly_specified = True
    learner.set_recipe(**recipe)
    return learner


def adagrad(
    parameters: Iterable[Parameter],
    lr: Any,
    need_ave_multiplier: bool = True,
    l1_regularization_weight: float = 0.0,
    l2_regularization_weight: float = 0.0,
    gaussian_noise_injection_std_dev: Any = 0.0,
    gradient_clipping_threshold_per_sample: float = np.inf,
    gradient_clipping_with_truncation: bool = True,
    use_mean_gradient: bool | None = None,
    minibatch_size: int | None = None,
    epoch_size: int | None = None,
) -> Learner:
    """Duchi's AdaGrad. `need_ave_multiplier` rescales its factors so that they average 1 over each parameter."""
    return _Recipe(locals()).make(_native.adagrad, bool(need_ave_multiplier))


def fsadagrad(
    parameters: Iterable[Parameter],
    lr: Any,
    momentum: Any,
    unit_gain: bool = True,
    variance_momentum: Any = _VARIANCE_MOMENTUM,
    l1_regularization_weight: float = 0.0,
    l2_regularization_weight: float = 0.0,
    gaussian_noise_injection_std_dev: Any = 0.0,
    gradient_clipping_threshold_per_sample: float = np.inf,
    gradient_clipping_with_truncation: bool = True,
    use_mean_gradient: bool | None = None,
    minibatch_size: int | None = None,
    epoch_size: int | None = None,
) -> Learner:
    """Seide's variant of AdaGrad, which forgets old squares and has momentum."""
    recipe = _Recipe(locals())
    return recipe.make(
        _native.fsadagrad, recipe.schedule(momentum), bool(unit_gain), recipe.schedule(variance_momentum)
    )


def rmsprop(
    parameters: Iterable[Parameter],
    lr: Any,
    gamma: float,
    inc: float,
    dec: float,
    max: float,
    min: float,
    need_ave_multiplier: bool = True,
    l1_regularization_weight: float = 0.0,
    l2_regularization_weight: float = 0.0,
    gaussian_noise_injection_std_dev: Any = 0.0,
    gradient_clipping_threshold_per_sample: float = np.inf,
    gradient_clipping_with_truncation: bool = True,
    use_mean_gradient: bool | None = None,
    minibatch_size: int | None = None,
    epoch_size: int | None = None,
) -> Learner:
    """RMSProp. Each weight's step size grows by `inc` while its gradient keeps its sign, or else shrinks by `dec`."""
    return _Recipe(locals()).make(_native.rmsprop, gamma, inc, dec, max, min, bool(need_ave_multiplier))


def adadelta(
    parameters: Iterable[Parameter],
    lr: Any = _UNIT_RATE,
    rho: float = 0.95,
    epsilon: float = 1e-8,
    l1_regularization_weight: float = 0.0,
    l2_regularization_weight: float = 0.0,
    gaussian_noise_injection_std_dev: Any = 0.0,
    gradient_clipping_threshold_per_sample: float = np.inf,
    gradient_clipping_with_truncation: bool = True,
    use_mean_gradient: bool | None = None,
    minibatch_size: int | None = None,
    epoch_size: int | None = None,
) -> Learner:
    """Zeiler's AdaDelta, whose mean squares decay by `rho`."""
    return _Recipe(locals()).make(_native.adadelta, rho, epsilon)


def universal(
    update_func: Callable[[list[Parameter], list[Constant]], Any], parameters: Iterable[Parameter]
) -> Learner:
    """A rule written as a graph: `update_func(parameters, gradients)` returns the `assign`s that update them.

    >>> def descend(parameters, gradients):
    ...     return C.combine([C.assign(w, w - 0.01 * g) for w, g in zip(parameters, gradients)])
    >>> learner = C.universal(descend, [C.parameter(2)])
    """
    listed = as_parameters(parameters)
    if unknown := [each for each in listed if min(each.shape, default=0) < 0]:
        raise ValueError(f"A universal learner needs the shapes of its parameters, and that of {unknown[0]} is open.")
    gradients = [ops.constant(0, each.shape, each.dtype, name="gradient") for each in listed]
    return _native.universal(listed, gradients, ops.combine(update_func(listed, gradients)))
