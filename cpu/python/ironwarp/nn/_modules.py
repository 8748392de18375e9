"""Layers that hold their own parameters.

Those are float32, and start as PyTorch's do, from a `generator` or else from `iw.random`'s own on `device`. A layer computes in the
dtype of its input. So an input in bfloat16 trains in bfloat16, with weights and gradients in float32.
"""

from __future__ import annotations

from typing import Any

from .. import _native, random
from .._array import Array, ArrayLike
from .._creation import asarray, ones, zeros
from .._device import Device, DeviceLike
from .._indexing import take
from .._native import Layers
from ..random import Generator
from ._arguments import Pair, count, pair, tensor
from ._functions import geometry
from ._module import Module


def _source(generator: Generator | None, device: DeviceLike) -> Generator:
    if generator is None:
        return random._shared.on(device)
    if device is not None and Device(device) != generator.device:
        raise ValueError(f"the generator is on {generator.device}, and the layer on {device}")
    return generator


class _Weighted(Module):
    weight: Array
    bias: Array | None

    def _set(self, weight: _native.Tensor, bias: _native.Tensor | None) -> Any:
        self._define(weight=Array(weight), bias=None if bias is None else Array(bias))
        return self

    def _weights(self) -> tuple[_native.Tensor, _native.Tensor | None]:
        return self.weight._t, None if self.bias is None else self.bias._t


class Linear(_Weighted):
    """x @ weight.T + bias, along the last axis."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        *,
        bias: bool = True,
        generator: Generator | None = None,
        device: DeviceLike = None,
    ) -> None:
        sizes = count("inputs", inputs), count("outputs", outputs)
        weight, offsets = Layers.new_linear(*sizes, _source(generator, device)._native)
        self._set(weight, offsets if bias else None)

    def forward(self, x: ArrayLike) -> Array:
        """The outputs, with the other axes of x."""
        return Array(Layers.linear(tensor(x, self.weight), self._weights()))


class Embedding(Module):
    """A table with a vector of this `size` for each of so many indices. They start from the standard normal distribution."""

    weight: Array

    def __init__(
        self, indices: int, size: int, *, generator: Generator | None = None, device: DeviceLike = None
    ) -> None:
        self._define(weight=_source(generator, device).standard_normal((indices, size), "float32"))

    def forward(self, indices: ArrayLike) -> Array:
        """The vectors, along a new last axis."""
        return take(self.weight, asarray(indices, device=self.weight.device), axis=0)


class _Filters(_Weighted):
    _geometry: tuple[Pair, Pair, Pair, int]
    _extra: list[int] | None = None

    def _draw(self, inputs: int, outputs: int, window: Pair, bias: bool, source: Generator) -> None:
        sizes = (count("inputs", inputs), count("outputs", outputs)), pair("window", window)
        weight, offsets = Layers.new_convolution(
            *sizes, geometry(*self._geometry), self._extra is not None, source._native
        )
        self._set(weight, offsets if bias else None)

    def forward(self, x: ArrayLike) -> Array:
        """The outputs for images of the shape (images, channels, lines, columns)."""
        return Array(
            Layers.convolution(tensor(x, self.weight), self._weights(), geometry(*self._geometry), self._extra)
        )


class Convolution(_Filters):
    """`conv2d` with its filters, from so many channels to so many."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        window: Pair,
        *,
        stride: Pair = 1,
        padding: Pair = 0,
        dilation: Pair = 1,
        groups: int = 1,
        bias: bool = True,
        generator: Generator | None = None,
        device: DeviceLike = None,
    ) -> None:
        self._geometry = stride, padding, dilation, groups
        self._draw(inputs, outputs, window, bias, _source(generator, device))


