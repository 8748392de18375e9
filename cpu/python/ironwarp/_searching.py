"""Searches in sorted values."""

from __future__ import annotations

from ._array import Array, ArrayLike
from ._indexing import take
from ._native import Ordering
from ._shapes import together


def searchsorted(a: ArrayLike, v: ArrayLike, side: str = "left", sorter: ArrayLike = None) -> Array:
    """Where each of the values `v` would be inserted to keep the vector `a` sorted, before or after those that equal it.

    `sorter` has the indices that sort `a`, if that is not sorted itself.
    """
    if side not in ("left", "right"):
        raise ValueError(f'side must be "left" or "right", not {side!r}')
    table, values = together([a, v])
    if sorter is not None:
        _, order = together([table, sorter])
        if order.shape != table.shape:
            raise ValueError(f"searchsorted: `sorter` has shape {order.shape}, and the values {table.shape}")
        table = take(table, order)
    return Array(Ordering.searchsorted(table._t, values._t, side == "right"))


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Array:
    """The number of the bin that each value falls in. A bin includes its left edge or, with `right`, its right one."""
    values, edges = together([x, bins])
    return Array(Ordering.digitize(values._t, edges._t, bool(right)))
