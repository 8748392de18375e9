"""Convolution and the loss, with their gradients."""

from __future__ import annotations

from .. import _native
from .._array import Array, ArrayLike
from .._creation import asarray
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


def _loss(logits: ArrayLike, labels: ArrayLike, gradient: bool) -> Array:
    scores = asarray(logits)
    return Array(_native.cross_entropy(scores._t, tensor(labels, scores, keeps_dtype=True), gradient))


def cross_entropy(logits: ArrayLike, labels: ArrayLike) -> Array:
    """The mean of -log softmax(logits) at the labels. The logits have a row for each example."""
    return _loss(logits, labels, False)


def cross_entropy_gradient(logits: ArrayLike, labels: ArrayLike) -> Array:
    """The gradient of `cross_entropy` with respect to the logits."""
    return _loss(logits, labels, True)
