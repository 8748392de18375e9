"""Random arrays, drawn on the device. A seed gives the same numbers on every device, but not those of NumPy."""

from __future__ import annotations

import operator
import os
import warnings
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

import ironwarp as iw

from . import _dtypes, _native
from ._array import Array, ArrayLike, operand
from ._creation import Shape, asarray, checked_shape
from ._device import Device, DeviceLike, native
from ._dtypes import DTypeLike
from ._indexing import take
from ._sealed import Sealed

__all__ = [
    "Generator",
    "beta",
    "binomial",
    "choice",
    "default_rng",
    "exponential",
    "gamma",
    "multivariate_normal",
    "normal",
    "permutation",
    "poisson",
    "rand",
    "randint",
    "randn",
    "random",
    "random_sample",
    "seed",
    "shuffle",
    "standard_normal",
    "uniform",
]

_HALF_OF_UINT64 = 1 << 63


def _shape(size: Shape | None, *parameters: ArrayLike) -> list[int]:
    return checked_shape(np.broadcast_shapes(*map(np.shape, parameters)) if size is None else size)


def _check_scale(scale: ArrayLike) -> None:
    """Checks one that is on the host. Checking an array would wait for its device."""
    if not isinstance(scale, Array) and np.any(np.less(scale, 0)):
        raise ValueError("scale < 0")


