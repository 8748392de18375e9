"""Reductions, running sums and sorts along axes. A reduction without an axis takes all.

Most of these are also the methods of an array. So this module comes before `Array`, and finds other functions in the package.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

import ironwarp as iw

from . import _dtypes, _native
from ._methods import mask, stored
from ._native import Reduction

if TYPE_CHECKING:
    from ._array import Array, ArrayLike, Axes
    from ._dtypes import DTypeLike

__all__ = [
    "all",
    "amax",
    "amin",
    "any",
    "argmax",
    "argmin",
    "argsort",
    "count_nonzero",
    "cumsum",
    "cumulative_sum",
    "logsumexp",
    "max",
    "mean",
    "min",
    "prod",
    "softmax",
    "sort",
    "std",
    "sum",
    "var",
]


def reduced(op: Reduction, x: ArrayLike, axis: Axes, keepdims: bool, correction: int = 0) -> Array:
    array = x if type(x) is _native.Array else iw.asarray(x)
    return _native.reduce(op, array._t, axis, bool(keepdims), correction)


def _in_dtype(op: Reduction, x: ArrayLike, axis: Axes, dtype: DTypeLike, keepdims: bool) -> Array:
    if dtype is None:
        return reduced(op, x, axis, keepdims)
    return reduced(op, iw.astype(x, dtype, copy=False), axis, keepdims).astype(dtype, copy=False)


def _widened(a: ArrayLike, out: Array | None) -> ArrayLike:
    """As in NumPy, an `out` of wider floats gives the computation its precision."""
    if out is None or out.dtype.kind not in "fc":
        return a
    values = iw.asarray(a)
    return values.astype(iw.result_type(values, out), copy=False)


def _masked(a: ArrayLike, where: ArrayLike, neutral: ArrayLike) -> ArrayLike:
    """The values, with `neutral` in place of those that `where` leaves out."""
    if where is True:
        return a
    values = iw.asarray(a)
    return iw.where(mask(where, values), values, neutral)


def _scalar(value: ArrayLike, like: Array) -> Array:
    return iw.full((), value, like.dtype, device=like.device)


def sum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Array:
    """The sum, whose error does not grow with the number of floats.

    uint16 and uint64 give uint64, and the other integers and bools give int64.
    """
    if dtype is None and out is None and initial is None and where is True:
        return reduced(Reduction.SUM, a, axis, keepdims)
    result = _in_dtype(Reduction.SUM, _masked(_widened(a, out), where, False), axis, dtype, keepdims)
    return stored(result if initial is None else result + _scalar(initial, result), out)


def prod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Array:
    """The product, in the dtype of the sum."""
    if dtype is None and out is None and initial is None and where is True:
        return reduced(Reduction.PROD, a, axis, keepdims)
    result = _in_dtype(Reduction.PROD, _masked(_widened(a, out), where, True), axis, dtype, keepdims)
    return stored(result if initial is None else result * _scalar(initial, result), out)


def mean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """The mean. Integers and bools give float64."""
    if where is True:
        return stored(_in_dtype(Reduction.MEAN, _widened(a, out), axis, dtype, keepdims), out)
    values = iw.asarray(_widened(a, out), dtype)
    own = _dtypes.inexact(values.dtype)
    total = sum(values, axis, _dtypes.accumulator(own), keepdims=keepdims, where=where)
    means = total / count_nonzero(mask(where, values), axis, keepdims=keepdims)
    return stored(means.astype(own if dtype is None else dtype), out)


def lost_degrees(ddof: float, correction: float | None) -> float:
    if ddof != 0 and correction is not None:
        raise ValueError("`ddof` and `correction` are the same number, so give only one")
    return ddof if correction is None else correction


def _spread(op: Reduction, a: ArrayLike, axis: Axes, dtype: DTypeLike, lost: float, keepdims: bool) -> Array:
    values = iw.asarray(a, dtype)
    if dtype is not None and values.dtype.kind not in "fc":
        raise TypeError(f"a variance is computed in floats, not in {values.dtype}")
    if lost >= 0 and lost == int(lost):
        result = reduced(op, values, axis, keepdims, int(lost))
    else:
        count = iw.size(values, axis)
        factor = float(count / (count - lost)) if count > lost else math.inf
        result = reduced(op, values, axis, keepdims) * (factor if op is Reduction.VAR else math.sqrt(factor))
    return result if dtype is None else result.astype(dtype, copy=False)


def var(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> Array:
    """The sum of the squared distances from the mean, over the number of elements less `ddof` or `correction`."""
    return stored(_spread(Reduction.VAR, _widened(a, out), axis, dtype, lost_degrees(ddof, correction), keepdims), out)


def std(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> Array:
    """The square root of `var`."""
    return stored(_spread(Reduction.STD, _widened(a, out), axis, dtype, lost_degrees(ddof, correction), keepdims), out)


def _extreme_from(
    initial: ArrayLike,
    op: Reduction,
    of_two: Callable[[Array, Array], Array],
    a: ArrayLike,
    axis: Axes,
    keepdims: bool,
    where: ArrayLike,
) -> Array:
    if initial is None:
        raise ValueError("a minimum or a maximum with `where` needs `initial`, for when no element is left")
    values = iw.asarray(a)
    first = _scalar(initial, values)
    if values.size == 0:
        return iw.full_like(values.any(axis, keepdims=keepdims), first, values.dtype)
    return of_two(reduced(op, _masked(values, where, first), axis, keepdims), first)


def min(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Array:
    """The smallest value, or NaN if there is one."""
    if initial is None and where is True:
        return stored(reduced(Reduction.MIN, a, axis, keepdims), out)
    return stored(_extreme_from(initial, Reduction.MIN, iw.minimum, a, axis, keepdims, where), out)


def max(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Array:
    """The largest value, or NaN if there is one."""
    if initial is None and where is True:
        return stored(reduced(Reduction.MAX, a, axis, keepdims), out)
    return stored(_extreme_from(initial, Reduction.MAX, iw.maximum, a, axis, keepdims, where), out)


amin = min
amax = max


def argmin(a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False) -> Array:
    """The position of the first NaN, or else of the first smallest value."""
    return stored(reduced(Reduction.ARGMIN, a, axis, keepdims), out)


def argmax(a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False) -> Array:
    """The position of the first NaN, or else of the first largest value."""
    return stored(reduced(Reduction.ARGMAX, a, axis, keepdims), out)


def any(
    a: ArrayLike, axis: Axes = None, out: Array | None = None, keepdims: bool = False, *, where: ArrayLike = True
) -> Array:
    """Whether some value is not zero."""
    return stored(reduced(Reduction.ANY, _masked(a, where, False), axis, keepdims), out)


def all(
    a: ArrayLike, axis: Axes = None, out: Array | None = None, keepdims: bool = False, *, where: ArrayLike = True
) -> Array:
    """Whether no value is zero."""
    return stored(reduced(Reduction.ALL, _masked(a, where, True), axis, keepdims), out)


def count_nonzero(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """How many values are not zero."""
    return reduced(Reduction.COUNT, a, axis, keepdims)


def logsumexp(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """log(sum(exp(x))), without overflow on the way."""
    return reduced(Reduction.LOGSUMEXP, x, axis, keepdims)


def softmax(x: ArrayLike, /, axis: int = -1) -> Array:
    """exp(x) over its sum along an axis."""
    return iw.Array(iw.asarray(x)._t.softmax(axis))


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Array:
    """The running sums along an axis, which only a vector may leave out. The dtype is that of `sum`."""
    values = iw.asarray(x, dtype)
    if axis is None and values.ndim > 1:
        raise ValueError("cumulative_sum needs an axis for an array that has several")
    lines = values.ravel() if values.ndim == 0 else values
    sums = iw.Array(lines._t.cumsum(axis or 0))
    if include_initial:
        shape = list(sums.shape)
        shape[axis or 0] = 1
        sums = iw.concat([iw.zeros(shape, sums.dtype, device=sums.device), sums], axis or 0)
    return stored(sums if dtype is None else sums.astype(dtype, copy=False), out)


def cumsum(a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: Array | None = None) -> Array:
    """The running sums along an axis or, without one, of the flattened array."""
    return cumulative_sum(iw.ravel(a) if axis is None else a, axis=axis, dtype=dtype, out=out)


def _to_sort(a: ArrayLike, axis: int | None, kind: Any, order: None) -> tuple[Array, int]:
    if order is not None:
        raise TypeError("`order` names the fields of records, and an ironwarp array has none")
    if kind is not None:
        # A stable sort serves for every kind, so NumPy is left to check only that there is such a kind.
        np.empty(0).sort(kind=kind)
    return (iw.ravel(a), 0) if axis is None else (iw.asarray(a), axis)


def sort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: Any = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Array:
    """A sorted copy, with NaN as the largest value. It is always stable. Without an axis the array is flattened.

    Complex numbers are ordered by their real parts, and then by their imaginary parts.
    """
    values, axis = _to_sort(a, axis, kind, order)
    if descending:
        return iw.flip(sort(iw.flip(values, axis), axis), axis)
    return iw.Array(values._t.sort(axis))


def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: Any = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Array:
    """The indices that `sort` takes the elements in."""
    values, axis = _to_sort(a, axis, kind, order)
    if descending:
        backwards = iw.flip(argsort(iw.flip(values, axis), axis), axis)
        return values.shape[axis] - 1 - backwards
    return iw.Array(values._t.argsort(axis))
