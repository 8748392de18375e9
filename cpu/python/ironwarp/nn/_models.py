"""Networks and restricted Boltzmann machines."""

from __future__ import annotations

import copy
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .. import _dtypes, _native
from .._array import Array, ArrayLike
from .._creation import Shape, checked_shape
from .._device import Device, DeviceLike, native
from .._dtypes import DTypeLike
from .._sealed import Parameters, Sealed, State
from .._trees import _Holder
from ..random import Generator
from ._arguments import arrays, count, tensor
from ._layers import Layer, native_layers
from ._optimizers import Optimizer


class _Model(Sealed):
    parameters: dict[str, Array]
    """The weights and biases, by name. To set one, write to its elements: `parameters[name][...] = values`."""

    #: For a pickle: the method that has set it up, with its arguments but for the device.
    _origin: tuple[str, tuple[Any, ...], dict[str, Any]]

    def _arrays(self, with_state: bool) -> Mapping[str, Array]:
        model = vars(self)["_native"]
        return arrays(model.state() if with_state and hasattr(model, "state") else model.parameters())

    def __copy__(self) -> Any:
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if name not in (*self._fixed, "_fixed", "_native")}
        return {"attributes": own, "arrays": dict(self._arrays(True))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        method, args, kwargs = state["attributes"]["_origin"]
        arrays = state["arrays"]
        library_class = next(kind for kind in type(self).__mro__ if kind.__module__.startswith("ironwarp."))
        with Device(next((array.device for array in arrays.values()), None)):
            getattr(library_class, method)(self, *args, **kwargs)
        for name, array in self._arrays(True).items():
            array[...] = arrays[name]
        vars(self).update(state["attributes"])

    def _data(self, x: ArrayLike, *, keeps_dtype: bool = False) -> _native.Tensor:
        return tensor(x, next(iter(self.parameters.values()), None), keeps_dtype=keeps_dtype)

    def _by_name(self, gradients: Iterable[_native.Tensor]) -> dict[str, Array]:
        return arrays(zip(self.parameters, gradients, strict=True))


def _batches(size: int, seed: int) -> tuple[int, int]:
    return count("batch_size", size), count("the seed", seed)


def _portions(steps: int, data: _native.Tensor) -> Iterator[int]:
    """Deals out the steps so that Python hears Ctrl-C about every second. Each portion records its step anew."""
    left, size = count("steps", steps), 1024 if str(Array(data).device).startswith("cuda") else 8
    while left > size:
        began = time.perf_counter()
        yield size
        left, size = left - size, size * (4 if time.perf_counter() - began < 0.25 else 1)
    yield left


class Network(_Model, _Holder):
    """Layers, each of which feeds the next, for examples of the shape `input`. The dtype is float32 by default."""

    output_shape: tuple[int, ...]

    def __init__(
        self,
        input: Shape,
        layers: Iterable[Layer],
        *,
        dtype: DTypeLike = None,
        seed: int = 0,
        device: DeviceLike = None,
    ) -> None:
        code, seed = _dtypes.code(dtype, "float32"), count("the seed", seed)
        layers = list(layers)
        self._origin = "__init__", (checked_shape(input), layers), {"dtype": code.numpy_name, "seed": seed}
        self._adopt(_native.Network(checked_shape(input), native_layers(layers), code, seed, native(device)))

    def _adopt(self, network: _native.Network) -> Network:
        self._native = network
        self._fix(parameters=Parameters(network.parameters()), output_shape=tuple(network.output_shape()))
        return self

    def _holding(self, arrays: Mapping[str, Array]) -> Network:
        own = [arrays[name]._t if name in arrays else values for name, values in self._native.parameters()]
        return copy.copy(self)._adopt(self._native.holding(own))

    def _stack(self, rbms: list[Rbm], layers: list[Layer], seed: int) -> Network:
        self._origin = "_stack", (rbms, layers, seed), {}
        return self._adopt(_native.Network.from_rbms([rbm._native for rbm in rbms], native_layers(layers), seed))

    @classmethod
    def from_rbms(cls, rbms: Sequence[Rbm], layers: Iterable[Layer], *, seed: int = 0) -> Network:
        """A stack of machines, each followed by a sigmoid, and then `layers`. Training it tunes the machines."""
        return cls.__new__(cls)._stack(list(rbms), list(layers), count("the seed", seed))

    def forward(self, x: ArrayLike) -> Pass:
        """Runs the layers on the examples along the first axis, and keeps what the gradients need."""
        return Pass(self, self._native.forward(self._data(x)))

    def __call__(self, x: ArrayLike) -> Array:
        """The outputs for the examples along the first axis."""
        return Array(self._native.outputs(self._data(x)))

    def train(
        self, x: ArrayLike, labels: ArrayLike, optimizer: Optimizer, *, batch_size: int, steps: int, seed: int = 0
    ) -> float:
        """Takes steps against the softmax cross-entropy, and returns its mean over them.

        Each epoch shuffles the examples anew. A batch depends only on the seed and on the optimiser's count of steps.
        """
        data, batches = (self._data(x), self._data(labels, keeps_dtype=True)), _batches(batch_size, seed)
        losses = (n * self._native.train(*data, optimizer._native, batches, n) for n in _portions(steps, data[0]))
        return sum(losses) / (steps or 1)

    def accuracy(self, x: ArrayLike, labels: ArrayLike) -> float:
        """The share of examples whose largest output is at their label."""
        return self._native.accuracy(self._data(x), self._data(labels, keeps_dtype=True))


class Pass(Sealed):
    """A network's `output` for some examples, with what its gradients need."""

    output: Array

    def __init__(self, network: Network, values: _native.Pass) -> None:
        self._network = network
        self._native = values
        self._fix(output=Array(values.output()))

    def gradients(self, gradient: ArrayLike) -> dict[str, Array]:
        """The gradient of each parameter, from that of the output."""
        return self._network._by_name(self._native.gradients(tensor(gradient, self.output)))


class Estimate(NamedTuple):
    """An estimate from random samples, and its standard error as they show it."""

    value: float
    error: float


class Rbm(_Model):
    """A restricted Boltzmann machine whose visible units have this shape. `layer` is `Dense`, `Conv` or `Local`.

    The visible units are binary, or else Gaussian with a variance of 1. With a number of `chains`, training is persistent
    contrastive divergence. The dtype is float32 by default.
    """

    hidden_shape: tuple[int, ...]

    def __init__(
        self,
        visible: Shape,
        layer: Layer,
        *,
        gaussian: bool = False,
        chains: int | None = None,
        dtype: DTypeLike = None,
        seed: int = 0,
        device: DeviceLike = None,
    ) -> None:
        kind, code = (gaussian, chains and count("chains", chains)), _dtypes.code(dtype, "float32")
        options = {"gaussian": gaussian, "chains": chains, "dtype": code.numpy_name, "seed": seed}
        self._origin = "__init__", (checked_shape(visible), layer), options
        self._native = _native.Rbm(
            checked_shape(visible), kind, native_layers([layer])[0], code, count("the seed", seed), native(device)
        )
        self._fix(parameters=Parameters(self._native.parameters()), hidden_shape=tuple(self._native.hidden_shape()))

    @property
    def state(self) -> dict[str, Array]:
        """What a checkpoint needs of it: the parameters, the count of its random draws, and the persistent chains."""
        return State(self._native.state())

    def stacked(self, layer: Layer, *, chains: int | None = None, seed: int = 0) -> Rbm:
        """The next machine of a stack. Its visible units are this one's hidden units, and its data `self.hidden(x)`."""
        like = self.parameters["weight"]
        return Rbm(self.hidden_shape, layer, chains=chains, dtype=like.dtype, seed=seed, device=like.device)

    def hidden(self, visible: ArrayLike) -> Array:
        """The probability of each hidden unit, for each example."""
        return Array(self._native.hidden(self._data(visible)))

    def visible(self, hidden: ArrayLike) -> Array:
        """The mean of each visible unit, for each example."""
        return Array(self._native.visible(self._data(hidden)))

    def gibbs(self, visible: ArrayLike, steps: int, generator: Generator) -> Array:
        """Draws each example's visible units again, by way of the hidden ones, so many times."""
        return Array(self._native.gibbs(self._data(visible), count("steps", steps), generator._native))

    def free_energy(self, visible: ArrayLike) -> Array:
        """For each example, in float64. Its log-likelihood is minus that, less the log of the partition function."""
        return Array(self._native.free_energy(self._data(visible)))

    def free_energy_gradients(self, visible: ArrayLike) -> dict[str, Array]:
        """The gradient of the mean free energy, for each parameter."""
        return self._by_name(self._native.free_energy_gradients(self._data(visible)))

    def train(
        self, data: ArrayLike, optimizer: Optimizer, *, batch_size: int, steps: int, k: int = 1, seed: int = 0
    ) -> None:
        """Takes steps of contrastive divergence, each with k rounds of Gibbs sampling. Batches are as in `Network.train`."""
        examples, batches = self._data(data), _batches(batch_size, seed)
        for portion in _portions(steps, examples):
            self._native.train(examples, count("k", k), optimizer._native, batches, portion)

    def log_partition(self) -> float:
        """The log of the partition function, by a sum over all states of the smaller binary layer, of at most 30 units."""
        return self._native.log_partition()

    def estimate_log_partition(
        self, data: ArrayLike, *, runs: int = 100, temperatures: int = 10_000, seed: int = 0
    ) -> Estimate:
        """The same by annealed importance sampling, from independent visible units with the means of `data`."""
        sizes = count("runs", runs), count("temperatures", temperatures), count("the seed", seed)
        return Estimate(*self._native.estimate_log_partition(self._data(data), *sizes))
