"""Copies in which elements are shifted, repeated, left out or put in."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from . import _dtypes
from ._array import Array, ArrayLike, Axes
from ._creation import Shape, array, asarray, checked_shape, empty, lengths, ones, zeros
from ._native import Arranging
from ._ranges import arange
from ._shapes import along, broadcast_to, concatenate, moveaxis, stack, together

__all__ = ["apply_along_axis", "delete", "insert", "resize", "roll", "tile"]


def roll(a: ArrayLike, shift: Shape, axis: Axes = None) -> Array:
    """A copy with the elements moved on by `shift` places along each axis. Those that leave at one end come in at the other.

    Without an axis they move in row-major order.
    """
    x = asarray(a)
    if axis is None:
        return roll(x.ravel(), shift, 0).reshape(x.shape)
    shifts = lengths(shift)
    axes = lengths(axis)
    if len(shifts) == 1:
        shifts *= len(axes)
    elif len(axes) == 1:
        axes *= len(shifts)
    if len(shifts) != len(axes):
        raise ValueError(f"roll: {len(shifts)} shifts do not match {len(axes)} axes")
    totals = [0] * x.ndim
    for places, one_axis in zip(shifts, axes, strict=True):
        totals[normalize_axis_index(one_axis, x.ndim)] += places

    totals = [total % max(length, 1) for total, length in zip(totals, x.shape, strict=True)]
    if x.size == 0 or not any(totals):
        return x.copy()
    # A gather fuses with what follows it, as in a periodic stencil. The CPU copies faster than it gathers.
    if x.device != "cpu":
        return Array(Arranging.roll(x._t, totals))
    for place, total in enumerate(totals):
        if total:
            x = concatenate([along(x, place, slice(-total, None)), along(x, place, slice(-total))], place)
    return x


def tile(A: ArrayLike, reps: Shape) -> Array:
    """The array that has `reps` copies of A along each axis. The shorter of the two gets ones in front."""
    counts = checked_shape(reps)
    x = array(A, copy=None, ndmin=len(counts))
    counts = [1] * (x.ndim - len(counts)) + counts
    pairs = list(zip(counts, x.shape, strict=True))
    # Each axis that is repeated gets one in front of it, which counts the copies.
    spread = [length for count, own in pairs for length in ([own] if count == 1 else [count, own])]
    key = itertools.chain(*([slice(None)] if count == 1 else [None, slice(None)] for count in counts))
    return broadcast_to(x[(*key, ...)], spread).copy().reshape([count * own for count, own in pairs])


def resize(a: ArrayLike, new_shape: Shape) -> Array:
    """A new array of this shape, filled with the elements of `a` again and again."""
    values = asarray(a).ravel()
    shape = checked_shape(new_shape)
    size = math.prod(shape)
    if values.size == 0:
        return zeros(shape, values.dtype, device=values.device)
    return tile(values[:size], -(-size // values.size))[:size].reshape(shape)


def _with_axis(arr: ArrayLike, axis: int | None) -> tuple[Array, int]:
    x = asarray(arr)
    return (x.ravel(), 0) if axis is None else (x, normalize_axis_index(axis, x.ndim))


def _checked_index(index: int, length: int, last: int) -> int:
    if not -length <= index <= last:
        raise IndexError(f"index {index} is out of bounds for a length of {length}")
    return index + length if index < 0 else index


def delete(arr: ArrayLike, obj: Any, axis: int | None = None) -> Array:
    """A copy without the indices of an axis that `obj` picks. It waits to count them, unless `obj` is one integer."""
    x, axis = _with_axis(arr, axis)
    length = x.shape[axis]
    if isinstance(obj, int | np.integer) and not isinstance(obj, bool):
        index = _checked_index(int(obj), length, length - 1)
        return concatenate([along(x, axis, slice(index)), along(x, axis, slice(index + 1, None))], axis)
    is_kept = ones(length, bool, device=x.device)
    is_kept[list(obj) if isinstance(obj, tuple) else obj] = False
    return along(x, axis, is_kept)


def insert(arr: ArrayLike, obj: Any, values: ArrayLike, axis: int | None = None) -> Array:
    """A copy with `values` put in before the indices `obj` of an axis. It waits to check an array of indices."""
    x, axis = _with_axis(arr, axis)
    length = x.shape[axis]
    if isinstance(obj, slice):
        obj = list(range(length)[obj])
    places = obj if isinstance(obj, Array) else np.asarray(obj)
    if places.dtype.kind == "b":
        (places,) = places.nonzero()
    if places.ndim > 1:
        raise ValueError(f"insert: the indices must be one integer or a vector, not of shape {places.shape}")
    if places.size > 0 and places.dtype.kind not in "iu":
        raise TypeError(f"insert: the indices must be integers, not {places.dtype}")
    new = array(values, x.dtype, copy=None, ndmin=x.ndim, device=x.device)

    if places.size == 1:
        index = _checked_index(places.item(), length, length)
        if places.ndim == 0:
            new = moveaxis(new, 0, axis)
        middle = broadcast_to(new, (*x.shape[:axis], new.shape[axis], *x.shape[axis + 1 :]))
        return concatenate([along(x, axis, slice(index)), middle, along(x, axis, slice(index, None))], axis)

    positions = asarray(places, _dtypes.int64, device=x.device)
    if ((positions < -length) | (positions > length)).any():
        raise IndexError(f"insert: an index is out of bounds for a length of {length}")
    positions = positions + (positions < 0) * length
    # Each new element is moved on by those that go in before it.
    positions[positions.argsort()] += arange(positions.size, device=x.device)
    result = empty((*x.shape[:axis], length + positions.size, *x.shape[axis + 1 :]), x.dtype, device=x.device)
    is_old = ones(result.shape[axis], bool, device=x.device)
    is_old[positions] = False
    front = (slice(None),) * axis
    result[(*front, positions)] = new
    result[(*front, is_old)] = x
    return result


def apply_along_axis(func1d: Callable[..., ArrayLike], axis: int, arr: ArrayLike, *args: Any, **kwargs: Any) -> Array:
    """What a function gives for each line along an axis, with the axes of its result in that one's place.

    It is called once for each line, so a function with an `axis` of its own is much faster.
    """
    x, axis = _with_axis(arr, axis)
    lines = moveaxis(x, axis, -1)
    others = lines.shape[:-1]
    if 0 in others:
        raise ValueError(f"apply_along_axis: an array of shape {x.shape} has no line along axis {axis}")
    _, *results = together([x, *(func1d(lines[index], *args, **kwargs) for index in np.ndindex(others))])
    inner = results[0].shape
    stacked = stack(results, dtype=results[0].dtype, casting="unsafe").reshape(others + inner)
    return moveaxis(stacked, range(len(others), stacked.ndim), range(axis, axis + len(inner)))
