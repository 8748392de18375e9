"""Convolution and its gradients, activations, and other layers that have no weights."""

from __future__ import annotations

from .. import _native
from .._array import Array, ArrayLike
from .._creation import asarray
from .._native import Layers
from ._arguments import Pair, count, pair, tensor


def geometry(stride: Pair, padding: Pair, dilation: Pair, groups: int) -> _native.Conv2d:
    return _native.Conv2d(
        pair("stride", stride), pair("padding", padding), pair("dilation", dilation), count("groups", groups)
    )


def conv2d(
    x: ArrayLike,
    filters: ArrayLike,
    bias: ArrayLike | None = None,
    *,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    groups: int = 1,
) -> Array:
    """Slides `filters` of shape (filters, channels / groups, lines, columns) over images, unflipped, as PyTorch does.

    The result has its channels last in memory, which is also the fastest order for the operands.
    """
    images, conv = asarray(x), geometry(stride, padding, dilation, groups)
    return Array(conv.forward(images._t, tensor(filters, images), None if bias is None else tensor(bias, images)))


def conv2d_input_gradient(
    size: Pair,
    filters: ArrayLike,
    gradient: ArrayLike,
    *,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    groups: int = 1,
) -> Array:
    """The gradient of images with so many lines and columns, from that of the result. It is the transposed convolution."""
    outer, conv = asarray(gradient), geometry(stride, padding, dilation, groups)
    return Array(conv.input_gradient(pair("size", size), tensor(filters, outer), outer._t))


def conv2d_filter_gradient(
    x: ArrayLike,
    window: Pair,
    gradient: ArrayLike,
    *,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    groups: int = 1,
) -> Array:
    """The gradient of filters with this `window`, from that of the result. The bias's is its sum over axes 0, 2 and 3."""
    images, conv = asarray(x), geometry(stride, padding, dilation, groups)
    return Array(conv.filter_gradient(images._t, pair("window", window), tensor(gradient, images)))


def gelu(x: ArrayLike, *, approximate: bool = False) -> Array:
    """x times the normal distribution's function of x. `approximate` takes GPT-2's formula for that, with tanh."""
    return Array(Layers.gelu(tensor(x), approximate))


def silu(x: ArrayLike) -> Array:
    """x times its sigmoid."""
    return Array(Layers.silu(tensor(x)))


def maxout(x: ArrayLike, pieces: int) -> Array:
    """The largest of each run of so many `pieces` along the second axis, which has the channels or the units."""
    return Array(Layers.maxout(tensor(x), count("pieces", pieces)))


def upscale(x: ArrayLike, factor: int) -> Array:
    """Repeats each pixel `factor` times, down and across."""
    return Array(Layers.upscale(tensor(x), count("factor", factor)))


def normalize_contrast(x: ArrayLike, side: int, *, alpha: float = 1.0, beta: float = 0.5) -> Array:
    """x / (1 + alpha * mean((x - mean(x)) ** 2)) ** beta, with both means over the square of this odd `side` around a pixel."""
    return Array(Layers.normalize_contrast(tensor(x), count("side", side), alpha, beta))
