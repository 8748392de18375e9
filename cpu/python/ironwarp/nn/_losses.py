"""Losses. Each is a mean over the examples, and is computed in float32 at least."""

from __future__ import annotations

from .._array import Array, ArrayLike
from .._creation import asarray
from .._native import Layers
from ._arguments import tensor


def cross_entropy(logits: ArrayLike, labels: ArrayLike, *, ignore: int | None = None, smoothing: float = 0.0) -> Array:
    """The mean of -log softmax(logits) at the labels, in the logits' dtype. Their last axis has the classes.

    The labels are integers without that axis, or each class's probability. Examples with the label `ignore` are left out.
    `smoothing` spreads that share of each label evenly over all classes.
    """
    scores = asarray(logits)
    return Array(Layers.cross_entropy(scores._t, tensor(labels, scores, keeps_dtype=True), ignore, smoothing))


def cross_entropy_gradient(logits: ArrayLike, labels: ArrayLike) -> Array:
    """The gradient of `cross_entropy` with respect to a matrix of logits, for integer labels."""
    scores = asarray(logits)
    return Array(Layers.cross_entropy_gradient(scores._t, tensor(labels, scores, keeps_dtype=True)))


def binary_cross_entropy(logits: ArrayLike, targets: ArrayLike) -> Array:
    """The mean cross-entropy of sigmoid(logits) against targets from 0 to 1, of the same shape."""
    scores = asarray(logits)
    return Array(Layers.binary_cross_entropy(scores._t, tensor(targets, scores)))


def mean_squared_error(values: ArrayLike, targets: ArrayLike) -> Array:
    """The mean square of the differences, for targets of the same shape."""
    own = asarray(values)
    return Array(Layers.mean_squared_error(own._t, tensor(targets, own)))
