"""Rules that turn gradients into changes of the parameters. Below, w is a weight and g its gradient, with the decay."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypedDict

from .. import _native, _trees
from .._array import Array, ArrayLike
from .._fusion import depend_on
from .._sealed import Sealed, State
from ._arguments import count, tensor, tensors

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Options(TypedDict, total=False):
    decay: float
    drop_every: tuple[int, float]
    inverse_schedule: tuple[float, float]
    cosine_schedule: tuple[int, int, float]


class Optimizer(Sealed):
    """Updates named arrays in place, with one kernel for several of them. Each subclass takes these options:

    - `decay` adds so much of each weight to its gradient.
    - `drop_every=(period, factor)` multiplies the rate by the factor after every so many steps.
    - `inverse_schedule=(gamma, power)` divides it by (1 + gamma * t) ** power after t steps, as Caffe's `inv` does.
    - `cosine_schedule=(warmup, steps, floor)` raises it in a line over the warmup, and then lowers it along half a cosine, to
      `floor` times itself after so many steps in all.
    """

    _weight_decay = 0.0

    def __init__(
        self,
        parameters: Mapping[str, Array],
        rule: str,
        constants: tuple[float, float, float, float],
        *,
        decay: float = 0.0,
        drop_every: tuple[int, float] = (1, 1.0),
        inverse_schedule: tuple[float, float] = (0.0, 0.0),
        cosine_schedule: tuple[int, int, float] = (0, 0, 1.0),
    ) -> None:
        warmup, steps, floor = cosine_schedule
        cosine = count("the warmup", warmup), count("the schedule's steps", steps), floor
        period, factor = drop_every
        drops = count("the period", period), factor
        self._parameters = dict(parameters)
        self._native = _native.Optimizer(
            rule, (*constants, decay, self._weight_decay), drops, inverse_schedule, cosine, tensors(parameters)
        )

    def step(self, gradients: Mapping[str, ArrayLike]) -> None:
        """Takes one step. There is a gradient for each parameter, by its name."""
        if gradients.keys() != self._parameters.keys():
            raise ValueError(f"the parameters are {list(self._parameters)}, and the gradients {list(gradients)}")
        depend_on("the optimiser's rate", self._native.rate)
        self._native.step([tensor(gradients[name], parameter) for name, parameter in self._parameters.items()])

    @property
    def rate(self) -> float:
        """The rate, before any schedule. Setting it changes the later steps. A checkpoint does not hold it."""
        return self._native.rate()

    @rate.setter
    def rate(self, value: float) -> None:
        self._native.set_rate(value)

    @property
    def steps(self) -> int:
        """The steps so far."""
        return self._native.steps()

    @property
    def state(self) -> dict[str, Array]:
        """What a checkpoint needs of it, besides the parameters."""
        return State(self._native.state())


class Sgd(Optimizer):
    """v = momentum * v + rate * g, then w -= v, as in Caffe and CUV. With `nesterov`, w -= momentum * v + rate * g."""

    def __init__(
        self,
        parameters: Mapping[str, Array],
        rate: float,
        momentum: float = 0.0,
        *,
        nesterov: bool = False,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(parameters, "nesterov" if nesterov else "sgd", (rate, momentum, 0.0, 0.0), **options)


class Rprop(Optimizer):
    """Each weight moves against the sign of g, by a step that grows while the sign holds and halves when it flips."""

    def __init__(self, parameters: Mapping[str, Array], step: float = 0.01, **options: Unpack[Options]) -> None:
        super().__init__(parameters, "rprop", (step, 0.0, 0.0, 0.0), **options)


class AdaGrad(Optimizer):
    """s += g**2, then w -= rate * g / (sqrt(s) + epsilon)."""

    def __init__(
        self, parameters: Mapping[str, Array], rate: float = 0.01, *, epsilon: float = 1e-10, **options: Unpack[Options]
    ) -> None:
        super().__init__(parameters, "adagrad", (rate, 0.0, 0.0, epsilon), **options)


class RmsProp(Optimizer):
    """s = memory * s + (1 - memory) * g**2, then w -= rate * g / (sqrt(s) + epsilon)."""

    def __init__(
        self,
        parameters: Mapping[str, Array],
        rate: float = 0.01,
        memory: float = 0.99,
        *,
        epsilon: float = 1e-8,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(parameters, "rmsprop", (rate, 0.0, memory, epsilon), **options)


class Adam(Optimizer):
    """Adam (Kingma and Ba, 2015)."""

    def __init__(
        self,
        parameters: Mapping[str, Array],
        rate: float = 1e-3,
        *,
        betas: tuple[float, float] = (0.9, 0.999),
        epsilon: float = 1e-8,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(parameters, "adam", (rate, *betas, epsilon), **options)


class AdamW(Adam):
    """Adam, before each step of which w -= rate * weight_decay * w (Loshchilov and Hutter, 2019)."""

    def __init__(
        self,
        parameters: Mapping[str, Array],
        rate: float = 1e-3,
        weight_decay: float = 0.01,
        *,
        betas: tuple[float, float] = (0.9, 0.999),
        epsilon: float = 1e-8,
        **options: Unpack[Options],
    ) -> None:
        self._weight_decay = weight_decay
        super().__init__(parameters, rate, betas=betas, epsilon=epsilon, **options)


def clip_gradients(gradients: Any, limit: float) -> Array:
    """Scales a dict or a list of gradients in place, so that their 2-norm together is at most `limit`. Returns what it was."""
    return Array(_native.Layers.clip_gradients(_trees.tensors(gradients), limit))
