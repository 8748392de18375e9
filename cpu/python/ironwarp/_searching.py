"""Searches in sorted values, and interpolation between them."""

from __future__ import annotations

import ironwarp as iw

from ._array import Array, ArrayLike
from ._creation import asarray
from ._dtypes import float64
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


def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike = None,
    right: ArrayLike = None,
    period: float | None = None,
) -> Array:
    """The piecewise linear function through the points (`xp`, `fp`), at each x. `xp` must ascend, unless there is a `period`.

    `left` and `right` are the values outside the points. By default they are those of the first point and the last.
    """
    values, xs, ys = together([x, xp, fp])
    if period is not None:
        if period == 0:
            raise ValueError("interp: the period is zero")
        if xs.ndim != 1 or xs.shape != ys.shape:
            raise ValueError(f"interp: xp and fp must be vectors of one length, not {xs.shape} and {ys.shape}")
        period = abs(period)
        values = values.astype(float64) % period
        xs = xs.astype(float64) % period
        order = iw.argsort(xs)
        xs = xs[order]
        ys = ys[order]
        # One point more on each side closes the circle.
        xs = iw.concat([xs[-1:] - period, xs, xs[:1] + period])
        ys = iw.concat([ys[-1:], ys, ys[:1]])
    outside = [
        None if value is None else asarray(value, device=values.device).reshape(())._t for value in (left, right)
    ]
    return Array(Ordering.interpolate(values._t, xs._t, ys._t, outside))
