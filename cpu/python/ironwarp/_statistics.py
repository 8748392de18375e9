"""Weighted means, covariances, and the reductions that pass over NaN."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from . import _dtypes, _reductions
from ._array import Array, ArrayLike, Axes
from ._creation import asarray
from ._dtypes import DTypeLike
from ._elementwise import clip
from ._matrices import diagonal
from ._methods import mask, stored
from ._native import UFUNCS
from ._ranges import arange
from ._shapes import atleast_2d, axes_of, broadcast_to, concatenate, expand_dims, moveaxis, together
from ._ufuncs import isnan, maximum, sqrt

__all__ = [
    "average",
    "corrcoef",
    "cov",
    "nanargmax",
    "nanargmin",
    "nancumprod",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmedian",
    "nanmin",
    "nanprod",
    "nanstd",
    "nansum",
    "nanvar",
    "ptp",
]

#: `where` is a parameter of many functions here.
_select = UFUNCS["where"]


def ptp(a: ArrayLike, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
    """The largest value less the smallest."""
    x = asarray(a)
    return stored(x.max(axis, keepdims=keepdims) - x.min(axis, keepdims=keepdims), out)


def _laid_along(weights: Array, x: Array, axis: Axes) -> Array:
    """Weights that have the shape of x, or its lengths along `axis`, as a view that broadcasts with x."""
    if weights.shape == x.shape:
        return weights
    if axis is None:
        raise TypeError(f"average: weights of shape {weights.shape} for an array of shape {x.shape} need an axis")
    axes = axes_of(x, axis)
    if weights.shape != tuple(x.shape[place] for place in axes):
        raise ValueError(f"average: weights of shape {weights.shape} do not match axes {axes} of shape {x.shape}")
    padded = weights[(..., *[None] * (x.ndim - weights.ndim))]
    return moveaxis(padded, range(len(axes)), axes)


def average(
    a: ArrayLike, axis: Axes = None, weights: ArrayLike = None, returned: bool = False, *, keepdims: bool = False
) -> Any:
    """The weighted mean, and with `returned` the sum of the weights too. It waits to check that no such sum is zero."""
    if weights is None:
        x = asarray(a)
        mean = x.mean(axis, keepdims=keepdims)
        total = asarray(x.size / max(mean.size, 1), mean.dtype, device=x.device) if returned else mean
    else:
        x, given = together([a, weights])
        given = _laid_along(given, x, axis)
        dtype = _dtypes.result_type(_dtypes.inexact(x.dtype), given)
        total = given.sum(axis, dtype, keepdims=keepdims)
        if (total == 0).any():
            raise ZeroDivisionError("average: the weights sum to zero")
        mean = (x.astype(dtype, copy=False) * given).sum(axis, keepdims=keepdims) / total
    return (mean, broadcast_to(total, mean.shape).copy()) if returned else mean


def _observation_weights(weights: ArrayLike, name: str, variables: Array) -> Array:
    values = asarray(weights, float, device=variables.device)
    if values.shape != variables.shape[1:]:
        raise ValueError(f"cov: `{name}` has shape {values.shape}, and there are {variables.shape[1]} observations")
    if (values < 0).any():
        raise ValueError(f"cov: `{name}` cannot be negative")
    if name == "fweights" and (values % 1 != 0).any():
        raise TypeError("cov: `fweights` are counts, so they must be whole numbers")
    return values


def _variables_in_rows(m: ArrayLike, y: ArrayLike, rowvar: bool, dtype: DTypeLike) -> Array:
    first, *others = together([m] if y is None else [m, y])
    if any(x.ndim > 2 for x in (first, *others)):
        raise ValueError(f"cov takes vectors and matrices, not shapes {[x.shape for x in (first, *others)]}")
    parts = [atleast_2d(first) if rowvar or first.ndim < 2 else first.T]
    # As in NumPy, a single row of y is one variable either way.
    parts += [x if rowvar or len(x) == 1 else x.T for x in map(atleast_2d, others)]
    wanted = _dtypes.result_type(*parts, _dtypes.float64) if dtype is None else dtype
    return (concatenate(parts) if others else parts[0]).astype(wanted, copy=False)


def cov(
    m: ArrayLike,
    y: ArrayLike = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike = None,
    aweights: ArrayLike = None,
    *,
    dtype: DTypeLike = None,
) -> Array:
    """The covariances of the variables of m and y, which are their rows or, without `rowvar`, their columns.

    The sums are divided by the number of observations less `ddof`, which is by default 1, or 0 with `bias`. `fweights` say how
    often each observation was made, and `aweights` how much it counts. It waits to check those.
    """
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"cov: `ddof` is {ddof}, and must be a whole number")
    lost = int(not bias) if ddof is None else ddof
    x = _variables_in_rows(m, y, rowvar, dtype)
    if fweights is None and aweights is None:
        centred = x - x.mean(1, keepdims=True)
        return (centred @ _adjoint(centred) / max(x.shape[1] - lost, 0)).squeeze()

    counts: Any = 1 if fweights is None else _observation_weights(fweights, "fweights", x)
    importance: Any = 1 if aweights is None else _observation_weights(aweights, "aweights", x)
    weights: Array = counts * importance
    total = weights.sum()
    degrees: Array = maximum(total - lost * (weights * importance).sum() / total, 0)
    centred = x - average(x, 1, weights, keepdims=True).astype(x.dtype, copy=False)
    covariances: Array = centred @ _adjoint(centred * weights) / degrees
    return covariances.squeeze()


def _adjoint(matrix: Array) -> Array:
    return matrix.T.conj() if matrix.dtype.kind == "c" else matrix.T


def corrcoef(x: ArrayLike, y: ArrayLike = None, rowvar: bool = True, *, dtype: DTypeLike = None) -> Array:
    """Pearson's correlations of the variables, which are given as for `cov`."""
    covariances = cov(x, y, rowvar, dtype=dtype)
    if covariances.ndim == 0:
        return covariances / covariances
    deviations = sqrt(diagonal(covariances).real)
    ratios = covariances / deviations[:, None] / deviations
    # Rounding can take a ratio past 1.
    if ratios.dtype.kind == "c":
        return UFUNCS["complex"](clip(ratios.real, -1, 1), clip(ratios.imag, -1, 1))
    return clip(ratios, -1, 1)