class TransposedConvolution(_Filters):
    """The transpose of a `Convolution`. A stride makes the images larger, and `extra` is PyTorch's `output_padding`."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        window: Pair,
        *,
        stride: Pair = 1,
        padding: Pair = 0,
        extra: Pair = 0,
        dilation: Pair = 1,
        groups: int = 1,
        bias: bool = True,
        generator: Generator | None = None,
        device: DeviceLike = None,
    ) -> None:
        self._geometry = stride, padding, dilation, groups
        self._extra = pair("extra", extra)
        self._draw(inputs, outputs, window, bias, _source(generator, device))


class LayerNorm(_Weighted):
    """Gives the last axis a mean of 0 and a variance of 1, and then scales and shifts it."""

    epsilon: float

    def __init__(self, size: int, *, epsilon: float = 1e-5, bias: bool = True, device: DeviceLike = None) -> None:
        self._set(ones(size, "float32", device=device)._t, zeros(size, "float32", device=device)._t if bias else None)
        self._define(epsilon=epsilon)

    def forward(self, x: ArrayLike) -> Array:
        """The result has the shape of x."""
        return Array(Layers.layer_norm(tensor(x, self.weight), self._weights(), self.epsilon))


class RmsNorm(Module):
    """Gives the last axis a mean square of 1, and then scales it."""

    weight: Array
    epsilon: float

    def __init__(self, size: int, *, epsilon: float = 1e-5, device: DeviceLike = None) -> None:
        self._define(weight=ones(size, "float32", device=device), epsilon=epsilon)

    def forward(self, x: ArrayLike) -> Array:
        """The result has the shape of x."""
        return Array(Layers.rms_norm(tensor(x, self.weight), self.weight._t, self.epsilon))


class BatchNorm(Module):
    """Gives each channel, along the second axis, a mean of 0 and a variance of 1, and then scales and shifts it.

    In training it uses the batch's statistics, and moves the running ones towards them by `momentum`. Otherwise it uses those.
    """

    untrained = ("running_mean", "running_var")

    weight: Array
    bias: Array
    running_mean: Array
    running_var: Array
    momentum: float
    epsilon: float

    def __init__(
        self, channels: int, *, momentum: float = 0.1, epsilon: float = 1e-5, device: DeviceLike = None
    ) -> None:
        starts = {"weight": ones, "bias": zeros, "running_mean": zeros, "running_var": ones}
        self._define(**{name: start(channels, "float32", device=device) for name, start in starts.items()})
        self._define(momentum=momentum, epsilon=epsilon)

    def forward(self, x: ArrayLike) -> Array:
        """The result has the shape of x."""
        arrays = [self.weight._t, self.bias._t, self.running_mean._t, self.running_var._t]
        return Array(Layers.batch_norm(tensor(x, self.weight), arrays, self.momentum, self.epsilon, self.training))


class Dropout(Module):
    """In training, sets elements to zero with this `probability`, and scales the others so that the mean stays."""

    probability: float
    seed: int
    draws: Array

    def __init__(
        self, probability: float = 0.5, *, generator: Generator | None = None, device: DeviceLike = None
    ) -> None:
        if not 0 <= probability < 1:
            raise ValueError(f"the probability is {probability}, and must be from 0 to below 1")
        source = _source(generator, device)
        self._define(probability=probability, seed=int(source.integers(1 << 62)))
        self._define(draws=zeros((), "int64", device=source.device))

    def forward(self, x: ArrayLike) -> Array:
        """Each call draws a new mask, and so does each replay of a graph."""
        values = tensor(x, self.draws, keeps_dtype=True)
        return Array(Layers.dropout(values, self.probability, self.seed, self.draws._t, self.training))


class MultiHeadAttention(Module):
    """Projects a sequence to queries, keys and values, cuts those into heads for `attention`, and projects the result."""

    qkv: Linear
    output: Linear
    heads: int
    causal: bool

    def __init__(
        self,
        size: int,
        heads: int,
        *,
        causal: bool = False,
        bias: bool = True,
        generator: Generator | None = None,
        device: DeviceLike = None,
    ) -> None:
        if heads < 1 or size % heads:
            raise ValueError(f"a size of {size} cannot be cut into {heads} heads")
        source = _source(generator, device)
        self._define(qkv=Linear(size, 3 * size, bias=bias, generator=source))
        self._define(output=Linear(size, size, bias=bias, generator=source), heads=heads, causal=causal)

    def forward(self, x: ArrayLike, context: ArrayLike | None = None, *, key_mask: ArrayLike | None = None) -> Array:
        """For x of the shape (batch, length, size). The keys and values are from `context`, if there is one.

        `key_mask` is bool, of the shape (batch, keys), and false for padding.
        """
        like = self.qkv.weight
        other = None if context is None else tensor(context, like)
        mask = None if key_mask is None else tensor(key_mask, like, keeps_dtype=True)
        weights = [self.qkv._weights(), self.output._weights()]
        return Array(Layers.attention(tensor(x, like), other, mask, weights, self.heads, self.causal))


class Lstm(Module):
    """One layer of so many LSTM `units`. The gates are in PyTorch's order: input, forget, cell and output."""

    input: Linear
    recurrent: Linear

    def __init__(
        self, inputs: int, units: int, *, generator: Generator | None = None, device: DeviceLike = None
    ) -> None:
        sizes = count("inputs", inputs), count("units", units)
        weight, bias, recurrent = Layers.new_lstm(*sizes, _source(generator, device)._native)
        self._define(
            input=Linear.__new__(Linear)._set(weight, bias), recurrent=Linear.__new__(Linear)._set(recurrent, None)
        )

    def forward(
        self, x: ArrayLike, state: tuple[ArrayLike, ArrayLike] | None = None
    ) -> tuple[Array, tuple[Array, Array]]:
        """The outputs for x of the shape (batch, steps, inputs), and the state after them.

        A state is the last outputs and the cells, each (batch, units). Without one, both start as zeros.
        """
        like = self.input.weight
        start = None if state is None else [tensor(part, like) for part in state]
        outputs, hidden, cells = Layers.lstm(tensor(x, like), start, [self.input._weights(), self.recurrent._weights()])
        return Array(outputs), (Array(hidden), Array(cells))
