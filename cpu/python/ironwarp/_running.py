"""Running products, minima and maxima."""

from __future__ import annotations

from ._array import Array, ArrayLike
from ._creation import asarray, ones
from ._dtypes import DTypeLike
from ._methods import stored
from ._native import Arranging
from ._shapes import concat


def cumprod(a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: Array | None = None) -> Array:
    """The running products along an axis or, without one, of the flattened array. The dtype is that of `prod`."""
    values = asarray(a, dtype=dtype)
    lines = values.ravel() if axis is None or values.ndim == 0 else values
    products = Array(Arranging.cumprod(lines._t, axis or 0))
    return stored(products if dtype is None else products.astype(dtype, copy=False), out)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Array:
    """As `cumprod`, but only a vector may leave out the axis. With `include_initial` each line starts with a 1."""
    values = asarray(x)
    if axis is None and values.ndim > 1:
        raise ValueError("cumulative_prod needs an axis for an array that has several")
    products = cumprod(values, axis, dtype)
    if include_initial:
        shape = list(products.shape)
        shape[axis or 0] = 1
        products = concat([ones(shape, dtype=products.dtype, device=products.device), products], axis=axis or 0)
    return stored(products, out)


def running_minimum(x: ArrayLike, axis: int = 0) -> Array:
    """The smallest element so far along an axis: `minimum.accumulate`."""
    return Array(Arranging.cummin(asarray(x)._t, axis))


def running_maximum(x: ArrayLike, axis: int = 0) -> Array:
    """The largest element so far along an axis: `maximum.accumulate`."""
    return Array(Arranging.cummax(asarray(x)._t, axis))
