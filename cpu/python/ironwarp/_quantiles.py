"""Medians and quantiles. They never change their input, so `overwrite_input` has no effect."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ironwarp as iw

from ._array import Array, ArrayLike, Axes
from ._creation import asarray
from ._dtypes import float64
from ._methods import stored
from ._native import Ordering
from ._shapes import axes_of


def _remaining(values: Array, axes: Sequence[int], keepdims: bool) -> list[int]:
    return [1 if axis in axes else length for axis, length in enumerate(values.shape) if keepdims or axis not in axes]


def median(
    a: ArrayLike, axis: Axes = None, out: Array | None = None, overwrite_input: bool = False, keepdims: bool = False
) -> Array:
    """The middle value, or the mean of the two. It is NaN if there is one. Integers give float64."""
    values = asarray(a)
    axes = axes_of(values, axis)
    return stored(Array(Ordering.median(values._t, axes)).reshape(_remaining(values, axes, keepdims)), out)


def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike = None,
) -> Array:
    """The values below which the shares `q` of the elements lie, by any of NumPy's methods. The axes of `q` come first.

    It is NaN if there is one. `weights` are only for the method "inverted_cdf".
    """
    values = asarray(a)
    axes = axes_of(values, axis)
    shares = np.asarray(q)
    if weights is not None:
        if method != "inverted_cdf":
            raise ValueError(f'only the method "inverted_cdf" takes weights, not {method!r}')
        result = _weighted(values, shares, axes, asarray(weights, dtype=float64, device=values.device))
    else:
        # The integers 0 and 1 need no interpolation, and so keep the dtype.
        method = "lower" if method == "linear" and shares.dtype.kind in "biu" else method
        if type(q) in (int, float):
            result = Array(Ordering.quantile(values._t, q, axes, method))
        else:
            result = Array(Ordering.quantiles(values._t, shares.ravel().tolist(), axes, method))
            if result.dtype != values.dtype and shares.dtype.kind == "f":
                result = result.astype(iw.result_type(values, shares.dtype), copy=False)
    return stored(result.reshape([*shares.shape, *_remaining(values, axes, keepdims)]), out)


def _weighted(values: Array, shares: NDArray[Any], axes: Sequence[int], weights: Array) -> Array:
    """For each share and line, the first element at which the running sum of the weights reaches that share of their total."""
    if values.dtype.kind == "c":
        raise TypeError(f"quantile: it takes real numbers, not {values.dtype}")
    if not np.all((shares >= 0) & (shares <= 1)):
        raise ValueError("quantile: q must be from 0 to 1")
    order = [*(axis for axis in range(values.ndim) if axis not in axes), *axes]
    lines = values.transpose(order)
    line_shape = tuple(values.shape[axis] for axis in axes)
    if weights.shape not in (values.shape, line_shape):
        raise ValueError(f"quantile: weights of shape {weights.shape} fit neither {values.shape} nor its axes")
    matrix = (math.prod(_remaining(values, axes, keepdims=False)), math.prod(line_shape))
    weights = weights.transpose(order) if weights.shape == values.shape else iw.broadcast_to(weights, lines.shape)
    totals = weights.reshape(matrix).sum(1)
    if not (weights >= 0).all() or not (iw.isfinite(totals) & (totals > 0)).all():
        raise ValueError("quantile: the weights must be finite, not negative, and not all zero")

    lines = lines.reshape(matrix)
    ranking = iw.argsort(lines, axis=1)
    ordered = iw.take_along_axis(lines, ranking, 1)
    sums = iw.cumulative_sum(iw.take_along_axis(weights.reshape(matrix), ranking, 1), axis=1)
    reached = sums / sums[:, -1:]
    # The elements that have no weight yet are passed over, also for the share 0.
    places = [((reached < share) | (sums == 0)).sum(1) for share in shares.ravel().tolist()]
    found = iw.take_along_axis(ordered, iw.minimum(iw.stack(places, axis=1), matrix[1] - 1), 1).T
    return iw.where(iw.isnan(ordered[:, -1]), ordered[:, -1], found)


def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike = None,
) -> Array:
    """As `quantile`, with `q` from 0 to 100."""
    percents = np.asarray(q)
    if not np.all((percents >= 0) & (percents <= 100)):
        raise ValueError("percentile: q must be from 0 to 100")
    shares = q / 100 if type(q) in (int, float) else percents / 100
    return quantile(a, shares, axis, out, overwrite_input, method, keepdims, weights=weights)