def _nan_replaced(a: ArrayLike, value: float) -> Array:
    """The array with `value` in place of each NaN."""
    x = asarray(a)
    return _select(isnan(x), value, x) if x.dtype.kind in "fc" else x


def nansum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Array:
    """The `sum` of the values that are not NaN."""
    return _nan_replaced(a, 0).sum(axis, dtype, out, keepdims, initial, where)


def nanprod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Array:
    """The `prod` of the values that are not NaN."""
    return _nan_replaced(a, 1).prod(axis, dtype, out, keepdims, initial, where)


def nancumsum(a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: Array | None = None) -> Array:
    """As `cumsum`, with each NaN taken for 0."""
    return _nan_replaced(a, 0).cumsum(axis, dtype, out)


def nancumprod(a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: Array | None = None) -> Array:
    """As `cumprod`, with each NaN taken for 1."""
    return _nan_replaced(a, 1).cumprod(axis, dtype, out)


def _counted(x: Array, where: ArrayLike) -> Array:
    """Whether each element is a number that `where` picks."""
    return ~isnan(x) if where is True else ~isnan(x) & mask(where, x)


def _in_floats(a: ArrayLike, dtype: DTypeLike, name: str) -> Array:
    x = asarray(a)
    wanted = _dtypes.inexact(x.dtype) if dtype is None else _dtypes.ALL[_dtypes.code(dtype)]
    if wanted.kind not in "fc":
        raise TypeError(f"{name} is computed in floats, not in {wanted}")
    return x.astype(wanted, copy=False)


def nanmean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """The `mean` of the values that are not NaN. It is NaN where there are none."""
    x = _in_floats(a, dtype, "nanmean")
    return x.mean(axis, None, out, keepdims, where=_counted(x, where))


