"""What a network is made of. A layer is a description: the weights belong to the network."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

from .. import _native
from .._array import Array, ArrayLike
from .._creation import asarray
from .._sealed import Sealed
from ._arguments import Pair, count, pair, tensor
from ._functions import geometry


class Layer(Sealed):
    """One step of a `Network`."""

    _layer: _native.Layer
    _call: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        """Keeps the arguments, from which a pickle makes it again."""
        layer = super().__new__(cls)
        layer._call = args, kwargs
        return layer

    def __reduce__(self) -> tuple[Any, ...]:
        args, kwargs = self._call
        return functools.partial(type(self), *args, **kwargs), ()


def native_layers(layers: Iterable[Layer]) -> list[_native.Layer]:
    def checked(layer: Layer) -> _native.Layer:
        if not isinstance(layer, Layer):
            raise TypeError(f"{layer!r} is no layer; `Dense(10)` and `Relu()` are")
        return layer._layer

    return [checked(layer) for layer in layers]


class Dense(Layer):
    """So many units, each of which sees all inputs."""

    def __init__(self, units: int) -> None:
        self._layer = _native.Layer.dense(count("units", units))


class Conv(Layer):
    """So many filters, as `conv2d` applies them, and a bias for each."""

    def __init__(
        self, filters: int, window: Pair, *, stride: Pair = 1, padding: Pair = 0, dilation: Pair = 1, groups: int = 1
    ) -> None:
        conv = geometry(stride, padding, dilation, groups)
        self._layer = _native.Layer.conv(count("filters", filters), pair("window", window), conv)


class Local(Layer):
    """So many maps of the images' size. Each unit has its own weights for the square around it, whose side is odd."""

    def __init__(self, maps: int, side: int) -> None:
        self._layer = _native.Layer.local(count("maps", maps), count("side", side))


class Relu(Layer):
    """max(x, 0)."""

    _layer = _native.Layer.RELU


class Sigmoid(Layer):
    """1 / (1 + exp(-x))."""

    _layer = _native.Layer.SIGMOID


class Tanh(Layer):
    """tanh(x)."""

    _layer = _native.Layer.TANH


class _Function(Layer):
    def __call__(self, x: ArrayLike) -> Array:
        """The outputs for some images."""
        return Array(self._layer.apply(tensor(x), None))

    def gradient(self, x: ArrayLike, gradient: ArrayLike) -> Array:
        """The gradient of the images, from that of the outputs."""
        images = asarray(x)
        return Array(self._layer.apply(images._t, tensor(gradient, images)))


class _Pool(_Function):
    def __init__(self, window: Pair, *, stride: Pair | None = None, padding: Pair = 0) -> None:
        sizes = pair("window", window), pair("stride", window if stride is None else stride), pair("padding", padding)
        self._layer = _native.Layer.pool(isinstance(self, MaxPool), *sizes)


class MaxPool(_Pool):
    """The largest value of each window. By default they lie side by side."""


class AveragePool(_Pool):
    """The mean of each window, in which padding counts as zeros. By default they lie side by side."""


class ResponseNorm(_Function):
    """x / (k + alpha * mean(x**2)) ** beta, with the mean over `size` channels, or else over a square within one."""

    def __init__(
        self, size: int, *, within_channels: bool = False, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
    ) -> None:
        self._layer = _native.Layer.norm(within_channels, count("size", size), alpha, beta, k)
