"""Histograms, with NumPy's edges and counts."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import ironwarp as iw

from . import _native
from ._array import Array, ArrayLike, operand
from ._creation import asarray
from ._dtypes import float64
from ._native import Ordering
from ._quantiles import percentile
from ._shapes import together


def _end(value: ArrayLike) -> _native.Operand:
    """An end of a range, as a number that keeps the dtype it came with."""
    return operand(value.numpy() if isinstance(value, Array) else value, None, float64)


def _is_count(bins: ArrayLike) -> bool:
    return bins.ndim == 0 if isinstance(bins, Array) else not np.iterable(bins)


def _bins(bins: ArrayLike, ends: Sequence[ArrayLike] | None, values: Array) -> _native._Bins:
    """The bins along one axis, as the library takes them."""
    if not _is_count(bins):
        return asarray(bins, device=values.device)._t
    count = operator.index(bins)
    if not 0 < count < 1 << 63:
        raise ValueError(f"the number of bins must be positive, not {count}")
    if ends is None:
        return count, None
    low, high = ends
    return count, (_end(low), _end(high))


def _span(x: Array) -> float:
    return float(x.max().item() - x.min().item())


def _sturges(x: Array) -> float:
    return _span(x) / (math.log2(x.size) + 1)


def _square_root(x: Array) -> float:
    return _span(x) / math.sqrt(x.size)


def _freedman_diaconis(x: Array) -> float:
    lower, upper = percentile(x, [25, 75]).tolist()
    return float(2 * (upper - lower) * x.size ** (-1 / 3))


def _doane(x: Array) -> float:
    deviation = float(x.std())
    if x.size <= 2 or deviation == 0:
        return 0.0
    skewness = float((((x - x.mean()) / deviation) ** 3).mean())
    its_error = math.sqrt(6 * (x.size - 2) / ((x.size + 1) * (x.size + 3)))
    return _span(x) / (1 + math.log2(x.size) + math.log2(1 + abs(skewness) / its_error))


def _automatic(x: Array) -> float:
    return min(max(_freedman_diaconis(x), _square_root(x) / 2), _sturges(x))


#: Each rule gives the width of a bin for some values.
_WIDTHS: dict[str, Callable[[Array], float]] = {
    "auto": _automatic,
    "doane": _doane,
    "fd": _freedman_diaconis,
    "rice": lambda x: _span(x) / (2 * x.size ** (1 / 3)),
    "scott": lambda x: (24 * math.sqrt(math.pi) / x.size) ** (1 / 3) * float(x.std()),
    "sqrt": _square_root,
    "sturges": _sturges,
}


def _stone(x: Array, ends: Sequence[ArrayLike] | None) -> float:
    """The width with the least squared error by cross-validation. It takes a histogram for each number of bins that it tries."""

    def risk(count: int) -> float:
        shares = histogram(x, count, ends)[0] / x.size
        return (2 - (x.size + 1) * float((shares * shares).sum())) * count / span

    span = _span(x)
    if span == 0:
        return 0.0
    return span / min(range(1, max(100, math.isqrt(x.size)) + 1), key=risk)


def _count_by_rule(rule: str, values: Array, ends: Sequence[ArrayLike] | None) -> int:
    if rule != "stone" and rule not in _WIDTHS:
        raise ValueError(f"{rule!r} is no rule for the bins: they are {', '.join(_WIDTHS)} and stone")
    low, high = histogram_bin_edges(values, 1, ends).tolist()
    x = values if ends is None else values[(values >= ends[0]) & (values <= ends[1])]
    if x.size == 0:
        return 1
    width = _stone(x, ends) if rule == "stone" else _WIDTHS[rule](x)
    if width == 0:
        return 1
    return math.ceil(float(high - low) / (max(width, 1) if x.dtype.kind in "iu" else width))


def _prepared(
    a: ArrayLike, bins: ArrayLike, ends: Sequence[ArrayLike] | None, weights: ArrayLike
) -> tuple[Array, _native._Bins, _native.Tensor | None]:
    values = asarray(a, device=_device_of(a, bins, weights))
    if values.dtype.kind == "b":
        values = values.astype("uint8")
    if isinstance(bins, str):
        if weights is not None:
            raise TypeError("no rule chooses the number of bins for weighted values")
        bins = _count_by_rule(bins, values, ends)
    return values, _bins(bins, ends, values), _weights(weights, values)


def _device_of(*values: ArrayLike) -> iw.Device | None:
    return next((value.device for value in values if isinstance(value, Array)), None)


def _weights(weights: ArrayLike, values: Array) -> _native.Tensor | None:
    return None if weights is None else together([values, weights])[1]._t


def histogram_bin_edges(
    a: ArrayLike, bins: ArrayLike = 10, range: Sequence[ArrayLike] | None = None, weights: ArrayLike = None
) -> Array:
    """The edges that `histogram` uses."""
    values, own_bins, _ = _prepared(a, bins, range, weights)
    return Array(Ordering.histogram_edges(values._t, own_bins))


def histogram(
    a: ArrayLike,
    bins: ArrayLike = 10,
    range: Sequence[ArrayLike] | None = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[Array, Array]:
    """How many values fall in each bin, or the sum of their weights, and the bins' edges.

    `bins` is their number, the name of one of NumPy's rules for that, or their edges. Each bin includes its lower edge, and the
    last its upper edge too. With `density` the result is scaled so that its integral is 1.
    """
    values, own_bins, own_weights = _prepared(a, bins, range, weights)
    heights, edges = Ordering.histogram(values._t, own_bins, own_weights, bool(density))
    return Array(heights), Array(edges)


def histogramdd(
    sample: ArrayLike,
    bins: ArrayLike = 10,
    range: Sequence[Sequence[ArrayLike] | None] | None = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[Array, list[Array]]:
    """As `histogram`, in float64, for points in several dimensions: the rows of an array, or a list of vectors of coordinates."""
    if isinstance(sample, Array | np.ndarray) or len(sample) == 0 or _is_count(sample[0]):
        points = asarray(sample, device=_device_of(sample, weights))
        coordinates = list(points.T) if points.ndim > 1 else [points]
    else:
        coordinates = together(sample)
    if any(values.ndim != 1 for values in coordinates):
        raise ValueError("the points must be the rows of a matrix, or have a vector for each coordinate")
    dtype = iw.result_type(*coordinates)
    each_bins: Any = [bins] * len(coordinates) if _is_count(bins) else bins
    each_range = [None] * len(coordinates) if range is None else range
    if not len(each_bins) == len(each_range) == len(coordinates):
        raise ValueError(f"`bins` and `range` need an entry for each of the {len(coordinates)} coordinates")

    tensors = [values.astype(dtype, copy=False)._t for values in coordinates]
    own_bins = list(map(_bins, each_bins, each_range, coordinates))
    results = Ordering.joint_histogram(tensors, own_bins, _weights(weights, coordinates[0]), bool(density))
    heights, *edges = map(Array, results)
    return heights.astype(float64, copy=False), edges


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: ArrayLike = 10,
    range: Sequence[Sequence[ArrayLike] | None] | None = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[Array, Array, Array]:
    """As `histogramdd`, for points in a plane. `bins` may also be one vector of edges for both axes."""
    are_shared_edges = not _is_count(bins) and len(bins) > 2
    heights, edges = histogramdd(together([x, y]), [bins, bins] if are_shared_edges else bins, range, density, weights)
    return heights, edges[0], edges[1]


def bincount(x: ArrayLike, /, weights: ArrayLike = None, minlength: int = 0) -> Array:
    """How often each integer from 0 to the largest occurs, or the float64 sum of the weights of its occurrences."""
    values = asarray(x, device=_device_of(x, weights))
    if not 0 <= operator.index(minlength) < 1 << 63:
        raise ValueError(f"minlength is {minlength}, and must not be negative")
    # An empty list would be one of floats.
    integers = values.astype("int64") if values.size == 0 else values
    return Array(Ordering.bincount(integers._t, _weights(weights, values), minlength))