def nanmedian(
    a: ArrayLike, axis: Axes = None, out: Array | None = None, overwrite_input: bool = False, keepdims: bool = False
) -> Array:
    """The `median` of the values that are not NaN. It is NaN where there are none."""
    x = asarray(a)
    axes = axes_of(x, axis)
    moved = moveaxis(x, axes, range(-len(axes), 0))
    length = math.prod(x.shape[place] for place in axes)
    # NaN sorts last, so each line starts with its numbers.
    lines = _reductions.sort(moved.reshape(*moved.shape[: x.ndim - len(axes)], length))
    counts = (~isnan(lines)).sum(-1, keepdims=True)
    positions = arange(length, device=x.device)
    medians = lines.mean(-1, where=(positions == (counts - 1) // 2) | (positions == counts // 2))
    return stored(expand_dims(medians, axes) if keepdims else medians, out)


def nanvar(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike = None,
    correction: float | None = None,
) -> Array:
    """The `var` of the values that are not NaN. It is NaN where there are no more than `ddof`."""
    x = _in_floats(a, dtype, "nanvar")
    is_counted = _counted(x, where)
    wide = x.astype(_dtypes.accumulator(x.dtype), copy=False)
    gaps = wide - (wide.mean(axis, keepdims=True, where=is_counted) if mean is None else mean)
    # A NaN that is squared, or a division by 0, would spoil the gradient even where it is left out.
    gaps = _select(is_counted, gaps, 0)
    squares = gaps.real**2 + gaps.imag**2 if gaps.dtype.kind == "c" else gaps**2
    total = squares.sum(axis, keepdims=keepdims)
    degrees = is_counted.sum(axis, keepdims=keepdims) - _reductions.lost_degrees(ddof, correction)
    variances = _select(degrees > 0, total / _select(degrees > 0, degrees, 1), math.nan)
    return stored(variances.astype(x.real.dtype if dtype is None else dtype, copy=False), out)


def nanstd(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike = None,
    correction: float | None = None,
) -> Array:
    """The square root of `nanvar`."""
    variances = nanvar(a, axis, dtype, None, ddof, keepdims, where=where, mean=mean, correction=correction)
    return stored(sqrt(variances), out)


def _extreme_number(
    extreme: Callable[..., Array],
    beaten: float,
    a: ArrayLike,
    axis: Axes,
    keepdims: bool,
    initial: ArrayLike,
    where: ArrayLike,
) -> Array:
    """The minimum or the maximum, with a value that loses to every other in place of NaN."""
    x = asarray(a)
    result = extreme(_nan_replaced(x, beaten), axis, None, keepdims, initial, where)
    if x.dtype.kind not in "fc" or initial is not None:
        return result
    return _select(isnan(x).all(axis, keepdims=keepdims), math.nan, result)


def nanmin(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Array:
    """The smallest value that is not NaN. It is NaN where there is none."""
    return stored(_extreme_number(_reductions.min, math.inf, a, axis, keepdims, initial, where), out)


def nanmax(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Array:
    """The largest value that is not NaN. It is NaN where there is none."""
    return stored(_extreme_number(_reductions.max, -math.inf, a, axis, keepdims, initial, where), out)


def _with_a_number(a: ArrayLike, axis: int | None, name: str) -> Array:
    x = asarray(a)
    if x.dtype.kind in "fc" and x.size > 0 and isnan(x).all(axis).any():
        raise ValueError(f"{name}: all values of a line are NaN")
    return x


def nanargmin(a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False) -> Array:
    """The position of the first smallest value that is not NaN. It waits to check that there is one."""
    return _nan_replaced(_with_a_number(a, axis, "nanargmin"), math.inf).argmin(axis, out, keepdims=keepdims)


def nanargmax(a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False) -> Array:
    """The position of the first largest value that is not NaN. It waits to check that there is one."""
    return _nan_replaced(_with_a_number(a, axis, "nanargmax"), -math.inf).argmax(axis, out, keepdims=keepdims)
