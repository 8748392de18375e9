"""Partial orders, and orders by several keys."""

from __future__ import annotations

import operator
from typing import Literal

import numpy as np

from ._array import Array, ArrayLike
from ._creation import asarray
from ._native import Ordering
from ._shapes import together


def _partitioned(a: ArrayLike, kth: ArrayLike, axis: int | None, kind: str, order: None, *, indices: bool) -> Array:
    if kind != "introselect" or order is not None:
        raise ValueError('the only kind is "introselect", and an array has no fields to order by')
    values = asarray(a)
    places = [operator.index(place) for place in np.atleast_1d(np.asarray(kth))]
    lines = values.ravel() if axis is None else values
    return Array(Ordering.partition(lines._t, places, axis or 0, indices))


def partition(
    a: ArrayLike, kth: ArrayLike, axis: int | None = -1, kind: str = "introselect", order: None = None
) -> Array:
    """A copy with the sorted order's elements at the places `kth`, none larger before them, and none smaller after.

    It takes as long as `sort`. `top_k` and `quantile` are faster.
    """
    return _partitioned(a, kth, axis, kind, order, indices=False)


def argpartition(
    a: ArrayLike, kth: ArrayLike, axis: int | None = -1, kind: str = "introselect", order: None = None
) -> Array:
    """The indices that `partition` takes the elements in."""
    return _partitioned(a, kth, axis, kind, order, indices=True)


def top_k(
    a: ArrayLike, k: int, /, *, axis: int = -1, mode: Literal["largest", "smallest"] = "largest"
) -> tuple[Array, Array]:
    """The `k` largest or smallest elements along an axis, from the most extreme on, and their indices.

    NaN is the largest value, and of equal elements the earlier comes first.
    """
    if mode not in ("largest", "smallest"):
        raise ValueError(f'mode must be "largest" or "smallest", not {mode!r}')
    if not 0 <= operator.index(k) < 1 << 63:
        raise ValueError(f"top_k: k is {k}, and must be from 0 to the length of the axis")
    values, indices = Ordering.top_k(asarray(a)._t, k, axis, mode == "largest")
    return Array(values), Array(indices)


def lexsort(keys: ArrayLike, axis: int = -1) -> Array:
    """The indices that sort by the last key, with ties decided by the one before, and so on."""
    return Array(Ordering.lexsort([key._t for key in together(list(keys))], axis))
