"""Deep Boltzmann machines."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .. import _dtypes, _native
from .._array import Array, ArrayLike
from .._creation import Shape, checked_shape
from .._device import DeviceLike, native
from .._dtypes import DTypeLike
from .._sealed import Parameters, State
from ..random import Generator
from ._arguments import count
from ._layers import Layer, native_layers
from ._models import Estimate, Rbm, _batches, _Model, _portions
from ._optimizers import Optimizer


class Dbm(_Model):
    """A deep Boltzmann machine whose visible units have this shape. Each of the `layers` is `Dense`, `Conv` or `Local`.

    The visible units are binary, or else Gaussian with a variance of 1. Training keeps so many persistent `chains`, and
    mean-field inference takes so many `rounds`. The dtype is float32 by default.
    """

    def __init__(
        self,
        visible: Shape,
        layers: Iterable[Layer],
        *,
        gaussian: bool = False,
        chains: int = 100,
        rounds: int = 10,
        dtype: DTypeLike = None,
        seed: int = 0,
        device: DeviceLike = None,
    ) -> None:
        kind = gaussian, count("chains", chains), count("rounds", rounds)
        code, seed = _dtypes.code(dtype, "float32"), count("the seed", seed)
        layers = list(layers)
        options = {"gaussian": gaussian, "chains": chains, "rounds": rounds, "dtype": code.numpy_name, "seed": seed}
        self._origin = "__init__", (checked_shape(visible), layers), options
        self._adopt(_native.Dbm(checked_shape(visible), kind, native_layers(layers), code, seed, native(device)))

    def _adopt(self, dbm: _native.Dbm) -> Dbm:
        self._native = dbm
        self._fix(parameters=Parameters(dbm.parameters()))
        return self

    @classmethod
    def from_rbms(cls, rbms: Sequence[Rbm], *, chains: int = 100, rounds: int = 10, seed: int = 0) -> Dbm:
        """A machine that starts from a trained stack: its energy is the sum of theirs. It copies their parameters."""
        counts = count("chains", chains), count("rounds", rounds), count("the seed", seed)
        return cls.__new__(cls)._stack(list(rbms), *counts)

    def _stack(self, rbms: list[Rbm], chains: int, rounds: int, seed: int) -> Dbm:
        self._origin = "_stack", (rbms, chains, rounds, seed), {}
        return self._adopt(_native.Dbm.from_rbms([rbm._native for rbm in rbms], chains, rounds, seed))

    @property
    def state(self) -> dict[str, Array]:
        """What a checkpoint needs of it: the parameters, the count of its random draws, and the persistent chains."""
        return State(self._native.state())

    def hidden(self, visible: ArrayLike) -> list[Array]:
        """For each hidden layer, the probability of each unit for each example, by mean-field inference."""
        return [Array(means) for means in self._native.hidden(self._data(visible))]

    def gibbs(self, visible: ArrayLike, steps: int, generator: Generator) -> Array:
        """The visible units after so many steps of Gibbs sampling, in a chain from each example."""
        return Array(self._native.gibbs(self._data(visible), count("steps", steps), generator._native))

    def free_energy(self, visible: ArrayLike) -> Array:
        """For each example, in float64. Its log-likelihood is minus that, less the log of the partition function.

        It is a sum over all states of the second, fourth and further even hidden layers, of at most 30 units together.
        """
        return Array(self._native.free_energy(self._data(visible)))

    def free_energy_bound(self, visible: ArrayLike) -> Array:
        """The mean-field free energy, for a machine of any size. It is never below `free_energy`."""
        return Array(self._native.free_energy_bound(self._data(visible)))

    def train(
        self, data: ArrayLike, optimizer: Optimizer, *, batch_size: int, steps: int, k: int = 1, seed: int = 0
    ) -> None:
        """Trains all layers together, with k rounds of Gibbs sampling in each step. Batches are as in `Network.train`."""
        examples, batches = self._data(data), _batches(batch_size, seed)
        for portion in _portions(steps, examples):
            self._native.train(examples, count("k", k), optimizer._native, batches, portion)

    def log_partition(self) -> float:
        """The log of the partition function, by a sum over the odd layers or the even ones, of at most 30 units together."""
        return self._native.log_partition()

    def estimate_log_partition(
        self, data: ArrayLike, *, runs: int = 100, temperatures: int = 10_000, seed: int = 0
    ) -> Estimate:
        """The same by annealed importance sampling, from independent visible units with the means of `data`."""
        sizes = count("runs", runs), count("temperatures", temperatures), count("the seed", seed)
        return Estimate(*self._native.estimate_log_partition(self._data(data), *sizes))
