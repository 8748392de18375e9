"""Differences, derivatives and integrals of sampled functions."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from . import _dtypes
from ._array import Array, ArrayLike, Axes
from ._creation import asarray, empty
from ._shapes import along, axes_of, broadcast_to, concatenate, moveaxis, ndim, together

__all__ = ["diff", "ediff1d", "gradient", "trapezoid", "trapz"]


def diff(a: ArrayLike, n: int = 1, axis: int = -1, prepend: ArrayLike = None, append: ArrayLike = None) -> Array:
    """Each element less the one before it along an axis, n times over. Bools give whether the two differ.

    `prepend` and `append` are first put at the ends of the axis.
    """
    x = asarray(a)
    if n < 0:
        raise ValueError(f"diff: the order is {n}, and cannot be negative")
    if n == 0:
        return x
    axis = normalize_axis_index(axis, x.ndim)
    if prepend is not None or append is not None:
        edge = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        parts = together([part for part in (prepend, x, append) if part is not None])
        x = concatenate([broadcast_to(part, edge) if part.ndim == 0 else part for part in parts], axis)
    for _ in range(n):
        later = along(x, axis, slice(1, None))
        earlier = along(x, axis, slice(-1))
        x = later != earlier if x.dtype.kind == "b" else later - earlier
    return x


def ediff1d(ary: ArrayLike, to_end: ArrayLike = None, to_begin: ArrayLike = None) -> Array:
    """The `diff` of the flattened array, between the values `to_begin` and `to_end`."""
    x = asarray(ary).ravel()
    parts = [part for part in (to_begin, x[1:] - x[:-1], to_end) if part is not None]
    return concatenate(parts, None, dtype=x.dtype)


def _even_slopes(f: Array, step: Any, edge_order: int) -> tuple[Array, Array, Array]:
    """The derivatives along the last axis at the first point, the inner ones and the last, which are `step` apart."""
    inner = (f[..., 2:] - f[..., :-2]) / (2.0 * step)
    if edge_order == 1:
        return (f[..., 1] - f[..., 0]) / step, inner, (f[..., -1] - f[..., -2]) / step
    first = (2.0 * f[..., 1] - 1.5 * f[..., 0] - 0.5 * f[..., 2]) / step
    last = (1.5 * f[..., -1] - 2.0 * f[..., -2] + 0.5 * f[..., -3]) / step
    return first, inner, last


def _uneven_slopes(f: Array, points: Array, edge_order: int) -> tuple[Array, Array, Array]:
    """As `_even_slopes`, at these points. Each is the slope of the parabola through three neighbours."""
    gaps = diff(points.astype(_dtypes.inexact(points.dtype), copy=False))
    chords = diff(f) / gaps
    # Half the second derivative of each parabola.
    bends = diff(chords) / (gaps[1:] + gaps[:-1])
    inner = chords[..., :-1] + bends * gaps[:-1]
    if edge_order == 1:
        return chords[..., 0], inner, chords[..., -1]
    return chords[..., 0] - bends[..., 0] * gaps[0], inner, chords[..., -1] + bends[..., -1] * gaps[-1]


def _derivative(f: Array, spacing: ArrayLike, axis: int, edge_order: int) -> Array:
    length = f.shape[axis]
    if length <= edge_order:
        raise ValueError(f"gradient: axis {axis} has {length} elements, and needs at least {edge_order + 1}")
    lines = moveaxis(f, axis, -1)
    if ndim(spacing) == 0:
        first, inner, last = _even_slopes(lines, spacing, edge_order)
    else:
        _, points = together([f, spacing])
        if points.shape != (length,):
            raise ValueError(f"gradient: axis {axis} has {length} elements, and its points have shape {points.shape}")
        first, inner, last = _uneven_slopes(lines, points, edge_order)
    result = empty(f.shape, f.dtype, device=f.device)
    slopes = moveaxis(result, axis, -1)
    slopes[..., 0] = first
    slopes[..., 1:-1] = inner
    slopes[..., -1] = last
    return result


def gradient(f: ArrayLike, *varargs: ArrayLike, axis: Axes = None, edge_order: int = 1) -> Any:
    """The derivative along each axis, by central differences, and by differences of `edge_order` at the ends.

    `varargs` has one distance between the points for all axes, or for each axis a distance or the points themselves. The
    result is a tuple, unless there is one axis.
    """
    x, *_ = together([f, *(spacing for spacing in varargs if isinstance(spacing, Array))])
    axes = axes_of(x, axis)
    spacings = list(varargs or [1.0])
    if len(spacings) == 1 and ndim(spacings[0]) == 0:
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"gradient: {len(spacings)} spacings do not match {len(axes)} axes")
    if edge_order not in (1, 2):
        raise ValueError(f"gradient: `edge_order` is {edge_order}, and must be 1 or 2")
    values = x.astype(_dtypes.inexact(x.dtype), copy=False)
    slopes = [_derivative(values, spacing, place, edge_order) for spacing, place in zip(spacings, axes, strict=True)]
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


def trapezoid(y: ArrayLike, x: ArrayLike = None, dx: ArrayLike = 1.0, axis: int = -1) -> Array:
    """The integral along an axis by the trapezoidal rule. The points are x or, without it, `dx` apart."""
    values, *given = together([y] if x is None else [y, x])
    place = normalize_axis_index(axis, values.ndim)
    if x is None:
        widths = dx
    elif given[0].ndim == 1:
        widths = diff(given[0])[(..., *[np.newaxis] * (values.ndim - place - 1))]
    else:
        widths = diff(given[0], axis=axis)
    areas: Array = widths * (along(values, place, slice(1, None)) + along(values, place, slice(-1))) / 2.0
    return areas.sum(axis)


trapz = trapezoid