class Generator(Sealed):
    """A seeded source of arrays on one device, with the methods of NumPy's. Without a seed it takes one from the system."""

    seed: int
    device: Device

    def __init__(self, seed: int | None = None, *, device: DeviceLike = None, draws: int = 0) -> None:
        self._fix(seed=int.from_bytes(os.urandom(8), "little") if seed is None else seed, device=Device(device))
        if not 0 <= self.seed < 1 << 64:
            raise ValueError(f"the seed is {seed}, and must be from 0 to 2**64 - 1")
        self._native = _native.Generator(self.seed, draws, native(self.device))

    def __getstate__(self) -> dict[str, Any]:
        return {"seed": self.seed, "device": self.device, "draws": self._native.draws()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Generator.__init__(self, **state)

    def random(self, size: Shape | None = None, dtype: DTypeLike = None) -> Array:
        """Floats from 0 up to, but never, 1."""
        return Array(self._native.uniform(_shape(size), _dtypes.code(dtype)))

    def standard_normal(self, size: Shape | None = None, dtype: DTypeLike = None) -> Array:
        """Normally distributed floats, with mean 0 and variance 1."""
        return Array(self._native.normal(_shape(size), _dtypes.code(dtype)))

    def uniform(
        self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Shape | None = None, *, dtype: DTypeLike = None
    ) -> Array:
        """Floats from `low` to `high`. They are finite also where `high - low` is more than the dtype holds."""
        shape = _shape(size, low, high)
        return Array(self._native.uniform_between(shape, self._operand(low), self._operand(high), _dtypes.code(dtype)))

    def normal(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Shape | None = None, *, dtype: DTypeLike = None
    ) -> Array:
        """Normally distributed floats, with mean `loc` and standard deviation `scale`."""
        _check_scale(scale)
        shape = _shape(size, loc, scale)
        return Array(self._native.normal_around(shape, self._operand(loc), self._operand(scale), _dtypes.code(dtype)))

    def standard_exponential(self, size: Shape | None = None, dtype: DTypeLike = None) -> Array:
        """Exponentially distributed floats, with mean 1."""
        return Array(self._native.exponential(_shape(size), _dtypes.code(dtype)))

    def exponential(self, scale: ArrayLike = 1.0, size: Shape | None = None) -> Array:
        """Exponentially distributed floats, with mean `scale`."""
        shape = _shape(size, scale)
        factor = self._scale(scale, shape)
        return self.standard_exponential(shape) * factor

    def gamma(self, shape: ArrayLike, scale: ArrayLike = 1.0, size: Shape | None = None) -> Array:
        """Floats of the gamma distribution, whose mean is `shape * scale`."""
        lengths = _shape(size, shape, scale)
        factor = self._scale(scale, lengths)
        return Array(self._native.gamma(lengths, self._operand(shape))) * factor

    def beta(self, a: ArrayLike, b: ArrayLike, size: Shape | None = None) -> Array:
        """Floats of the beta distribution, whose mean is `a / (a + b)`."""
        return Array(self._native.beta(_shape(size, a, b), self._operand(a), self._operand(b)))

    def poisson(self, lam: ArrayLike = 1.0, size: Shape | None = None) -> Array:
        """Counts of the Poisson distribution with mean `lam`."""
        return Array(self._native.poisson(_shape(size, lam), self._operand(lam)))

    def binomial(self, n: ArrayLike, p: ArrayLike, size: Shape | None = None) -> Array:
        """Counts of the successes among `n` trials, each of which succeeds with probability `p`."""
        return Array(self._native.binomial(_shape(size, n, p), self._operand(n), self._operand(p)))

    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: Shape | None = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
    ) -> Array:
        """Normally distributed vectors along a last axis. `method` has no effect: the factor is always a pivoted Cholesky's.

        A covariance that is not symmetric and positive semidefinite, within `tol`, is an error with `check_valid="raise"`. Otherwise
        the nearest symmetric matrix stands in, with its eigenvalues made positive, and "warn" says so.
        """
        if check_valid not in ("warn", "raise", "ignore") or method not in ("svd", "eigh", "cholesky"):
            raise ValueError('check_valid is "warn", "raise" or "ignore", and method is "svd", "eigh" or "cholesky"')
        centre = asarray(mean, device=self.device)
        covariance = asarray(cov, device=self.device)
        try:
            return Array(self._native.multivariate_normal(_shape(size), centre._t, covariance._t))
        except np.linalg.LinAlgError as error:
            values, vectors = iw.linalg.eigh((covariance + covariance.T).astype(_dtypes.float64) / 2)
            repaired = (vectors * abs(values)) @ vectors.T
            is_near = bool((abs(repaired - covariance) <= tol * (1 + abs(covariance))).all())
            if check_valid == "raise" and not is_near:
                raise
            if check_valid == "warn" and not is_near:
                warnings.warn(str(error), RuntimeWarning, stacklevel=2)
        return Array(self._native.multivariate_normal(_shape(size), centre._t, repaired._t))

    def _scale(self, scale: ArrayLike, shape: list[int]) -> Array | float:
        """A factor for a draw of this shape."""
        _check_scale(scale)
        if np.broadcast_shapes(np.shape(scale), shape) != tuple(shape):
            raise ValueError(f"a scale of shape {np.shape(scale)} does not broadcast to size {tuple(shape)}")
        return scale if type(scale) in (int, float) else asarray(scale, dtype=_dtypes.float64, device=self.device)

    def _operand(self, parameter: ArrayLike) -> _native.Operand:
        return operand(parameter, self.device, _dtypes.float64)

    def integers(
        self,
        low: int,
        high: int | None = None,
        size: Shape | None = None,
        dtype: DTypeLike = None,
        endpoint: bool = False,
    ) -> Array:
        """Integers from `low` up to `high`, all equally likely. One number is the high end."""
        low, high = (0, low) if high is None else (low, high)
        first = operator.index(low)
        last = operator.index(high) - (not endpoint)
        own = _dtypes.code(dtype, int)
        if _dtypes.ALL[own] != _dtypes.uint64 or last < _HALF_OF_UINT64:
            return Array(self._native.integers(_shape(size), first, last, own))
        if not 0 <= first <= last < 1 << 64:
            raise ValueError(f"integers: the range from {first} to {last} is empty, or is not within uint64")
        # The library's bounds are int64, so the numbers are drawn from a lower range and moved up.
        lower = self.integers(first - _HALF_OF_UINT64, last - _HALF_OF_UINT64, size, endpoint=True)
        return _native.fused(lambda: lower.astype(dtype) + _HALF_OF_UINT64)

    def bernoulli(self, p: float, size: Shape | None = None) -> Array:
        """Bools that are true with probability `p`."""
        return Array(self._native.bernoulli(_shape(size), p))

    def permutation(self, x: ArrayLike, axis: int = 0) -> Array:
        """The integers below x, or a copy of the data x along an axis, in random order."""
        if not isinstance(x, int | np.integer):
            data = x if isinstance(x, Array) else asarray(x, device=self.device)
            if data.ndim > 0 or data.dtype.kind not in "iu":
                order = self.permutation(data.shape[normalize_axis_index(axis, data.ndim)])
                return take(data, order.to_device(data.device), axis=axis)
        normalize_axis_index(axis, 1)
        return Array(self._native.permutation(_shape(operator.index(x))[0]))

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Puts an array's slices along an axis in random order, in place. It also takes a NumPy array or a list."""
        if isinstance(x, Array):
            x[...] = self.permutation(x, axis)
        elif isinstance(x, np.ndarray):
            x[...] = x.take(self.permutation(x.shape[normalize_axis_index(axis, x.ndim)]).numpy(), axis)
        else:
            normalize_axis_index(axis, 1)
            for place, item in enumerate([x[index] for index in self.permutation(len(x)).tolist()]):
                x[place] = item

    def choice(
        self,
        a: ArrayLike,
        size: Shape | None = None,
        replace: bool = True,
        p: ArrayLike = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Array:
        """A sample of the integers below `a`, or of the slices of the data `a` along an axis. It is always in random order.

        The members are equally likely, or have the probabilities `p`.
        """
        if not isinstance(a, int | np.integer):
            data = a if isinstance(a, Array) else asarray(a, device=self.device)
            if data.ndim > 0:
                indices = self.choice(data.shape[normalize_axis_index(axis, data.ndim)], size, replace, p)
                return take(data, indices.to_device(data.device), axis=axis)
            if data.dtype.kind not in "iu":
                raise ValueError("choice takes an integer, or data that has an axis")
        probabilities = None if p is None else asarray(p, device=self.device)._t
        return Array(self._native.choice(_shape(size), _shape(operator.index(a))[0], probabilities, bool(replace)))


def default_rng(seed: int | None = None, *, device: DeviceLike = None) -> Generator:
    """A new generator."""
    return Generator(seed, device=device)


class _Shared:
    """The generators of the module's own functions: one for each device, all from one seed."""

    def __init__(self, seed: int | None) -> None:
        self._seed = seed
        self._generators: dict[Device, Generator] = {}

    def on(self, device: DeviceLike) -> Generator:
        own = Device(device)
        return self._generators.get(own) or self._generators.setdefault(own, Generator(self._seed, device=own))


_shared = _Shared(None)


def _generator(*parameters: ArrayLike) -> Generator:
    """That of the first array's device, or else of the default device."""
    return _shared.on(next((value.device for value in parameters if isinstance(value, Array)), None))


def seed(seed: int | None = None) -> None:
    """Starts the module's own functions afresh, on every device. They then give what `default_rng(seed)` does."""
    global _shared
    fresh = _Shared(None if seed is None else operator.index(seed))
    # Making a generator checks the seed.
    fresh.on(None)
    _shared = fresh


def rand(*shape: int) -> Array:
    """As `random`, with the lengths as separate arguments."""
    return random(shape)


def randn(*shape: int) -> Array:
    """As `standard_normal`, with the lengths as separate arguments."""
    return standard_normal(shape)


def randint(low: int, high: int | None = None, size: Shape | None = None, dtype: DTypeLike = int) -> Array:
    """Integers from `low` up to, but never, `high`. One number is the high end."""
    return _generator().integers(low, high, size, dtype)


def random(size: Shape | None = None, dtype: DTypeLike = None) -> Array:
    """Floats from 0 up to, but never, 1."""
    return _generator().random(size, dtype)


random_sample = random


def standard_normal(size: Shape | None = None, dtype: DTypeLike = None) -> Array:
    """Normally distributed floats, with mean 0 and variance 1."""
    return _generator().standard_normal(size, dtype)


def uniform(low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Shape | None = None, dtype: DTypeLike = None) -> Array:
    """As `Generator.uniform`."""
    return _generator(low, high).uniform(low, high, size, dtype=dtype)


def normal(loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Shape | None = None, dtype: DTypeLike = None) -> Array:
    """As `Generator.normal`."""
    return _generator(loc, scale).normal(loc, scale, size, dtype=dtype)


def exponential(scale: ArrayLike = 1.0, size: Shape | None = None) -> Array:
    """As `Generator.exponential`."""
    return _generator(scale).exponential(scale, size)


def gamma(shape: ArrayLike, scale: ArrayLike = 1.0, size: Shape | None = None) -> Array:
    """As `Generator.gamma`."""
    return _generator(shape, scale).gamma(shape, scale, size)


def beta(a: ArrayLike, b: ArrayLike, size: Shape | None = None) -> Array:
    """As `Generator.beta`."""
    return _generator(a, b).beta(a, b, size)


def poisson(lam: ArrayLike = 1.0, size: Shape | None = None) -> Array:
    """As `Generator.poisson`."""
    return _generator(lam).poisson(lam, size)


def binomial(n: ArrayLike, p: ArrayLike, size: Shape | None = None) -> Array:
    """As `Generator.binomial`."""
    return _generator(n, p).binomial(n, p, size)


def multivariate_normal(
    mean: ArrayLike, cov: ArrayLike, size: Shape | None = None, check_valid: str = "warn", tol: float = 1e-8
) -> Array:
    """As `Generator.multivariate_normal`."""
    return _generator(mean, cov).multivariate_normal(mean, cov, size, check_valid, tol)


def choice(a: ArrayLike, size: Shape | None = None, replace: bool = True, p: ArrayLike = None) -> Array:
    """As `Generator.choice`."""
    return _generator(a, p).choice(a, size, replace, p)


def permutation(x: ArrayLike) -> Array:
    """As `Generator.permutation`."""
    return _generator(x).permutation(x)


def shuffle(x: Any) -> None:
    """As `Generator.shuffle`."""
    _generator(x).shuffle(x)
